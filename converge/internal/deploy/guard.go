package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/withhold"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// guarded is what keeps a target from the changes that no commit has asked for.
type guarded struct {
	// faults tell of facts that keep their last value. They fail the run, but say nothing
	// against the revision.
	faults []error
	holds  map[step.Thing]withhold.Hold
	// kept says why a pin neither changes nor removes each of some things.
	kept map[step.Thing]string
	// newer is set if a pinned host has a newer revision's revocations to take.
	newer *newer
	// postponed says why nothing is pruned yet.
	postponed string
}

// guard ends the Compile stage. It decides what the target must leave as it is, and
// stores what later runs need in order to decide that. candidate is empty after a rollback.
func (d *deployment) guard(ctx context.Context, candidate revision.Candidate, t target) target {
	if !t.compiles() {
		t.guarded.faults = d.facts.failures()
		return t
	}
	state := t.compiled.Desired
	t.guarded.faults = d.facts.faults(state.Inputs)
	if d.cannotTellFacts(state.Inputs) {
		t.only = d.facts.mendingSteps(state, t.only)
		t.guarded.faults = append(t.guarded.faults, errOnlyMending)
	} else {
		reading := d.facts.reading
		reading.Scope = runenv.StableScope(reading.Scope)
		d.facts.memory = d.facts.memory.After(reading, t.record.Revision, state.Inputs, time.Now().UTC().Truncate(time.Second))
	}

	if t.pinned {
		t.guarded = d.guardPinned(ctx, candidate, t)
		return t
	}
	withheld := d.withhold(ctx, candidate, t)
	t.guarded.holds, t.guarded.postponed = withheld.Holds(), d.whyPostponed(candidate, t)
	// A variable or another ref makes a config for one run, which neither begins nor ends a hold.
	byHand := len(d.env.Options.Vars) > 0 && !d.env.Daemon || d.source.IsTrial()
	if byHand && !d.env.Options.Prune && len(d.facts.reading.Lost)+len(t.guarded.holds)+len(d.ledger.Withheld().Holds()) > 0 {
		return t
	}
	if err := d.ledger.SaveProvenance(d.facts.memory.Encode(), withheld); err != nil {
		d.env.Warn("cannot save the state: " + err.Error())
	}
	return t
}

func (g guarded) reasons() map[step.Thing]string {
	reasons := make(map[step.Thing]string, len(g.holds))
	for thing, hold := range g.holds {
		reasons[thing] = hold.Reason
	}
	return reasons
}

// unmeant returns the errors for what the attempt was kept from doing.
func (a attempt) unmeant() []error { return slices.Concat(a.target.guarded.faults, a.lostKeys()) }
