package deploy

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// watch has the engine keep what a late rollback goes by: the services that it finds
// dead and, on probation, what the revision still changes.
func (d *deployment) watch(ctx context.Context, options *engine.Options, t target, stored state.RollbackState) {
	taken := t.record.Snapshot()
	probation, onProbation := stored.Probation()
	options.Crashed = func(s *desired.Step, crash step.Crash) bool {
		if stored.Phase != rollback.Steady || d.source.IsTrial() || t.leftPin || taken == stored.Good && len(d.ledger.Changes()) > 0 {
			return false // it died under a revision that the host does not stay on
		}
		d.saveCrash(s, crash)
		return stored.AnswersForCrashes(taken) && (crash.Repeated || onProbation && taken == stored.Good)
	}
	if !stored.CanFallBack(taken) {
		return
	}
	// Few runs change anything, so few need this compile.
	fallback := sync.OnceValue(func() []*desired.Step {
		compiled, err := compileStored(ctx, d.env, d.compiler.Scope(), probation.Fallback)
		if err != nil {
			return nil
		}
		return compiled.Desired.Steps
	})
	options.Undoable, options.Journal = true, d.undoer().ProbationJournal(probation)
	options.NeedsProbe = stored.ChangesLate(taken) && t.hasLifeline()
	options.InFallback = func(s *desired.Step) bool {
		return slices.ContainsFunc(fallback(), func(other *desired.Step) bool { return other.Address == s.Address })
	}
}

// saveCrash comes before the restart that wipes out the evidence. A full disk must not stop that.
func (d *deployment) saveCrash(s *desired.Step, crash step.Crash) {
	reason := secret.MaskURLs(d.env.Secrets.Redact(firstLine(string(s.Address) + ": " + crash.Err.Error())))
	stored := d.ledger.RollbackState()
	stored.History = stored.Crashed(string(s.Address), reason)
	if err := d.ledger.SaveRollbackState(stored); err != nil {
		d.env.Warn("cannot save the state: " + err.Error())
	}
}

// timed adds to a run what starts and ends a probation.
func (d *deployment) timed(run rollback.Run, ran *desired.State, stored state.RollbackState) rollback.Run {
	if run.Revision == stored.Good && len(stored.Probations) == 0 {
		return run
	}
	run.At, run.Probation, run.Journal = now(), max(ran.Probation, ran.Rollout.Soak), stored.Journal
	run.Soaking = !d.source.Foreign() && d.member.Soaking(run.Revision.ID, ran.Rollout, run.Cause == rollback.None)
	return run
}

// checkFallback keeps a late rollback from going back to a snapshot that is gone.
func (d *deployment) checkFallback(stored state.RollbackState, ran rollback.Revision) state.RollbackState {
	if !stored.CanFallBack(ran) {
		return stored
	}
	probation, _ := stored.Probation()
	if _, err := revision.Cached(d.env, probation.Fallback); err != nil {
		d.env.Warn("this revision cannot be rolled back, since the one before it is gone: " + err.Error())
		stored.History = stored.FallbackLost()
	}
	return stored
}

func probationLeft(stored state.RollbackState) time.Duration {
	if probation, ok := stored.Probation(); ok {
		return probation.Term.Left(now())
	}
	return 0
}

func now() rollback.Instant { return rollback.Instant(fleet.Now()) }
