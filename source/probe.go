package source

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// ErrRefused matches the error of a probe that asking again is unlikely to mend: the
// credentials are refused or cannot be used, the server's host key is not the known
// one, or the server knows no such repository, bucket or archive. The last is how
// forges answer a credential that is for another repository.
var ErrRefused = errors.New("the source cannot be entered")

// Probe asks, on a new connection, whether there is something to pull. It
// fetches, verifies and writes nothing. With an error, answered is false if no
// reply came, or if the error matches ErrRefused.
func (s *Source) Probe(ctx context.Context) (answered bool, err error) {
	if err = s.probe(ctx); err == nil {
		return true, nil
	}
	silent := errors.Is(err, transfer.ErrSilence) || errors.Is(err, context.DeadlineExceeded)
	return !silent && !errors.Is(err, ErrRefused), fmt.Errorf("cannot pull %s: %w", s, err)
}

// StillAt reports whether the source is known to be at a revision, for no more than one
// listing of refs. Outside git it cannot tell.
func (s *Source) StillAt(ctx context.Context, revision string) bool {
	if _, isCommit := gitrepo.Pinned(revision); !isCommit || s.isBucket() {
		return false
	}
	target, err := s.resolve(ctx)
	return err == nil && target.Commit.String() == revision
}

// asRefusal marks an error that is neither silence nor a server's word that it is failing.
func asRefusal(ctx context.Context, err error) error {
	if err == nil || transfer.IsOutage(err) || ctx.Err() != nil {
		return err
	}
	return kindError{error: err, kind: ErrRefused}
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
	_, err := s.resolve(ctx)
	return err
}

func (s *Source) resolve(ctx context.Context) (gitrepo.Target, error) {
	remote, err := s.remote()
	if err != nil {
		return gitrepo.Target{}, kindError{error: err, kind: ErrRefused}
	}
	session, err := gitrepo.Mirror{Cache: s.cache, Remote: remote, Ref: s.options.Ref}.Connect(ctx)
	if err != nil {
		return gitrepo.Target{}, asRefusal(ctx, err)
	}
	defer session.Close()
	return session.Resolve()
}

func (s *Source) probeBucket(ctx context.Context) error {
	client, err := s.access().Open(s.location.Bucket)
	if err != nil {
		return kindError{error: err, kind: ErrRefused}
	}
	defer client.Close()
	found := true
	if s.isArchive() {
		err = client.Touch(ctx, s.location.Key)
	} else {
		found, err = client.HasAny(ctx, s.location.Prefix())
	}
	switch {
	case err == nil && !found:
		return errEmptyPrefix
	case errors.Is(err, bucket.ErrRegion):
		return err // a pull goes on to the region that the answer names
	}
	return asRefusal(ctx, err)
}
