package deploy

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
)

// resolve is the Resolve stage.
func (d *deployment) resolve(ctx context.Context) revision.Candidate {
	poll := d.memory.Poll
	if poll == nil {
		poll = func(pull func() error) error { return pull() }
	}
	if _, enforces := d.store.Revisions().Find(d.source.Identity()); enforces {
		d.source.PullLimit = d.memory.PullLimit
	}
	if d.pin != nil {
		return d.resolvePinned(ctx, poll)
	}
	gate := d.member.Gate(d.source, d.compiler.Scope(), d.mode != Enforce)
	return d.afterPin(ctx, d.source.Resolve(ctx, d.ledger.Position(), poll, gate))
}
