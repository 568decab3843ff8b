package converge

import (
	"encoding/json"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
)

const reportFormat = 1

// The statuses of a report.
const (
	Converged = "converged"
	Failed    = "failed"
	Planned   = "planned"
)

// A Report is how a run, an apply or a plan went. It holds no secret.
type Report struct {
	Format int    `json:"format"`
	Host   string `json:"host"`
	// Revision is the one enforced, which after an error may not be the newest.
	Revision string `json:"revision"`
	// Status is Failed if anything at all went wrong, the pull included.
	Status      string    `json:"status"`
	SourceError string    `json:"source_error"`
	Error       string    `json:"error"`
	Started     time.Time `json:"started"`
	DurationMS  int64     `json:"duration_ms"`
	Passes      int       `json:"passes"`
	// Changed, Failed and Skipped count steps.
	Changed int                        `json:"changed"`
	Failed  int                        `json:"failed"`
	Skipped int                        `json:"skipped"`
	Outputs map[string]json.RawMessage `json:"outputs"`
	Steps   []StepReport               `json:"steps"`
	// Diagnostics are the compiler's errors and warnings.
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
	// Warnings are those that belong to no step and no line.
	Warnings []string `json:"warnings,omitempty"`
}

type (
	// A StepReport is what became of one step.
	StepReport = engine.StepReport
	// A FieldChange is one difference between the host and the config.
	FieldChange = engine.FieldChange
	// A Diagnostic is an error or a warning about a line of a file.
	Diagnostic = config.Diagnostic
)

func newReport() *Report {
	return &Report{Format: reportFormat, Started: time.Now(), Outputs: map[string]json.RawMessage{}, Steps: []StepReport{}}
}

func (r *Report) addError(message string) {
	if r.Error != "" && message != "" {
		r.Error += "\n"
	}
	r.Error += message
}

func (r *Report) addOutcome(outcome engine.Outcome) {
	r.Passes, r.Steps = outcome.Passes, outcome.Steps
	r.addError(outcome.Error)
	for _, s := range r.Steps {
		switch s.Result {
		case engine.Changed, engine.Removed:
			r.Changed++
		case engine.Failed:
			r.Failed++
		case engine.Skipped:
			r.Skipped++
		case engine.OK, engine.Pending, engine.Held:
		}
	}
}

// finish gives the report its status, which is success unless anything failed.
func (r *Report) finish(success string) {
	r.Status = success
	if r.SourceError != "" || r.Error != "" || r.Failed > 0 {
		r.Status = Failed
	}
	r.DurationMS = time.Since(r.Started).Milliseconds()
	r.Started = r.Started.UTC().Truncate(time.Second)
}
