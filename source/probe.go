package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// errUnusableCredentials matches the error for credentials that cannot even be tried.
var errUnusableCredentials = errors.New("the source cannot be entered")

// Probe asks, on a new connection, whether there is something to pull. It
// fetches, verifies and writes nothing. With an error, answered is false if no
// reply came, if the credentials were refused or cannot be used, or if the
// server's host key is not the known one.
func (s *Source) Probe(ctx context.Context) (answered bool, err error) {
	if err = s.probe(ctx); err == nil {
		return true, nil
	}
	silent := errors.Is(err, transfer.ErrSilence) || errors.Is(err, context.DeadlineExceeded)
	refused := errors.Is(err, errUnusableCredentials) || errors.Is(err, gitrepo.ErrDenied) || errors.Is(err, fs.ErrPermission)
	return !silent && !refused, fmt.Errorf("cannot pull %s: %w", s, err)
}

func (s *Source) probe(ctx context.Context) error {
	if s.isBucket() {
		return s.probeBucket(ctx)
	}
	if s.url.IsLocal() {
		dir, err := os.OpenRoot(s.String())
		if err != nil {
			return kindError{error: err, kind: transfer.ErrSilence}
		}
		defer dir.Close()
		if !gitrepo.IsRepository(dir) {
			return nil
		}
	}
	remote, err := s.remote()
	if err != nil {
		return kindError{error: err, kind: errUnusableCredentials}
	}
	session, err := remote.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Resolve(s.options.Ref)
	return err
}

func (s *Source) probeBucket(ctx context.Context) error {
	client, err := s.access().Open(s.location.Bucket)
	if err != nil {
		return kindError{error: err, kind: errUnusableCredentials}
	}
	defer client.Close()
	if s.isArchive() {
		return client.Touch(ctx, s.location.Key)
	}
	found, err := client.HasAny(ctx, s.location.Prefix())
	if err == nil && !found {
		return errEmptyPrefix
	}
	return err
}
