package report

import (
	"errors"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

const statusFormat = 1

// A Status is how the host stands. It holds no secret.
type Status struct {
	Format   int    `json:"format"`
	StateDir string `json:"state_dir"`
	// Source and Revision are those enforced. In report mode none is.
	Source   string `json:"source"`
	Revision string `json:"revision"`
	// ReportOnly says that the last run only planned.
	ReportOnly bool `json:"report_only"`
	// Running says that a run, an apply or a plan is in progress.
	Running bool `json:"running"`
	// LastRun is nil before the first run. It leaves out the steps that were ok.
	LastRun *Report `json:"last_run"`
	// LastSuccess began the last run in which nothing failed.
	LastSuccess time.Time     `json:"last_success,omitzero"`
	Pauses      []state.Pause `json:"pauses"`
	// Pin is nil unless one is in force. Until the next run, Revision may be another.
	Pin    *rollout.Pin `json:"pin"`
	Daemon state.Daemon `json:"daemon"`
	// ConfigError says why the agent config on disk cannot be used.
	ConfigError string `json:"config_error"`
	// Exposed says how the agent config leaves the host open, each with its remedy.
	Exposed []string `json:"exposed,omitempty"`

	tally state.Tally
	// quietSteps counts those that the stored report has left out of LastRun.
	quietSteps int
}

// HostStatus waits for no run, and works even if the agent config is broken. With
// an error, it still returns all that could be read.
func HostStatus(options runenv.Options) (*Status, error) {
	dir, err := options.HostState()
	if err != nil {
		return nil, err
	}
	status, err := ReadStatus(dir, nil)
	status.Running = dir.Running()
	if loaded, err := settings.Load(options.ConfigFile); err != nil {
		status.ConfigError = err.Error()
	} else {
		status.Exposed = loaded.Exposures()
	}
	if last := status.LastRun; last != nil {
		last.Steps = withoutQuietSteps(last.Steps)
	}
	return status, err
}

// ReadStatus reads the last run too, unless the caller has it.
func ReadStatus(dir state.Dir, last *Report) (*Status, error) {
	s := &Status{Format: statusFormat, StateDir: string(dir), LastRun: last}
	var lastErr, tallyErr, daemonErr error
	if last == nil {
		s.LastRun = unfinished(dir)
	}
	if s.LastRun == nil {
		lastErr = s.readLastRun(dir)
	}
	s.tally, tallyErr = dir.Tally()
	s.ReportOnly, s.LastSuccess = s.tally.ReportOnly, s.tally.LastSuccess
	s.Daemon, daemonErr = dir.Daemon()
	s.ConfigError = s.Daemon.ConfigError
	pauses, pauseErr := dir.Pauses(time.Now())
	s.Pauses = append([]state.Pause{}, pauses...)
	pin, pinErr := dir.ReadPin(time.Now())
	if pin != nil {
		s.Pin = &pin.Pin
	}

	revisions, enforcedErr := dir.Revisions()
	records := revisions.Enforced
	// The configured source counts, even if another was tried by hand since.
	if i := slices.IndexFunc(records, func(r state.Enforced) bool { return r.Owner == state.Configured }); len(records) > 0 {
		s.Source, s.Revision = records[max(i, 0)].Source, records[max(i, 0)].Revision
	}
	return s, errors.Join(lastErr, tallyErr, daemonErr, pauseErr, pinErr, enforcedErr)
}

// History returns the runs that changed something or failed, newest first. It
// waits for no run.
func History(options runenv.Options) ([]state.PastRun, error) {
	dir, err := options.HostState()
	if err != nil {
		return nil, err
	}
	return dir.History()
}
