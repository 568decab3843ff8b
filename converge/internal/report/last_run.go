package report

import (
	"encoding/json"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// A lastRun is a report as it is stored. Every run writes one, so it only counts the steps
// of which there is nothing to say.
type lastRun struct {
	Report
	QuietSteps int `json:"quiet_steps,omitempty"`
}

func withoutQuietSteps(steps []engine.StepReport) []engine.StepReport {
	others := []engine.StepReport{}
	for _, s := range steps {
		if s.Result != engine.OK || len(s.Warnings) > 0 {
			others = append(others, s)
		}
	}
	return others
}

func saveLastRun(dir state.Dir, report *Report) error {
	stored := lastRun{Report: *report}
	stored.Steps = withoutQuietSteps(report.Steps)
	stored.QuietSteps = len(report.Steps) - len(stored.Steps)
	data, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return dir.SaveReport(data)
}

// readLastRun leaves LastRun nil before the first run.
func (s *Status) readLastRun(dir state.Dir) error {
	var stored *lastRun
	err := dir.LastReport(&stored)
	if stored != nil {
		s.LastRun, s.quietSteps = &stored.Report, stored.QuietSteps
	}
	return err
}
