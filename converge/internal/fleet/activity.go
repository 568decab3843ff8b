package fleet

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

// addActivity remembers what a run has changed, and adds that to the host's report.
func (m *Member) addActivity(own *rollout.Report, run report.Run) {
	var deployed, repaired []string
	for _, s := range run.Outcome.Steps {
		switch {
		case s.Result != engine.Changed && s.Result != engine.Removed:
		case run.ReportOnly:
			if len(own.DriftSteps) < rollout.MaxListedSteps {
				own.DriftSteps = append(own.DriftSteps, m.causeLine(s.Address))
			}
		case s.Drift:
			repaired = append(repaired, m.causeLine(s.Address))
		case s.Deployed() && !run.Restored:
			deployed = append(deployed, m.causeLine(s.Address))
		}
	}
	m.host.Memory.Activity = m.host.Memory.Activity.After(run.Revision, own.Time, deployed, repaired)
	own.Activity = m.host.Memory.Activity
}
