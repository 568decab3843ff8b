package report

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// These bound the size of one entry in the history.
const (
	pastSteps     = 20
	pastTextBytes = 500
)

// Record keeps what status, history and the metrics say of a finished run from the
// source. restored is Run.Restored. A host that converged has not failed for want of a
// record, so a failure is added to the report's warnings.
func Record(env *runenv.Env, report *Report, restored bool) {
	err := errors.Join(tally(env.State, report, restored), saveLastRun(env.State, report), saveAddresses(env, report))
	if err != nil {
		report.Warnings = append(report.Warnings, "cannot save the report: "+err.Error())
	}
}

func saveLastRun(dir state.Dir, report *Report) error {
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return dir.SaveReport(data)
}

// saveAddresses keeps what pause may name, which a run that is paused or limited does not list.
func saveAddresses(env *runenv.Env, report *Report) error {
	if len(report.Steps) == 0 || len(env.Options.Only) > 0 {
		return nil
	}
	addresses := make([]string, len(report.Steps))
	for i, s := range report.Steps {
		addresses[i] = s.Address
	}
	return env.State.SaveAddresses(addresses)
}

// tally adds a run to the counts and, if it changed something or failed, to the history.
func tally(dir state.Dir, report *Report, restored bool) (err error) {
	// The tally is not synced, so a crash may spoil it. Counters may start again.
	tally, _ := dir.Tally()
	past := pastRun(report, restored)
	eventful := past.Changed > 0 || report.Status == Failed || restored
	if eventful {
		err = dir.AddHistory(past, tally.InHistory)
	}
	tally.Runs[report.Status]++
	tally.Changes += past.Changed
	tally.ReportOnly, tally.InHistory = report.ReportOnly, eventful
	if report.Status == Converged || report.Status == Planned {
		tally.LastSuccess = report.Started
	}
	return errors.Join(err, dir.SaveTally(tally))
}

// pastRun sums a report up. The changes of a plan never happened.
func pastRun(report *Report, restored bool) state.PastRun {
	past := state.PastRun{
		Started: report.Started, DurationMS: report.DurationMS, Revision: report.Revision, Status: report.Status,
		SourceError: clipPast(report.SourceError), Error: clipPast(report.Error), Failed: report.Failed, Steps: []state.PastStep{},
	}
	if restored && report.Rollback != nil {
		past.RolledBack, past.RollbackReason = report.Rollback.Revision, clipPast(report.Rollback.Reason)
		if report.Status == RolledBack {
			past.Error = "" // it says the same
		}
	}
	add := func(results ...engine.Result) {
		for _, s := range report.Steps {
			if len(past.Steps) < pastSteps && slices.Contains(results, s.Result) {
				past.Steps = append(past.Steps, state.PastStep{Address: clipPast(s.Address), Result: string(s.Result), Error: clipPast(s.Error)})
			}
		}
	}
	add(engine.Failed)
	if !report.ReportOnly {
		past.Changed = report.Changed
		add(engine.Changed, engine.Removed)
	}
	return past
}

func clipPast(text string) string { return Clip(text, pastTextBytes) }

// Clip cuts text to about most bytes.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
