package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/converge/internal/undo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Access ends on a pinned host too. It takes the revocations of the revision that it would run
// without the pin, and nothing else of it.

// A newer revision is one whose revocations a pinned run is to take.
type newer struct {
	// target does not compile if the run is only to store ahead.
	target target
	ahead  state.Ahead
}

// pollPinned finds the revision that the host would take. Its gate goes on from the last one
// whose revocations it took, since an older one could put a key back.
func (d *deployment) pollPinned(ctx context.Context, poll revision.Poll) revision.Candidate {
	position := d.ledger.Position()
	gate := d.member.GateAside(d.source, d.compiler.Scope())
	return d.source.Resolve(ctx, position, poll, func(ctx context.Context, tip runenv.Tree, own state.Enforced) revision.Offer {
		if reached := position.Rollback.Ahead.Of(own.Snapshot()).Revision; reached != "" {
			own.Revision = reached
		}
		return gate(ctx, tip, own)
	})
}

// compileNewer returns nil if the host knows of no revision beyond its own. reached is the
// config that the host's access goes by so far.
func (d *deployment) compileNewer(ctx context.Context, unpinned revision.Candidate, reached undo.Config) *newer {
	own := unpinned.Running
	ahead := unpinned.Position.Rollback.Ahead.Of(own.Snapshot())
	if !unpinned.Take && ahead.Revision != "" {
		// What is left to revoke does not wait for the source.
		tree, err := d.source.Kept(ahead.Revision)
		unpinned.Offer.Tree, unpinned.Take = tree, err == nil
	}
	tree := unpinned.Offer.Tree
	if !unpinned.Take || d.source.Snapshot(tree) == own.Snapshot() || d.isByHand() {
		return nil
	}
	if !d.source.IsAtomic() && ahead.Polled != tree.Revision && ahead.Revision != tree.Revision {
		ahead.Polled = tree.Revision // an upload may be under way, and a pin gives no access back
		return &newer{ahead: ahead}
	}
	t := target{record: d.source.Identity().At(d.source.Snapshot(tree)), compiled: d.compiler.Compile(ctx, tree), sourceAnswered: true}
	if !t.compiles() {
		d.env.Warn(fmt.Sprintf("revision %.12s revokes nothing here, since it does not compile: %s", tree.Revision, runenv.FirstError(t.compiled.Diagnostics)))
		return nil
	}
	t.guarded.holds = d.withhold(ctx, unpinned, t).Holds()
	ahead.Revision, ahead.Things = tree.Revision, slices.Clone(ahead.Things)
	for _, thing := range undo.ChangedAccess(reached, d.configOf(t.compiled)) {
		if !slices.Contains(ahead.Things, thing) {
			ahead.Things = append(ahead.Things, thing)
		}
	}
	return &newer{target: t, ahead: ahead}
}

// revokeNewer first stores which steps must no longer run, or a kill would have them grant it all again.
func (d *deployment) revokeNewer(ctx context.Context, n *newer) (engine.Outcome, error) {
	if n == nil {
		return engine.Outcome{}, nil
	}
	t, stored := n.target, d.ledger.RollbackState()
	stored.Ahead = n.ahead
	if err := d.ledger.SaveRollbackState(stored); err != nil {
		return engine.Outcome{Error: "cannot take the revocations of a newer revision: " + err.Error()}, nil
	}
	if !t.compiles() || len(n.ahead.Things) == 0 {
		return engine.Outcome{}, nil
	}
	pruning, err := d.pruning(ctx, t, stored)
	if err != nil {
		return engine.Outcome{}, err
	}
	options := d.stepOptions(ctx, t.compiled, t.record.Snapshot(), stored)
	options.Pruning, options.ListsAccess, options.Host.Undoable = pruning, rollback.ListsAccess, false
	if d.mode != Plan {
		options.Stop = d.interrupts.Check
	}
	outcome := engine.Revoke(ctx, options)
	errs := attempt{target: t, applied: applied{outcome: outcome}}.lostKeys()
	if outcome.Error != "" {
		errs = append(errs, errors.New(outcome.Error))
	}
	if errs != nil {
		outcome.Error = fmt.Sprintf("cannot revoke all that revision %.12s ends, under the pin: %v", t.record.Revision, errors.Join(errs...))
	}
	return outcome, outcome.Interruption
}

// withRevoked adds a newer revision's revocations to the outcome of a pinned run, in the place
// of the steps that are held for them.
func withRevoked(outcome, revoked engine.Outcome) engine.Outcome {
	for _, s := range revoked.Steps {
		switch i := slices.IndexFunc(outcome.Steps, func(own engine.StepReport) bool { return own.Address == s.Address }); {
		case i < 0:
			outcome.Steps = append(outcome.Steps, s)
		case outcome.Steps[i].Result != engine.Failed:
			outcome.Steps[i] = s
		}
	}
	if outcome.Error != "" && revoked.Error != "" {
		outcome.Error += "\n"
	}
	outcome.Error += revoked.Error
	return outcome
}

// keepRevoked keeps the pinned revision, and the host's own after it, from granting again what a newer one has ended.
func keepRevoked(options *engine.Options, ahead state.Ahead) {
	if len(ahead.Things) == 0 {
		return
	}
	why := fmt.Sprintf("revision %.12s has it otherwise, and this host has taken that one's revocations under a pin", ahead.Revision)
	for _, thing := range ahead.Things {
		options.Pruning.Withheld[thing] = why
	}
	others := options.Hold
	options.Host.Fallback = true
	options.Hold = func(s *desired.Step, things []step.Thing) engine.Hold {
		hold := others(s, things)
		if !hold.Paused && slices.ContainsFunc(things, func(thing step.Thing) bool { return slices.Contains(ahead.Things, thing) }) {
			return engine.Hold{Reason: why}
		}
		return hold
	}
}
