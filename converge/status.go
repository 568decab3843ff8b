package converge

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/pause"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

type (
	// A Status is how the host stands.
	Status = report.Status
	// A PastRun is a run that changed something or failed, or a series of like ones.
	PastRun = state.PastRun
	// A PastStep is a step of such a run that changed or failed.
	PastStep = state.PastStep
	// A Pause stops the whole host, or holds one step.
	Pause = state.Pause
)

// Status waits for no run. With an error, it still returns all that could be read.
func (a *Agent) Status() (*Status, error) { return report.HostStatus(a.options()) }

// History returns the runs that changed something or failed, newest first.
func (a *Agent) History() ([]PastRun, error) { return report.History(a.options()) }

// Outputs returns the values of the output blocks. A secret is a placeholder.
func (a *Agent) Outputs() (map[string]json.RawMessage, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return report.Outputs(env)
}

// Pause stops the runs of this host or, given addresses, holds those steps. A
// length of 0 lasts until Resume.
func (a *Agent) Pause(ctx context.Context, length time.Duration, reason string, addresses ...string) ([]Pause, error) {
	return pause.Pause(ctx, a.options(), length, reason, addresses)
}

// Resume ends every pause or, given addresses, the holds on those steps.
func (a *Agent) Resume(addresses ...string) ([]Pause, error) {
	return pause.Resume(a.options(), addresses)
}
