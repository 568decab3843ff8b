package revision

import (
	"cmp"
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// pinAt returns the pin as it is once the host takes revision. The host is pinned if
// --ref overrides the config, or if another ref leads to a commit that it has been past.
func (s *Source) pinAt(ctx context.Context, revision string, last state.Pin, running state.Enforced) state.Pin {
	if _, isCommit := gitrepo.Pinned(revision); !isCommit || bucket.IsURL(s.options.URL) {
		return state.Pin{}
	}
	unpinned := state.Pin{Reached: revision, Source: s.identity.Source, Ref: cmp.Or(s.options.Ref, "HEAD")}
	if last.Reached == "" {
		last.Reached, last.Source = running.Revision, running.Source // by a ref that is not known
	}
	pinned := last
	pinned.Revision = revision
	switch {
	case s.OtherRef():
		return pinned
	case last.Source != unpinned.Source, last.Ref == unpinned.Ref:
		return unpinned
	case last.Revision == revision:
		return pinned
	case last.Reached == revision:
		return unpinned
	}
	behind, err := s.isBehind(ctx, revision, last.Reached)
	if err != nil {
		s.env.Warn("this revision counts as a pin, so it reruns no command that was changed back: " + err.Error())
		unpinned.Ref, unpinned.Revision = "", revision
		return unpinned
	}
	if behind {
		return pinned
	}
	return unpinned
}

// isBehind reports whether revision, which was just pulled, is an ancestor of reached.
func (s *Source) isBehind(ctx context.Context, revision, reached string) (bool, error) {
	// The usual answer needs only the ref that was pulled.
	if ahead, err := s.descends(ctx, revision, reached); ahead || err != nil {
		return false, err
	}
	atReached := *s
	atReached.options.Ref = reached
	return atReached.descends(ctx, reached, revision)
}
