package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

// A Halt keeps every host that is behind a gate from taking a new revision.
type Halt = rollout.Halt

// Halt stops the fleet's rollout until Proceed.
func (a *Agent) Halt(ctx context.Context, query FleetQuery, reason string) (*Halt, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return fleet.Halt(ctx, env, query, reason)
}

// Proceed returns the halt that it has ended, or nil if there was none.
func (a *Agent) Proceed(ctx context.Context, query FleetQuery) (*Halt, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return fleet.Proceed(ctx, env, query)
}
