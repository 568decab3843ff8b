package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

type (
	// A FleetQuery says which reports to read.
	FleetQuery = fleet.Query
	// A Fleet is what the hosts' reports add up to.
	Fleet = rollout.Fleet
	// A FleetHost is a host of one, as its last report has it.
	FleetHost = rollout.Member
	// A Deployment is how far a revision has come. Its State is "pending",
	// "deployed" or "failed".
	Deployment = rollout.Deployment
)

// Fleet sums up the reports in the bucket.
func (a *Agent) Fleet(ctx context.Context, query FleetQuery) (*Fleet, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return fleet.Survey(ctx, env, query)
}

// AwaitDeployment returns when a revision is on every host, or has failed on one.
func (a *Agent) AwaitDeployment(ctx context.Context, query FleetQuery, revision string, progress func(Deployment)) (Deployment, *Fleet, error) {
	env, err := a.open()
	if err != nil {
		return Deployment{}, nil, err
	}
	defer env.Close()
	return fleet.Await(ctx, env, query, revision, progress)
}

// WithdrawExport takes a host out of one export, even if the bucket has lost its value.
func (a *Agent) WithdrawExport(ctx context.Context, query FleetQuery, host, name string) error {
	env, err := a.open()
	if err != nil {
		return err
	}
	defer env.Close()
	return fleet.WithdrawExport(ctx, env, query, host, name)
}

// ForgetHost deletes a host's report, and withdraws its exports.
func (a *Agent) ForgetHost(ctx context.Context, query FleetQuery, host string) error {
	env, err := a.open()
	if err != nil {
		return err
	}
	defer env.Close()
	return fleet.Forget(ctx, env, query, host)
}
