package converge

import (
	"cmp"
	"context"
	"errors"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

// publish counts a finished run towards the soak, and tells the report bucket of
// it. want is what the run enforced in the end, if anything.
func (j *job) publish(ctx context.Context, report *Report, want *compiledTree) {
	// Part of a run says nothing of a revision.
	if !j.inFleet() || len(j.Only) > 0 || ctx.Err() != nil || !report.judged && errors.Is(j.stopping(), errStopping) {
		return
	}
	m := j.member()
	run := rollout.Run{Paused: report.paused, ReportOnly: j.settings.ReportOnly}
	if want != nil {
		run.Revision, run.Policy = want.tree.revision, want.Rollout
	} else {
		m.Memory.Policy = cmp.Or(m.policy, m.Memory.Policy)
	}
	if m.Bucket == nil && run.Policy.IsZero() && (want != nil || m.Memory.Policy.IsZero()) {
		j.leaveFleet()
		return
	}
	own := j.hostReport(report)
	run.At, run.Working, run.StepsPaused = monotonicNow(), own.Working, own.StepsPaused
	run.Pauses, _ = j.state.PauseSerial() // a damaged file has failed the run already
	if own.Rejected != nil {
		run.Rejected = own.Rejected.Revision
	}
	if err := m.Publish(ctx, run, own, j.reportedFacts); err != nil {
		j.warn("the report bucket: " + err.Error() + "; a later run makes up for it")
	}
	j.saveMember()
	report.Ring, report.Warnings = m.Memory.Policy.Ring, j.warnings
	if m.Bucket == nil && want != nil {
		report.addError("this host has " + rollout.Key + ", but " + rollout.ErrNoBucket.Error())
		report.Status = Failed
	}
}
