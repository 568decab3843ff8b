package revision

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// IsAtomic reports whether the source, which has been pulled, cannot show half an upload.
func (s *Source) IsAtomic() bool { return s.upstream != nil && s.upstream.IsAtomic() }

// Related reports whether revision, which was just pulled, is other or shares history
// with it. It may fetch.
func (s *Source) Related(ctx context.Context, revision, other string) (bool, error) {
	if _, isCommit := gitrepo.Pinned(revision); !isCommit || revision == other {
		return revision == other, nil
	}
	mirror, err := s.mirror()
	if err != nil {
		return false, err
	}
	shares, err := mirror.Shares(ctx, revision, other)
	if err != nil {
		return false, fmt.Errorf("cannot read the history of %s: %w", mirror.Remote.URL, err)
	}
	return shares, nil
}
