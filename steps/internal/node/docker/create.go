package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	conflictDelay = 200 * time.Millisecond
	conflictTries = 150
)

// Preflight refuses a node that has nothing to run, cannot be linked, or whose name is taken.
func (d *Driver) Preflight(ctx context.Context, spec driver.Spec) error {
	if len(spec.Wiring.Links) > 0 && !d.local() {
		return errors.New("cannot link a container of a remote Docker engine; use a unix:// host, or leave out the links")
	}
	if _, _, err := d.program(ctx, spec); err != nil {
		return err
	}
	_, err := d.containerNamed(ctx, spec)
	return err
}

// program resolves entrypoint and command independently. The engine would drop the image's command
// when the entrypoint is set, and treat an empty list as "inherit".
func (d *Driver) program(ctx context.Context, spec driver.Spec) (entrypoint, command []string, err error) {
	if spec.Docker.Idle {
		return []string{"sleep", "2147483647"}, nil, nil
	}
	image, err := d.api.ImageInspect(ctx, spec.Image.ID)
	if err != nil {
		return nil, nil, d.apiError("inspect the image", err)
	}
	entrypoint, command = spec.Docker.Entrypoint, spec.Docker.Command
	if entrypoint == nil && image.Config != nil {
		entrypoint = image.Config.Entrypoint
	}
	if command == nil && image.Config != nil {
		command = image.Config.Cmd
	}
	if len(entrypoint)+len(command) == 0 {
		return nil, nil, errors.New(`the container has nothing to run; set entrypoint or command in its provider "docker" block`)
	}
	if len(entrypoint) == 0 {
		entrypoint = []string{""} // the API's way to say none
	}
	return entrypoint, command, nil
}

// containerNamed returns our container that has the spec's name, if there is one.
func (d *Driver) containerNamed(ctx context.Context, spec driver.Spec) (*driver.Node, error) {
	holder, err := d.Find(ctx, spec.Name)
	if holder != nil && (holder.Owner != d.Owner || holder.Address != spec.Address) {
		return nil, fmt.Errorf("cannot create container %s: one of that name exists, and this agent did not create it; rename or remove it, or import it", spec.Name)
	}
	return holder, err
}

// Create makes the container.
func (d *Driver) Create(ctx context.Context, spec driver.Spec) (*driver.Node, error) {
	request, err := d.request(ctx, spec)
	if err != nil {
		return nil, err
	}
	for try := 0; ; try++ {
		d.invalidateCache()
		created, err := d.api.ContainerCreate(ctx, request)
		if err == nil {
			d.warn(created.Warnings)
			return d.existing(ctx, created.ID)
		}
		if !errdefs.IsConflict(err) || try == conflictTries {
			return nil, d.apiError("create the container", err)
		}
		// The engine finishes the request of an agent that was killed, and reserves
		// the name before the container can be seen.
		holder, err := d.containerNamed(ctx, spec)
		switch {
		case err != nil:
		case holder != nil:
			err = d.Destroy(ctx, holder)
		default:
			err = driver.Pause(ctx, conflictDelay)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (d *Driver) request(ctx context.Context, spec driver.Spec) (client.ContainerCreateOptions, error) {
	entrypoint, command, err := d.program(ctx, spec)
	if err != nil {
		return client.ContainerCreateOptions{}, err
	}
	request := client.ContainerCreateOptions{
		Name: spec.Name,
		Config: &container.Config{
			Image: spec.Image.ID, Hostname: spec.Hostname, Env: environment(spec.Env),
			Entrypoint: entrypoint, Cmd: command,
			User: spec.Docker.User, Healthcheck: healthConfig(spec.Docker.Health), StopTimeout: seconds(spec.Docker.StopGrace),
			OpenStdin: true, // so that an image whose program is a shell stays up
			Labels: map[string]string{
				ownerLabel: d.Owner, addressLabel: spec.Address, fingerprintLabel: spec.Fingerprint, imageLabel: spec.Image.ID,
				gateLabel: "", // whatever the image says
			},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: "none", Binds: spec.Docker.Binds, Privileged: spec.Docker.Privileged,
			PidMode: container.PidMode(spec.Docker.PIDMode), CgroupnsMode: container.CgroupnsMode(spec.Docker.CgroupnsMode),
			Resources: limits(spec), Mounts: d.inheritedVolumes(spec.Docker), Tmpfs: tmpfsOptions(spec.Docker.Tmpfs),
			CapAdd: spec.Docker.CapAdd, CapDrop: spec.Docker.CapDrop, ReadonlyRootfs: spec.Docker.ReadOnly, ShmSize: spec.Docker.ShmSize,
		},
	}
	maps.Copy(request.Config.Labels, spec.Docker.Labels)
	return request, d.addGate(ctx, spec, request)
}

func environment(variables map[string]string) []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		pairs = append(pairs, name+"="+variables[name])
	}
	return pairs
}

// existing is Find for a container that must be there.
func (d *Driver) existing(ctx context.Context, id string) (*driver.Node, error) {
	d.invalidateCache()
	node, err := d.Find(ctx, id)
	if node == nil && err == nil {
		err = fmt.Errorf("container %.12s was removed while the agent worked on it", id)
	}
	return node, err
}
