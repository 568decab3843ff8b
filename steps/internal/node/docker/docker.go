// Package docker runs nodes as containers, and fetches their images, over the
// Docker API. Containers get no network from Docker: the host wires them.
package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// The labels of a container that an agent created.
const (
	ownerLabel       = "hpt-agent.owner"
	addressLabel     = "hpt-agent.address"
	fingerprintLabel = "hpt-agent.stamp"
	imageLabel       = "hpt-agent.image"
	gateLabel        = "hpt-agent.gated"
)

// readTimeout keeps a hung engine from taking each step's whole timeout.
const readTimeout = time.Minute

// A Driver is one Docker engine.
type Driver struct {
	driver.Options
	api *client.Client
	// confidential is set if the connection to the engine is local or encrypted.
	confidential bool

	// ours maps addresses to IDs, and is nil until the engine has been asked.
	ours      map[string]string
	inspected map[string]*container.InspectResponse
}

// Open returns a driver that has not connected yet.
func Open(options driver.Options) (*Driver, error) {
	d := &Driver{Options: options, inspected: map[string]*container.InspectResponse{}}
	if err := d.newClient(); err != nil {
		return nil, fmt.Errorf("cannot use Docker: %w", err)
	}
	return d, nil
}

// Close drops the connection and all that was read through it.
func (d *Driver) Close() error {
	d.invalidateCache()
	return d.api.Close()
}

func (d *Driver) invalidateCache() {
	d.ours = nil
	clear(d.inspected)
}

// local reports whether the engine's processes and paths are this machine's.
func (d *Driver) local() bool { return strings.HasPrefix(d.api.DaemonHost(), "unix://") }

// apiError wraps an error of the API. A missing engine becomes step.ErrMissing, which a plan treats
// as something that an earlier step may install.
func (d *Driver) apiError(what string, err error) error {
	if client.IsErrConnectionFailed(err) {
		return fmt.Errorf("cannot %s: %w", what, driver.Unavailable(fmt.Errorf("%w; install and start Docker, or correct the substrate's host", err)))
	}
	return fmt.Errorf("cannot %s: %w", what, err)
}

func (d *Driver) warn(warnings []string) {
	for _, warning := range warnings {
		d.Host.Warn("Docker says: " + warning)
	}
}

// Inspect lists all of the owner's containers the first time that it is asked.
func (d *Driver) Inspect(ctx context.Context, address string) (*driver.Node, error) {
	if d.ours == nil {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		list, err := d.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", ownerLabel+"="+d.Owner)})
		if err != nil {
			return nil, d.apiError("list containers", err)
		}
		d.ours = map[string]string{}
		for _, item := range list.Items {
			if isNode(item.Labels, item.ImageID) && slices.ContainsFunc(item.Names, isCurrent) {
				d.ours[item.Labels[addressLabel]] = item.ID
			}
		}
	}
	if d.ours[address] == "" {
		return nil, nil
	}
	return d.Find(ctx, d.ours[address])
}

// Find takes a name, an ID, or at least the 12 digits of one that docker ps shows.
func (d *Driver) Find(ctx context.Context, externalID string) (*driver.Node, error) {
	have, err := d.inspect(ctx, externalID)
	if errdefs.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	node := &driver.Node{
		ID: have.ID, Name: strings.TrimPrefix(have.Name, "/"), Image: have.Image,
		Running: have.State.Status == container.StateRunning, State: string(have.State.Status),
	}
	if node.Name != strings.TrimPrefix(externalID, "/") && len(externalID) < 12 {
		return nil, nil // the engine would take "db" for the start of an ID
	}
	if labels := have.Config.Labels; isNode(labels, have.Image) {
		node.Owner, node.Address, node.Fingerprint = labels[ownerLabel], labels[addressLabel], labels[fingerprintLabel]
	}
	describeMounts(node, have)
	if have.State.Health != nil {
		node.Health = string(have.State.Health.Status)
	}
	if have.State.Status == container.StateExited {
		node.State += " (" + strconv.Itoa(have.State.ExitCode) + ")"
	}
	if mode := have.HostConfig.NetworkMode; node.Running && d.local() && !mode.IsHost() && !mode.IsContainer() {
		node.Netns = procPath(have, "ns/net")
	}
	if have.NetworkSettings != nil {
		for _, name := range slices.Sorted(maps.Keys(have.NetworkSettings.Networks)) {
			if endpoint := have.NetworkSettings.Networks[name]; endpoint != nil && endpoint.IPAddress.IsValid() {
				node.IPs = append(node.IPs, endpoint.IPAddress.String())
			}
		}
	}
	return node, nil
}

// isNode tells an agent's container from one that has only inherited its labels,
// through an image that "docker commit" made.
func isNode(labels map[string]string, imageID string) bool { return labels[imageLabel] == imageID }

func (d *Driver) inspect(ctx context.Context, id string) (*container.InspectResponse, error) {
	if have := d.inspected[id]; have != nil {
		return have, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err := d.api.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return nil, d.apiError("inspect container "+id, err)
	}
	have := &result.Container
	if have.State == nil || have.Config == nil || have.HostConfig == nil {
		return nil, fmt.Errorf("cannot inspect container %s: the engine's answer is incomplete", id)
	}
	d.inspected[id], d.inspected[have.ID] = have, have
	return have, nil
}

func procPath(have *container.InspectResponse, name string) string {
	return "/proc/" + strconv.Itoa(have.State.Pid) + "/" + name
}
