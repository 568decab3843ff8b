package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
)

// A Disruption says which leases a host has, and what its disruptive changes wait for.
type Disruption = disruption.Status

// ReleaseHost frees a host's leases, and returns the groups that they were of.
func (a *Agent) ReleaseHost(ctx context.Context, query FleetQuery, host string) ([]string, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return fleet.Release(ctx, env, query, host)
}
