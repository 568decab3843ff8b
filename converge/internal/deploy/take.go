package deploy

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// take stores, in one transaction, which revision the host now enforces and all that led
// there. It comes before Apply: a run that is cut short must be finished by this
// revision, not undone by the one before. If that cannot be stored, the target is not taken.
func (d *deployment) take(candidate revision.Candidate, t target) (target, error) {
	position := candidate.Position
	position.Rollout = d.member.Memory()
	if t.compiles() && t.pinned {
		t.goesBack = t.record.Revision != candidate.Running.Revision
		t.record = pinnedRecord(candidate.Running, t.record)
		position.Revisions = position.Revisions.Enforcing(t.record)
	} else if t.compiles() {
		before, _ := position.Revisions.Find(d.source.Identity())
		t.leftPin = before.Pinned
		if d.source.IsTrial() {
			t.record.BeforeTrial = candidate.Running.WithoutTrial().Snapshot()
		}
		position.Revisions = position.Revisions.Enforcing(t.record)
		position.Revisions.Upgrading = position.Revisions.Upgrading && !d.env.Upgrading
		position.Rollback = d.begin(position.Rollback, t)
		if candidate.Take && t.record.Revision == candidate.Offer.Tree.Revision {
			position.Rollback.Pin = candidate.Pin
			if t.record.Revision != candidate.Running.Revision {
				position.Rollback.Signed = d.source.NoteSigned(position.Rollback, t.record.Revision)
			}
		}
	}
	err := d.ledger.SavePosition(position)
	if d.mode == Observe {
		err = d.durable.SaveRevisions(candidate.Position.Revisions)
	}
	if err != nil {
		if t.compiles() && t.record != candidate.Running {
			return target{errors: t.errors, diagnostics: t.diagnostics}, err
		}
		// A full disk must not stop the repair of drift.
		d.env.Warn("cannot save the state: " + err.Error())
	}
	if d.mode != Plan && candidate.SourceErr == nil {
		keep := append(position.Rollout.Snapshots(), candidate.Tip, candidate.Offer.Tree.Revision)
		if candidate.Unpinned != nil {
			keep = append(keep, candidate.Unpinned.Offer.Tree.Revision, position.Rollback.Ahead.Revision)
		}
		if err := revision.Trim(d.env, d.durable, keep); err != nil {
			d.env.Warn(err.Error())
		}
	}
	return t, nil
}

// begin returns the history as it must be before the target changes anything.
func (d *deployment) begin(stored state.RollbackState, t target) state.RollbackState {
	taken := t.record.Snapshot()
	stored.History = stored.Begin(taken, t.compiled.Desired.Rollback && !d.goodSnapshotLost(stored, taken))
	if stored.Rejected == (rollback.Rejection{}) {
		stored.Summary = state.RollbackSummary{}
	}
	if taken != stored.Good {
		stored.Postponed.Paths = nil // they are in the journal, which this revision takes over
	}
	return stored
}

// goodSnapshotLost reports whether a rollback may need the good revision, and would not find it.
func (d *deployment) goodSnapshotLost(stored state.RollbackState, taken rollback.Revision) bool {
	if !stored.CanUndo(taken) {
		return false
	}
	_, err := revision.Cached(d.env, stored.Good)
	if err != nil {
		d.env.Warn("this revision cannot be rolled back, since the last good one is gone: " + err.Error())
	}
	return err != nil
}
