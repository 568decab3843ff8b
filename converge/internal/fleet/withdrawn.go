package fleet

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
)

// IsWithdrawn reports whether tip, which has been pulled, or a commit before it reverts another.
func (m *Member) IsWithdrawn(ctx context.Context, source *revision.Source, tip, other string) bool {
	known := &candidates{env: m.env, source: source, tip: runenv.Tree{Revision: tip}}
	return rollout.IsWithdrawn(known.commits(ctx, ""), other)
}
