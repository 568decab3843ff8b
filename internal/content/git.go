package content

import (
	"context"
	"errors"
	"io/fs"
)

func (s *Store) gitTree(context.Context, string) (fs.FS, error) {
	return nil, errors.ErrUnsupported
}
