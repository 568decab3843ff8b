package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps"
)

// Nodes lists the containers and virtual machines that the agent has made or imported.
func (a *Agent) Nodes(ctx context.Context) (nodes []steps.NodeStatus, err error) {
	err = a.withHost(ctx, func(host *step.Host) error {
		nodes = steps.ListNodes(ctx, host)
		return nil
	})
	return nodes, err
}

// WithNode calls use with the node that has an address or name.
func (a *Agent) WithNode(ctx context.Context, name string, use func(*steps.Node) error) error {
	return a.withHost(ctx, func(host *step.Host) error {
		node, err := steps.OpenNode(ctx, host, name)
		if err != nil {
			return err
		}
		return use(node)
	})
}

// withHost holds no lock, so that it works during a run, and no run waits for it.
func (a *Agent) withHost(ctx context.Context, use func(*step.Host) error) error {
	env, err := a.open()
	if err != nil {
		return err
	}
	defer env.Close()
	host := env.HostOutsideRun(ctx)
	if steps.NodesNeedKey(host) {
		if host.Key, err = a.readKey(ctx); err != nil {
			return err
		}
	}
	defer host.InvalidateCache()
	return use(host)
}

// readKey waits for a run to end, and releases the lock again at once.
func (a *Agent) readKey(ctx context.Context) (secret.Key, error) {
	var key secret.Key
	env, err := a.open()
	if err != nil {
		return key, err
	}
	defer env.Close()
	store, err := env.OpenDryRun(ctx)
	if err == nil {
		key = store.Key()
	}
	return key, err
}
