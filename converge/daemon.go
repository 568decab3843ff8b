package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/daemon"
)

// A Supervisor connects the daemon to whatever runs it.
type Supervisor = daemon.Supervisor

// Run is the daemon: it converges now and then on the schedule, until the supervisor
// stops it or ctx ends. It returns an error only if it cannot start.
func (a *Agent) Run(ctx context.Context, supervisor Supervisor) error {
	return daemon.Run(ctx, a.options(), supervisor)
}

// CheckDaemon returns why a daemon of this version should not take over.
func (a *Agent) CheckDaemon(ctx context.Context) error { return daemon.Check(ctx, a.options()) }
