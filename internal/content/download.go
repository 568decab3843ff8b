package content

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// download returns the cached copy of a URL or an object, made current first.
func (s *Store) download(ctx context.Context, ref Ref, limit int64) (*os.File, error) {
	if ref.Origin == HTTP {
		return s.downloadURL(ctx, ref, limit)
	}
	b, err := s.bucket(ref)
	if err != nil {
		return nil, err
	}
	if ref.SHA256 != "" {
		return b.getPinned(ctx, ref, limit)
	}
	return b.getLatest(ctx, ref, limit)
}

func (s *Store) downloadURL(ctx context.Context, ref Ref, limit int64) (*os.File, error) {
	if ref.SHA256 == "" {
		return nil, errNoDigest
	}
	u, err := url.Parse(ref.Path)
	if err != nil {
		return nil, transfer.WithoutURL(err)
	}
	password, _ := u.User.Password()
	s.secrets().Add(password)
	session, err := s.remote()
	if err != nil {
		return nil, err
	}
	file := session.cache.blob(ctx, ref.SHA256)
	if file != nil {
		return file, nil
	}
	err = session.request(u.Scheme+"://"+u.Host, func() error {
		body, err := session.transport.Get(ctx, ref.Path, ref.header())
		if err == nil {
			file, _, err = session.cache.addDownload(ctx, body, ref.SHA256, limit)
		}
		return err
	})
	return file, err
}

func (s *Store) statDownload(ctx context.Context, ref Ref) (Info, error) {
	if ref.Origin != HTTP && ref.SHA256 == "" {
		return s.statKey(ctx, ref)
	}
	return sizeOf(s.download(ctx, ref, anySize))
}

// statKey takes a key for a folder if it is no object, but has objects below it.
func (s *Store) statKey(ctx context.Context, ref Ref) (Info, error) {
	b, err := s.bucket(ref)
	if err != nil {
		return Info{}, err
	}
	if ref.Path == "." {
		return Info{IsDir: true}, nil
	}
	info, notObject := sizeOf(b.getLatest(ctx, ref, anySize))
	if !errors.Is(notObject, fs.ErrNotExist) && !transfer.IsOutage(notObject) {
		return info, notObject
	}
	below, err := b.list(ctx, ref, ref.Path+"/", true)
	if err == nil && len(below) > 0 {
		return Info{IsDir: true}, nil
	}
	if transfer.IsOutage(err) || ctx.Err() != nil {
		return Info{}, cmp.Or(err, ctx.Err())
	}
	return Info{}, notObject
}

func sizeOf(file *os.File, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Info{}, err
	}
	return Info{Size: info.Size()}, nil
}
