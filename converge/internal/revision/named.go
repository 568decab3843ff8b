package revision

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/source"
)

// PullNamed returns a commit, a branch or a tag of a git source. Under [verify] it must
// be signed, but may be older than the last verified revision, which stays as it is.
func (s *Source) PullNamed(ctx context.Context, name string) (runenv.Tree, error) {
	if err := s.Required(); err != nil {
		return runenv.Tree{}, err
	}
	named := *s
	named.options.Ref, named.options.Floor = name, nil
	return named.Pull(ctx)
}

// Kept returns a revision from the state directory, whatever the source has now.
func (s *Source) Kept(id string) (runenv.Tree, error) {
	return Cached(s.env, rollback.Revision{ID: id, Path: s.identity.Path})
}

// PullPinned returns the revision of a pin. It asks the source only if that is not cached.
func (s *Source) PullPinned(ctx context.Context, pin state.OperatorPin, poll Poll) (runenv.Tree, error) {
	tree, err := s.Kept(pin.Revision)
	if _, isCommit := gitrepo.Pinned(pin.Revision); err == nil || !isCommit {
		return tree, err
	}
	err = poll(func() (err error) {
		if tree, err = s.PullNamed(ctx, pin.Revision); errors.Is(err, source.ErrUnverified) && pin.Ref != "" {
			tree, err = s.PullNamed(ctx, pin.Ref)
		}
		return err
	})
	if err == nil && tree.Revision != pin.Revision {
		return runenv.Tree{}, fmt.Errorf("%s is now %.12s", pin.Ref, tree.Revision)
	}
	return tree, err
}

// VerifyKept checks a cached revision against the keys that may sign now. stored tells
// which revisions have passed those very keys, so that the source need not be up.
func (s *Source) VerifyKept(ctx context.Context, id string, stored state.RollbackState) error {
	if !s.env.Settings.Verifies() || slices.Contains(stored.Signed, state.Signed{Revision: id, Keys: s.keysDigest()}) {
		return nil
	}
	if _, isCommit := gitrepo.Pinned(id); isCommit {
		_, err := s.PullNamed(ctx, id)
		return err
	}
	options := s.options
	options.CacheDir = s.env.State.SourceCache()
	opened, err := source.Open(options)
	if err != nil {
		return err
	}
	return opened.VerifyKept(id)
}

// NoteSigned returns stored.Signed with a revision that has just been pulled, and without
// those that the host no longer keeps.
func (s *Source) NoteSigned(stored state.RollbackState, id string) []state.Signed {
	if !s.env.Settings.Verifies() {
		return nil
	}
	signed := []state.Signed{{Revision: id, Keys: s.keysDigest()}}
	for _, earlier := range stored.Signed {
		isEarlier := func(r rollback.Revision) bool { return r.ID == earlier.Revision }
		if earlier.Revision != id && (isEarlier(stored.Good) || slices.ContainsFunc(stored.Previous, isEarlier)) {
			signed = append(signed, earlier)
		}
	}
	return signed
}

// keysDigest changes with the files of [verify].
func (s *Source) keysDigest() string {
	ssh, _ := os.ReadFile(s.options.Verify.AllowedSigners) // one that is not set, or is gone, admits nothing
	gpg, _ := os.ReadFile(s.options.Verify.GPGKeyring)
	return fmt.Sprintf("%x-%x", sha256.Sum256(ssh), sha256.Sum256(gpg))
}
