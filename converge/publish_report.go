package converge

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

const (
	// maxCauses and maxCauseLength bound what a host's report says of failures and holds.
	maxCauses      = 20
	maxCauseLength = 300
)

// hostReport says what the bucket may know of a run: no diff, and no output.
func (j *job) hostReport(report *Report) rollout.Report {
	own := rollout.Report{
		Result: report.Status, Revision: report.Revision, Working: report.good, ReportOnly: j.settings.ReportOnly,
		Held: report.Held, Rejected: j.rejection(report), Time: report.Started, Scope: j.redactedJSON(cty.ObjectVal(j.settings.Scope)),
	}
	if j.scope.Vars != nil {
		own.Scope = j.redactedJSON(cty.ObjectVal(j.scope.Vars))
	}
	if report.paused {
		own.Result = rollout.Paused // even if a step had failed before the pause
	}
	if own.ReportOnly {
		own.Drift, own.Working = report.Changed, report.Revision != "" && report.Failed == 0
	}
	add := func(causes *[]rollout.Cause, subject, message string) {
		if message != "" && len(*causes) < maxCauses {
			*causes = append(*causes, rollout.Cause{Subject: j.causeLine(subject), Message: j.causeLine(message)})
		}
	}
	add(&own.Failures, rollout.SubjectSource, report.SourceError)
	if own.Rejected == nil || !own.Working {
		add(&own.Failures, rollout.SubjectRun, report.Error)
	}
	pauses, _ := j.state.Pauses(time.Now())
	for _, pause := range pauses {
		add(&own.Holds, cmp.Or(pause.Address, rollout.SubjectHost), cmp.Or(j.pausedStep(pause.Address), "paused"))
	}
	for _, s := range report.Steps {
		switch {
		case s.Result == engine.Failed:
			// The time of the daemon's next try would keep equal failures apart in fleet.
			add(&own.Failures, s.Address, cmp.Or(j.causeOf(s), "failed"))
		case s.Result == engine.Held && j.pausedStep(s.Address) != "":
			own.StepsPaused = true
		case s.Result == engine.Held:
			add(&own.Holds, s.Address, s.Error)
		}
	}
	return own
}

// rejection returns the newer revision that the host has given up. A source that
// fell silent counts against it only once a rollback has brought the source back.
func (j *job) rejection(report *Report) *rollout.Rejection {
	undone, offered := report.history.Rejected, j.member().offered
	switch {
	case offered != "" && offered != report.Revision && offered != undone.Revision.ID && firstError(report.Diagnostics) != "":
		return &rollout.Rejection{Revision: offered, Cause: j.causeLine("does not compile: " + firstError(report.Diagnostics))}
	case report.Rollback != nil && (undone.Cause != rollback.Lifeline || undone.CutOffs > 0):
		return &rollout.Rejection{Revision: undone.Revision.ID, Cause: j.causeLine("rolled back: " + undone.Reason), WillRetry: !undone.Condemned}
	}
	return nil
}

// causeLine leaves out what a program printed, and later lines, which may quote a file.
func (j *job) causeLine(message string) string {
	line, _, _ := strings.Cut(proc.WithoutQuote(j.secrets.Redact(message)), "\n")
	return clip(line, maxCauseLength)
}

// reportedFacts leaves out facts that would make the report too large to be read.
func (j *job) reportedFacts() json.RawMessage {
	if j.scope.Facts.IsNull() {
		return nil
	}
	facts := j.redactedJSON(j.scope.Facts)
	if len(facts) > maxReportBytes/2 {
		j.warn("the facts are left out of this host's report, since they take more than 2 MiB")
		return nil
	}
	return facts
}

// redactedJSON hides what is a secret elsewhere in the run, such as a token that
// a fact repeats.
func (j *job) redactedJSON(value cty.Value) json.RawMessage {
	redacted, _ := cty.Transform(value, func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if v.Type() == cty.String {
			v = doubt.Strip(v)
		}
		if v.Type() == cty.String && !v.IsMarked() && v.IsKnown() && !v.IsNull() {
			return cty.StringVal(j.secrets.Redact(v.AsString())), nil
		}
		return v, nil
	})
	return toJSON(redacted)
}
