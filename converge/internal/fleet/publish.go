package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// Soaking reports whether the host's ring still waits for its verdict on a revision that it has just run.
func (m *Member) Soaking(revision string, policy rollout.Policy, working bool) bool {
	if policy.IsZero() && m.host.Memory.Policy.IsZero() {
		return false
	}
	run := rollout.Run{At: Now(), Revision: revision, Policy: policy, Working: working}
	run.Pauses, _ = m.env.State.PauseSerial() // a damaged file has failed the run already
	return m.host.Memory.Soaking(run)
}

// Publish counts a finished run towards the soak, and tells the report bucket of it. It
// fails only for a host that has a ring and no bucket: a later run makes up for an outage.
func (m *Member) Publish(ctx context.Context, finished report.Run, scope hieradata.Scope, pauses *runenv.Interrupts) error {
	memory, compiled := m.host.Memory, finished.Desired != nil && finished.Pin == nil // a pinned host neither soaks nor marks
	run := rollout.Run{Paused: finished.Paused, ReportOnly: finished.ReportOnly}
	if compiled {
		run.Revision, run.Policy = finished.Revision, finished.Desired.Rollout
	} else {
		memory.Policy = cmp.Or(m.policy, memory.Policy)
	}
	if m.host.Bucket == nil && run.Policy.IsZero() && (compiled || memory.Policy.IsZero()) {
		*memory = rollout.Memory{} // the host is in no fleet
		return nil
	}
	own := m.hostReport(finished, scope, pauses)
	own.Waiting, run.Waiting = finished.Outcome.Waiting, finished.Outcome.Waiting
	run.At, run.Working, run.StepsPaused = Now(), own.Working, own.StepsPaused
	memory.Refused = finished.Refused
	run.Pauses, _ = m.env.State.PauseSerial() // a damaged file has failed the run already
	run.Unwell = finished.Unwell
	run.RolledBack, run.Unhealthy = finished.AvoidsRevision(), finished.Rollback.Unhealthy()
	if own.Rejected != nil {
		run.Rejected = own.Rejected.Revision
	}
	if err := m.host.Publish(ctx, run, own, func() json.RawMessage { return m.reportedFacts(scope) }); err != nil {
		m.env.Warn("the report bucket: " + err.Error() + "; a later run makes up for it")
	}
	if m.host.Bucket == nil && compiled {
		return fmt.Errorf("this host has %s, but %w", rollout.Key, rollout.ErrNoBucket)
	}
	return nil
}
