package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/converge/internal/undo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A pin lies over the host's own revision, as a trial does. It moves neither the good
// revision nor the place in a ring, so the host goes on from those when it ends.

// readPin returns the pin that binds this run, or nil.
func (d *deployment) readPin() (*state.OperatorPin, error) {
	if d.source.Foreign() || d.source.IsTrial() && d.mode != Enforce {
		return nil, nil
	}
	pin, err := d.env.State.ReadPin(time.Now())
	if pin != nil && d.source.IsTrial() {
		return nil, fmt.Errorf("cannot try another ref, since %s; run \"hpt-agent unpin\" first", pin.Hold().Reason)
	}
	return pin, err
}

// resolvePinned is the Resolve stage under a pin. If the revision cannot be had, the host
// stays on the one that it enforces.
func (d *deployment) resolvePinned(ctx context.Context, poll revision.Poll) revision.Candidate {
	candidate := revision.Candidate{Position: d.ledger.Position(), PinnedBy: &d.pin.Pin}
	candidate.Running, _ = candidate.Position.Revisions.Find(d.source.Identity())
	// The run that goes back does not wait for a source which the host's own revision may have cut off.
	if candidate.Running.Pinned {
		unpinned := d.pollPinned(ctx, poll)
		candidate.SourceErr, candidate.Tip, candidate.Position, candidate.Unpinned = unpinned.SourceErr, unpinned.Tip, unpinned.Position, &unpinned
	}
	tree, err := d.source.PullPinned(ctx, *d.pin, poll)
	if err != nil {
		err = fmt.Errorf("cannot go to the pinned revision %.12s: %w; pin another, or run \"hpt-agent unpin\"", d.pin.Revision, err)
	}
	candidate.Offer, candidate.Take = revision.Offer{Tree: tree, Held: d.pin.Hold(), Err: err}, err == nil
	return candidate
}

// afterPin keeps a host whose pin has ended from going back to a revision that has since been
// reverted. It stays where it is until its gate admits a newer one.
func (d *deployment) afterPin(ctx context.Context, candidate revision.Candidate) revision.Candidate {
	enforced, _ := candidate.Position.Revisions.Find(d.source.Identity())
	own := candidate.Running.Revision
	if !enforced.Pinned || enforced.Revision == own || candidate.Offer.Held == nil || candidate.Offer.Tree.Revision != own ||
		!d.member.IsWithdrawn(ctx, d.source, candidate.Tip, own) {
		return candidate
	}
	candidate.Take, candidate.Running = false, enforced
	candidate.PinnedBy = &rollout.Pin{
		Revision: enforced.Revision, Since: time.Now().UTC().Truncate(time.Second),
		Reason: fmt.Sprintf("the pin has ended, but %.12s was reverted, and the ring admits nothing newer yet", own),
	}
	return candidate
}

// guardPinned is guard for a pinned target, which it has leave access and data as they are
// under the host's own revision.
func (d *deployment) guardPinned(ctx context.Context, candidate revision.Candidate, t target) guarded {
	g, own := t.guarded, candidate.Running.WithoutTrial()
	pinned, reached := d.configOf(t.compiled), undo.Config{}
	if own.Snapshot() == t.record.Snapshot() {
		reached = pinned
	} else if compiled, err := d.compileOwn(ctx, own); err == nil {
		reached = d.configOf(compiled)
	} else {
		d.env.Warn("all that gives access or holds data is held, since there is nothing to compare it with: " + err.Error())
		g.postponed = "the revision that the host ran before the pin does not compile"
	}
	if candidate.Unpinned != nil && t.only == nil {
		known := reached
		if known.Steps == nil {
			known = pinned
		}
		g.newer = d.compileNewer(ctx, *candidate.Unpinned, known)
	}
	withheld := d.ledger.Withheld()
	g.holds, g.kept = withheld.Holds(), undo.KeptUnderPin(pinned, reached)
	if err := d.ledger.SaveProvenance(d.facts.memory.Encode(), withheld); err != nil {
		d.env.Warn("cannot save the state: " + err.Error())
	}
	return g
}

func (d *deployment) compileOwn(ctx context.Context, own state.Enforced) (runenv.Compiled, error) {
	tree, err := revision.Cached(d.env, own.Snapshot())
	if err != nil {
		return runenv.Compiled{}, err
	}
	compiled := d.compiler.Compile(ctx, tree)
	return compiled, compiled.Err()
}

func (d *deployment) configOf(compiled runenv.Compiled) undo.Config {
	return undo.Config{Steps: compiled.Desired.Steps, Repo: compiled.Tree.FS, Definition: d.definitions(compiled.Tree)}
}

// pinnedRecord returns the record of a host that runs a revision in place of its own.
func pinnedRecord(running, pinned state.Enforced) state.Enforced {
	own := running.WithoutTrial()
	record := cmp.Or(own, pinned).At(pinned.Snapshot())
	record.Owner, record.BeforeTrial, record.Pinned = pinned.Owner, own.Snapshot(), true
	return record
}

// underPin has the engine repeat no one-time work, and leave alone what the pin or an earlier
// rollback keeps.
func (d *deployment) underPin(ctx context.Context, options *engine.Options, t target, stored state.RollbackState) {
	options.Host.Pinned, options.Host.Fallback, options.Restoring = true, true, false
	options.GoingBack = t.goesBack
	options.Proven = options.Proven || slices.Contains(stored.Previous, t.record.Snapshot())
	options.Pruning.Remove = len(t.errors) == 0 && (len(d.env.Options.Vars) == 0 || d.env.Options.Prune)
	maps.Copy(options.Pruning.Withheld, t.guarded.kept)
	host, others := options.Host, options.Hold
	options.Hold = func(s *desired.Step, things []step.Thing) engine.Hold {
		hold := others(s, things)
		why := undo.WhyHeld(ctx, host, stored.Held, s, things)
		for _, thing := range things {
			why = cmp.Or(why, t.guarded.kept[thing])
		}
		if why == "" || hold.Paused {
			return hold
		}
		return engine.Hold{Reason: why}
	}
}

// evaluatePinned rolls nothing back, and stores nothing: the operator has chosen the revision.
func evaluatePinned(t target, done applied) verdict {
	cause := runOf(t, done).Cause
	if cause == rollback.None {
		return verdict{health: report.Good}
	}
	return verdict{health: report.Bad, unwell: cause == rollback.Health}
}

// pinnedRevision returns "" if there is no pin.
func pinnedRevision(pin *state.OperatorPin) string {
	if pin == nil {
		return ""
	}
	return pin.Revision
}
