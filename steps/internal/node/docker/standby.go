package docker

import (
	"context"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// Labels cannot change, so a container's name says that it is no longer the node.
const (
	standbySuffix = ".standby"
	retiredInfix  = ".retired-"
)

func isCurrent(name string) bool {
	return !strings.HasSuffix(name, standbySuffix) && !strings.Contains(name, retiredInfix)
}

// MoveToStandby only stops an imported container, which keeps its own name.
func (d *Driver) MoveToStandby(ctx context.Context, node *driver.Node, address string) error {
	if err := d.Stop(ctx, node); err != nil || node.Owner != d.Owner {
		return err
	}
	return d.rename(ctx, node, driver.Name(d.Owner, address)+standbySuffix)
}

// RestoreStandby implements driver.Driver.
func (d *Driver) RestoreStandby(ctx context.Context, address string) error {
	standby, err := d.standby(ctx, address)
	if standby == nil {
		return err
	}
	return d.Reinstate(ctx, standby)
}

// RetireStandby implements driver.Driver.
func (d *Driver) RetireStandby(ctx context.Context, address string) error {
	standby, err := d.standby(ctx, address)
	if standby == nil {
		return err
	}
	return d.Retire(ctx, standby)
}

func (d *Driver) standby(ctx context.Context, address string) (*driver.Node, error) {
	node, err := d.Find(ctx, driver.Name(d.Owner, address)+standbySuffix)
	if node == nil || node.Owner != d.Owner {
		return nil, err
	}
	return node, nil
}

// Retire stops a container for good, but leaves it there for Reinstate or Destroy.
func (d *Driver) Retire(ctx context.Context, node *driver.Node) error {
	have, err := d.inspect(ctx, node.ID)
	if err == nil {
		err = d.Stop(ctx, node)
	}
	switch {
	case err != nil:
		return err
	case node.Owner == d.Owner:
		return d.rename(ctx, node, driver.Name(d.Owner, node.Address)+retiredInfix+node.ID[:12])
	case have.HostConfig.RestartPolicy.IsAlways(): // the engine's next start would run it beside its replacement
		policy := container.RestartPolicy{Name: container.RestartPolicyUnlessStopped}
		if _, err := d.api.ContainerUpdate(ctx, node.ID, client.ContainerUpdateOptions{RestartPolicy: &policy}); err != nil {
			return d.apiError("change the container's restart policy", err)
		}
	}
	return nil
}

// Reinstate makes a retired container the node again, and leaves it stopped. The engine
// refuses while another container has the node's name.
func (d *Driver) Reinstate(ctx context.Context, node *driver.Node) error {
	if node.Owner != d.Owner {
		return nil
	}
	return d.rename(ctx, node, driver.Name(d.Owner, node.Address))
}

// IsRetired reports whether a container is still as Retire left it.
func (d *Driver) IsRetired(node *driver.Node) bool {
	return !node.Running && (node.Owner != d.Owner || strings.Contains(node.Name, retiredInfix))
}

// Discard also deletes the volumes that the engine made for this container. Those that it
// inherited are mounted by name, and so stay. Its output is in the error that it failed with.
func (d *Driver) Discard(ctx context.Context, node *driver.Node) (string, error) {
	if err := d.Stop(ctx, node); err != nil { // it may be writing to an inherited volume
		return "", err
	}
	return "", d.remove(ctx, node.ID, true)
}

func (d *Driver) rename(ctx context.Context, node *driver.Node, name string) error {
	if node.Name == name {
		return nil
	}
	defer d.invalidateCache()
	if _, err := d.api.ContainerRename(ctx, node.ID, client.ContainerRenameOptions{NewName: name}); err != nil {
		return d.apiError("rename the container", err)
	}
	return nil
}
