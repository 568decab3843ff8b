package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
)

// Destroyable returns the addresses that Destroy would remove, in its order.
func (a *Agent) Destroyable(ctx context.Context, addresses ...string) ([]string, error) {
	env, err := a.open()
	if err != nil {
		return nil, err
	}
	defer env.Close()
	return deploy.Destroyable(ctx, env, addresses)
}

// Destroy removes exactly the resources that Destroyable listed.
func (a *Agent) Destroy(ctx context.Context, listed []string) *Report {
	return deploy.Destroy(ctx, a.options(), listed)
}

// Import lets the resource at an address adopt a container or domain that exists.
func (a *Agent) Import(ctx context.Context, address, externalID string, files ...string) *Report {
	return deploy.Import(ctx, a.options(), address, externalID, files)
}
