package engine

import (
	"errors"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Result is what became of a step.
type Result string

// The results. In a plan, Changed and Removed are predictions.
const (
	OK      Result = "ok"
	Changed Result = "changed"
	Removed Result = "removed"
	Failed  Result = "failed"
	Skipped Result = "skipped"
	Pending Result = "pending"
	Held    Result = "held"
)

func (r Result) phrase() string {
	if r == Skipped {
		return "was skipped"
	}
	return string(r)
}

// Outcome is how a run went. It holds no secret.
type Outcome struct {
	Passes int
	// Steps holds each step once, in run order.
	Steps []StepReport
	// Error is a failure that is not one step's, nor an interruption.
	Error string
	// Interruption is why Stop or the context cut the run short, which then says
	// nothing about the config.
	Interruption error
	// Crashed holds the addresses of the steps that count as failed only for a crash
	// that they have repaired.
	Crashed []string
	// BackedOff holds the addresses of the steps that count as failed without
	// having been tried, each with the error of its last try.
	BackedOff map[string]string
	// Waiting says that a change of the revision's own is still to be made, and Rebooting that
	// a reboot is among Deferred. Well says that the host may give back a lease.
	Waiting, Rebooting, Well bool
	// Deferred is the work that steps have put off until the run is over.
	Deferred []step.Deferred
}

// Count returns how many steps have one of results.
func (o Outcome) Count(results ...Result) (count int) {
	for _, s := range o.Steps {
		if slices.Contains(results, s.Result) {
			count++
		}
	}
	return count
}

// A StepReport is what became of one step.
type StepReport struct {
	Address string `json:"address"`
	Result  Result `json:"result"`
	Origin  string `json:"origin"`
	// Action and Changes are what was done, planned, or tried by a step that failed.
	Action  string        `json:"action,omitempty"`
	Changes []FieldChange `json:"changes,omitempty"`
	// Drift says that the change puts back what something else has changed, and deploys nothing.
	Drift bool `json:"drift,omitempty"`
	// Command is what the step is to run. Only a plan has it.
	Command *step.Command `json:"command,omitempty"`
	// Error says why the step is failed, skipped, held or pending.
	Error string `json:"error,omitempty"`
	// Output is the end of what a failed command or unit printed.
	Output     string   `json:"output,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	DurationMS int64    `json:"duration_ms,omitempty"`
}

// Deployed reports whether the step has changed the host, other than by a repair or a refresh.
func (s StepReport) Deployed() bool {
	return (s.Result == Changed || s.Result == Removed) && !s.Drift && s.Action != string(step.Refresh)
}

// A FieldChange is one difference between the host and the config.
type FieldChange struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
	// Diff is a unified diff.
	Diff string `json:"diff,omitempty"`
}

func (r *run) outcome(err error) Outcome {
	outcome := Outcome{Passes: r.passes, Interruption: r.interruption, Deferred: r.deferred, Steps: make([]StepReport, 0, len(r.tasks)), BackedOff: map[string]string{}}
	if err != nil {
		outcome.Error = r.Host.Secrets.Redact(err.Error())
	}
	tasks := slices.DeleteFunc(slices.Concat(r.tasks, r.pruned), func(t *task) bool { return t.excluded })
	for _, t := range tasks {
		if t.result == "" {
			t.result, t.err = Skipped, errors.New("the run stopped before this step")
		}
	}
	for _, t := range r.withRevocations(tasks) {
		if t.heldBy != nil && !t.blocked() {
			t.warn("its refresh waits until " + string(t.heldBy.Address) + " has converged")
		}
		if t.crash != nil && !t.blocked() {
			t.result, t.err = Failed, t.crash
			outcome.Crashed = append(outcome.Crashed, string(t.Address))
		}
		if t.backedOff {
			outcome.BackedOff[string(t.Address)] = t.hold.LastError
		}
		outcome.Steps = append(outcome.Steps, t.report(r.Host.Secrets, r.Plan))
	}
	outcome.Waiting, outcome.Rebooting, outcome.Well = r.isWaiting(), r.rebooting, err == nil && r.isWell()
	return outcome
}

// report is the one place where what steps said leaves the engine, so all of
// it is redacted here.
func (t *task) report(secrets *secret.Known, plan bool) StepReport {
	report := StepReport{
		Address: string(t.Address), Result: t.result, Origin: t.Origin,
		Action: string(t.action), Drift: t.drift && !t.blocked(), DurationMS: t.duration.Milliseconds(),
	}
	redact := func(text string) string { return secret.MaskURLs(secrets.Redact(text)) }
	message := redact
	// An error may quote the attributes of a sensitive step, which are no secret elsewhere.
	if t.Sensitive {
		var own secret.Known
		for _, attribute := range t.Attributes {
			own.AddValue(attribute.Value)
		}
		message = func(text string) string { return secret.MaskURLs(own.Redact(secrets.Redact(text))) }
	}
	value := func(text string) string {
		if t.Sensitive && text != "" {
			return secret.Placeholder
		}
		return redact(text)
	}
	for _, change := range t.changes {
		report.Changes = append(report.Changes, FieldChange{change.Field, value(change.From), value(change.To), redact(change.Diff)})
	}
	if commander, ok := t.Impl.(step.Commander); ok && plan && (t.result == Changed || t.result == Pending) {
		command := commander.ShowCommand()
		report.Command = &step.Command{Text: value(command.Text), User: redact(command.User), Cwd: redact(command.Cwd)}
	}
	if t.err != nil {
		report.Error = message(t.err.Error())
	}
	var printed interface{ Output() string }
	if errors.As(t.err, &printed) {
		report.Output = value(printed.Output())
	}
	for _, warning := range t.warnings {
		report.Warnings = append(report.Warnings, message(warning))
	}
	return report
}
