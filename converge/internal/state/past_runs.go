package state

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const (
	historyFile = "history.json"
	tallyFile   = "tally.json"
	maxHistory  = 100
	// maxHistoryBytes bounds what a host that keeps failing writes in each run.
	maxHistoryBytes = 1 << 20
)

// A PastRun is a run that changed something or failed, or a series of them that
// did the same. Its texts are those of the last.
type PastRun struct {
	Started time.Time `json:"started"`
	// Runs counts the series, of which LastStarted began the last.
	Runs        int       `json:"runs"`
	LastStarted time.Time `json:"last_started"`
	DurationMS  int64     `json:"duration_ms"`
	Revision    string    `json:"revision"`
	Status      string    `json:"status"`
	SourceError string    `json:"source_error"`
	Error       string    `json:"error"`
	Changed     int       `json:"changed"`
	Failed      int       `json:"failed"`
	// Deployed and Repaired count those of the changed steps that brought something new,
	// and those that repaired drift. A refresh is neither.
	Deployed int `json:"deployed"`
	Repaired int `json:"repaired"`
	// Commits is as in the report.
	Commits rollout.Captions `json:"commits,omitempty"`
	// RolledBack is the revision that the run tried and undid, if any.
	RolledBack     string `json:"rolled_back,omitempty"`
	RollbackReason string `json:"rollback_reason,omitempty"`
	// Steps holds those that failed or changed, and RolledBackSteps those that did under RolledBack.
	Steps           []PastStep `json:"steps"`
	RolledBackSteps []PastStep `json:"rolled_back_steps,omitempty"`
	// Undone and NotUndone are as in the report of the rollback.
	Undone    []string `json:"undone,omitempty"`
	NotUndone []string `json:"not_undone,omitempty"`
}

// A PastStep is a step that failed or changed.
type PastStep struct {
	Address string `json:"address"`
	Result  string `json:"result"`
	Error   string `json:"error,omitempty"`
	Origin  string `json:"origin,omitempty"`
	// Action and Changes are what it did or tried.
	Action  string       `json:"action,omitempty"`
	Changes []PastChange `json:"changes,omitempty"`
	// Drift is as in the report.
	Drift bool `json:"drift,omitempty"`
	// Output is the end of what it printed when it failed.
	Output string `json:"output,omitempty"`
}

// A PastChange is one difference that a step found.
type PastChange struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// like ignores the wording of errors, which may hold a port or a time.
func (r PastRun) like(other PastRun) bool {
	return r.Revision == other.Revision && r.Status == other.Status && r.Changed == other.Changed && r.Failed == other.Failed &&
		r.RolledBack == other.RolledBack && (r.SourceError == "") == (other.SourceError == "") && (r.Error == "") == (other.Error == "") &&
		slices.EqualFunc(r.Steps, other.Steps, func(a, b PastStep) bool { return a.Address == b.Address && a.Result == b.Result && a.Drift == b.Drift })
}

// History returns the past runs, newest first. It needs no lock.
func (d Dir) History() ([]PastRun, error) {
	runs := []PastRun{}
	err := d.readDisposable(historyFile, &runs)
	return runs, err
}

// AddHistory records a run. If the run just before it was recorded too, and did
// the same, they share an entry: one failure that lasts pushes no other out.
func (d Dir) AddHistory(run PastRun, follows bool) error {
	runs, err := d.History()
	if err != nil {
		runs = nil // a damaged history starts again
	}
	run.Runs, run.LastStarted = 1, run.Started
	if follows && len(runs) > 0 && run.like(runs[0]) {
		for i, earlier := range runs[0].Steps {
			// A step that is backing off has printed nothing new.
			run.Steps[i].Output = cmp.Or(run.Steps[i].Output, earlier.Output)
		}
		run.Started, run.Runs, runs = runs[0].Started, runs[0].Runs+1, runs[1:]
	}
	return d.saveHistory(append([]PastRun{run}, runs[:min(len(runs), maxHistory-1)]...))
}

// DropLastRun takes back the run that AddHistory has recorded last.
func (d Dir) DropLastRun() error {
	runs, err := d.History()
	if err != nil || len(runs) == 0 {
		return err
	}
	if runs[0].Runs--; runs[0].Runs == 0 {
		runs = runs[1:]
	}
	return d.saveHistory(runs)
}

// saveHistory leaves out the steps of the oldest runs if there is no room for them.
func (d Dir) saveHistory(runs []PastRun) error {
	data, err := json.Marshal(runs)
	for oldest, excess := len(runs)-1, len(data)-maxHistoryBytes; excess > 0 && oldest > 0; oldest-- {
		steps, _ := json.Marshal(slices.Concat(runs[oldest].Steps, runs[oldest].RolledBackSteps))
		runs[oldest].Steps, runs[oldest].RolledBackSteps, excess = []PastStep{}, nil, excess-len(steps)
	}
	if len(data) > maxHistoryBytes {
		data, err = json.Marshal(runs)
	}
	if err != nil {
		return err
	}
	return d.write(historyFile, data)
}

// A Tally sums up all runs, across restarts.
type Tally struct {
	// Runs counts them by status, and Changes the steps that they changed.
	Runs    map[string]int `json:"runs"`
	Changes int            `json:"changes"`
	// LastSuccess began the last run in which nothing failed.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// ReportOnly says that the last run only planned, and InHistory that it has an entry.
	ReportOnly bool `json:"report_only"`
	InHistory  bool `json:"in_history"`
}

// Tally needs no lock. With an error, it is one to start afresh from.
func (d Dir) Tally() (Tally, error) {
	var tally Tally
	err := d.readDisposable(tallyFile, &tally)
	if err != nil || tally.Runs == nil {
		tally = Tally{Runs: map[string]int{}}
	}
	return tally, err
}

// SaveTally is for the holder of the lock.
func (d Dir) SaveTally(tally Tally) error { return d.saveDisposable(tallyFile, tally) }
