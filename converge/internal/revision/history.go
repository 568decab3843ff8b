package revision

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/source"
)

// rolloutFile stands in for a commit's trailer where there are no commits.
const rolloutFile = ".hpt-rollout"

// History lists the tip that was pulled and its first parents, newest first,
// down to since if that is among them. A bucket or a folder has only its tip, and since
// is then the upload that the host saw before it.
func (s *Source) History(ctx context.Context, tip runenv.Tree, since string) ([]gitrepo.Change, error) {
	if _, isCommit := gitrepo.Pinned(tip.Revision); !isCommit {
		return []gitrepo.Change{{Revision: tip.Revision, Now: s.saysRolloutNow(tip.Revision, since)}}, nil
	}
	mirror, err := s.mirror()
	if err != nil {
		return nil, err
	}
	changes, err := mirror.History(ctx, tip.Revision, since)
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of %s: %w", mirror.Remote.URL, err)
	}
	return changes, nil
}

// saysRolloutNow is false for a file that the upload before has left behind, and so for a
// host that has not seen that upload.
func (s *Source) saysRolloutNow(revision, before string) bool {
	text, _ := s.rolloutText(revision)
	if text == "" {
		return false
	}
	earlier, seen := s.rolloutText(before)
	return seen && earlier != text
}

// rolloutText returns the file of a cached revision if it says to roll out now. It looks
// in the repository's root, and at the top of the source.
func (s *Source) rolloutText(revision string) (text string, cached bool) {
	whole, err := source.Cached(s.options.CacheDir, revision)
	if err != nil {
		return "", false
	}
	defer whole.Close()
	for _, name := range []string{path.Join(s.identity.Path, rolloutFile), rolloutFile} {
		file, err := whole.FS().Open(name)
		if err != nil {
			continue
		}
		data, err := input.Read(rolloutFile, file)
		_ = file.Close()
		if err == nil && gitrepo.SaysRolloutNow(string(data)) {
			return string(data), true
		}
	}
	return "", true
}

// descends reports whether revision is ancestor, which may be abbreviated, or
// comes after it. It may fetch. Outside git, no revision comes after another.
func (s *Source) descends(ctx context.Context, revision, ancestor string) (bool, error) {
	if ancestor != "" && strings.HasPrefix(revision, strings.ToLower(ancestor)) {
		return true, nil
	}
	if _, isCommit := gitrepo.Pinned(revision); !isCommit || bucket.IsURL(s.options.URL) {
		return false, nil
	}
	mirror, err := s.mirror()
	if err != nil {
		return false, err
	}
	descends, err := mirror.Descends(ctx, revision, ancestor)
	if err != nil {
		return false, fmt.Errorf("cannot read the history of %s: %w", mirror.Remote.URL, err)
	}
	return descends, nil
}

// checkFollows refuses, under [verify], a commit that does not build on the
// enforced one. The tip does, but after a merge its first parents need not.
func (s *Source) checkFollows(ctx context.Context, revision string) error {
	if _, isCommit := gitrepo.Pinned(revision); !isCommit || !s.env.Settings.Verifies() || s.env.Settings.Verify.AllowRewind {
		return nil
	}
	last, _ := s.known.Find(s.identity)
	if last = last.WithoutTrial(); last.Source != s.identity.Source {
		return nil
	}
	if descends, err := s.descends(ctx, revision, last.Revision); descends || err != nil {
		return err
	}
	return fmt.Errorf("revision %.12s is refused: it does not descend from %.12s, which this host enforces", revision, last.Revision)
}

// mirror returns the one that the pull has used, to read its history.
func (s *Source) mirror() (gitrepo.Mirror, error) {
	options := s.options
	url, err := gitrepo.ParseURL(options.URL)
	if err != nil {
		return gitrepo.Mirror{}, fmt.Errorf("cannot use the source: %w", err)
	}
	remote, err := gitrepo.CredentialFiles(options.Auth).Remote(url, options.Getenv)
	return gitrepo.Mirror{Cache: gitrepo.Cache{Dir: options.CacheDir}, Remote: remote, Ref: options.Ref}, err
}
