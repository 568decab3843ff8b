package report

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// These bound the size of one entry in the history.
const (
	pastSteps     = 500
	pastChanges   = 20
	pastTextBytes = 500
	// pastErrorBytes allows for one line about each of several facts.
	pastErrorBytes = 4 * pastTextBytes
	// pastOutputBytes is shared by the steps that failed.
	pastOutputBytes = 128 << 10
)

// Record keeps what status, history and the metrics say of a finished run from the
// source. restored is Run.Restored. A host that converged has not failed for want of a
// record, so a failure is added to the report's warnings.
//
// withdraw takes the record back, for a run that has to be recorded anew.
func Record(env *runenv.Env, report *Report, restored bool) (withdraw func()) {
	warn := func(err error) {
		if err != nil {
			report.Warnings = append(report.Warnings, "cannot save the report: "+err.Error())
		}
	}
	// The tally is not synced, so a crash may spoil it. Counters may start again.
	before, _ := env.State.Tally()
	inHistory, err := tally(env.State, before, report, restored)
	warn(errors.Join(err, saveLastRun(env.State, report), saveAddresses(env, report)))
	return func() {
		warn(env.State.SaveTally(before))
		if inHistory {
			warn(env.State.DropLastRun())
		}
	}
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
func tally(dir state.Dir, tally state.Tally, report *Report, restored bool) (inHistory bool, err error) {
	tally.Runs = maps.Clone(tally.Runs)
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
	return eventful && err == nil, errors.Join(err, dir.SaveTally(tally))
}

// pastRun sums a report up. The changes of a plan never happened.
func pastRun(report *Report, restored bool) state.PastRun {
	past := state.PastRun{
		Started: report.Started, DurationMS: report.DurationMS, Revision: report.Revision, Status: report.Status,
		SourceError: clipPast(report.SourceError), Error: Clip(report.Error, pastErrorBytes), Failed: report.Failed, Steps: []state.PastStep{},
		Commits: report.Commits,
	}
	if back := report.Rollback; back != nil && (restored || back.Steps != nil) {
		past.RolledBack, past.RollbackReason = back.Revision, clipPast(back.Reason)
		past.RolledBackSteps = stepsWith(back.Steps, engine.Failed, engine.Changed, engine.Removed)
		past.Undone, past.NotUndone = back.Undone, back.NotUndone
		if report.Status == RolledBack {
			past.Error = "" // it says the same
		}
	}
	past.Steps = append(past.Steps, stepsWith(report.Steps, engine.Failed)...)
	if !report.ReportOnly {
		past.Changed = report.Changed
		for _, s := range report.Steps {
			if s.Drift {
				past.Repaired++
			} else if s.Deployed() && !restored {
				past.Deployed++
			}
		}
		past.Steps = append(past.Steps, stepsWith(report.Steps, engine.Changed, engine.Removed)...)
	}
	return past
}

// stepsWith sums up the steps that have one of results. No failed step is left out for a changed one.
func stepsWith(steps []engine.StepReport, results ...engine.Result) (past []state.PastStep) {
	printed := 0
	for _, s := range steps {
		if s.Output != "" {
			printed++
		}
	}
	for _, s := range steps {
		if !slices.Contains(results, s.Result) || len(past) >= pastSteps && (s.Result != engine.Failed || len(past) >= 2*pastSteps) {
			continue
		}
		one := state.PastStep{
			Address: clipPast(s.Address), Result: string(s.Result), Error: clipPast(s.Error), Origin: s.Origin, Action: s.Action, Drift: s.Drift,
			Output: lastBytes(s.Output, pastOutputBytes/max(printed, 1)),
		}
		for _, change := range s.Changes[:min(len(s.Changes), pastChanges)] {
			one.Changes = append(one.Changes, state.PastChange{Field: clipPast(change.Field), From: clipPast(change.From), To: clipPast(change.To)})
		}
		if more := len(s.Changes) - pastChanges; more > 0 {
			one.Changes = append(one.Changes, state.PastChange{Field: "further changes", To: strconv.Itoa(more)})
		}
		past = append(past, one)
	}
	return past
}

func lastBytes(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return "..." + strings.ToValidUTF8(text[len(text)-most:], "")
}

func clipPast(text string) string { return Clip(text, pastTextBytes) }

// Clip cuts text to about most bytes.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
