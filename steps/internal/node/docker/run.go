package docker

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// minUptime is how long a program must stay up to count as started.
const minUptime = 250 * time.Millisecond

// Start runs the container. If it has a gate, its program waits for Update.
func (d *Driver) Start(ctx context.Context, node *driver.Node, _ driver.Spec) (*driver.Node, error) {
	d.invalidateCache()
	have, err := d.inspect(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	if gated(have) {
		if err := d.installGate(); err != nil {
			return nil, err
		}
	}
	if have.State.Paused {
		_, err = d.api.ContainerUnpause(ctx, node.ID, client.ContainerUnpauseOptions{})
	} else {
		_, err = d.api.ContainerStart(ctx, node.ID, client.ContainerStartOptions{})
	}
	if err != nil {
		return nil, d.apiError("start the container", err)
	}
	if node, err = d.existing(ctx, node.ID); err == nil && !node.Running {
		return nil, d.exitError(ctx, node.ID)
	}
	return node, err
}

// Compare covers the limits, the neighbours' names and the gate.
func (d *Driver) Compare(ctx context.Context, node *driver.Node, spec driver.Spec) ([]step.Diff, error) {
	have, err := d.inspect(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	diffs, _, err := d.planLimits(ctx, have, spec)
	if err != nil || spec.Imported {
		return diffs, err
	}
	if hosts, err := d.nextHosts(have, spec); err != nil {
		return nil, err
	} else if hosts != nil {
		diffs = append(diffs, step.Diff{Field: "aliases", From: "outdated", To: "current"})
	}
	if gated(have) && !gateIsOpen(have) {
		diffs = append(diffs, step.Diff{Field: "state", From: "waiting for its links", To: "running"})
	}
	return diffs, nil
}

// Update opens the gate last, when all else is in place.
func (d *Driver) Update(ctx context.Context, node *driver.Node, spec driver.Spec) error {
	d.invalidateCache()
	defer d.invalidateCache()
	have, err := d.inspect(ctx, node.ID)
	if err != nil {
		return err
	}
	if !have.State.Running {
		return d.exitError(ctx, node.ID)
	}
	if err := d.updateLimits(ctx, have, spec); err != nil {
		return err
	}
	if spec.Imported {
		return nil
	}
	if err := d.writeHosts(have, spec); err != nil {
		return err
	}
	if gated(have) && gateIsOpen(have) {
		return nil
	}
	if gated(have) {
		if err := openGate(procPath(have, "ns/net")); err != nil {
			return fmt.Errorf("cannot let the container's program start: %w", err)
		}
	}
	return d.confirmRunning(ctx, node.ID)
}

func (d *Driver) confirmRunning(ctx context.Context, id string) error {
	if err := driver.Pause(ctx, minUptime); err != nil {
		return err
	}
	node, err := d.existing(ctx, id)
	if err == nil && !node.Running {
		return d.exitError(ctx, id)
	}
	return err
}

// exitError returns the error for a container that has exited, with its last lines of output.
func (d *Driver) exitError(ctx context.Context, id string) error {
	d.invalidateCache()
	have, err := d.inspect(ctx, id)
	if err != nil {
		return err
	}
	var printed driver.Tail
	_ = d.copyLog(ctx, have, "20", &printed) // not every logging driver can be read back
	advice := "a node's program must keep running"
	if have.State.OOMKilled {
		advice = "it ran out of memory"
	}
	return fmt.Errorf("the container stopped as soon as it started: %w; %s", &driver.ExitError{Code: have.State.ExitCode, Printed: printed.String()}, advice)
}

// Log writes the last thousand lines.
func (d *Driver) Log(ctx context.Context, node *driver.Node, to io.Writer) error {
	have, err := d.inspect(ctx, node.ID)
	if err != nil {
		return err
	}
	return d.copyLog(ctx, have, "1000", to)
}

func (d *Driver) copyLog(ctx context.Context, have *container.InspectResponse, lines string, to io.Writer) error {
	logs, err := d.api.ContainerLogs(ctx, have.ID, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: lines})
	if err != nil {
		return d.apiError("read the container's log", err)
	}
	defer logs.Close()
	if have.Config.Tty { // an imported container may have one, which leaves a single stream
		_, err = io.Copy(to, logs)
	} else {
		_, err = stdcopy.StdCopy(to, to, logs)
	}
	return err
}

// Stop sends the image's stop signal, and KILL after the node's grace period.
func (d *Driver) Stop(ctx context.Context, node *driver.Node) error {
	defer d.invalidateCache()
	if _, err := d.api.ContainerStop(ctx, node.ID, client.ContainerStopOptions{Timeout: seconds(node.StopGrace)}); err != nil && !errdefs.IsNotFound(err) {
		return d.apiError("stop the container", err)
	}
	return nil
}

// seconds rounds up, and returns nil for zero, which leaves the choice to the engine.
func seconds(grace time.Duration) *int {
	if grace == 0 {
		return nil
	}
	return new(int((grace + time.Second - 1) / time.Second))
}

// Destroy removes the container, and none of its volumes.
func (d *Driver) Destroy(ctx context.Context, node *driver.Node) error {
	if node.State != string(container.StateRemoving) && node.State != string(container.StateDead) {
		if err := d.Stop(ctx, node); err != nil {
			return err
		}
	}
	return d.remove(ctx, node.ID, false)
}

func (d *Driver) remove(ctx context.Context, id string, ownVolumes bool) error {
	defer d.invalidateCache()
	for try := 0; ; try++ {
		_, err := d.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: ownVolumes})
		if err == nil || errdefs.IsNotFound(err) {
			return nil
		}
		// A conflict is a removal that is under way.
		if !errdefs.IsConflict(err) || try == conflictTries {
			return d.apiError("remove the container", err)
		}
		if err := driver.Pause(ctx, conflictDelay); err != nil {
			return err
		}
	}
}
