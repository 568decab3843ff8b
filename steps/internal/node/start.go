package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// createAndStart creates, starts and connects the node.
func (j *job) createAndStart(ctx context.Context, spec driver.Spec) error {
	d, err := j.driver()
	if err == nil && j.retired != nil {
		j.have, err = j.retired.reinstate(ctx, j.host)
	} else if err == nil {
		j.have, err = d.Create(ctx, spec)
	}
	if err == nil {
		err = j.node.copyBinds(ctx, j.host)
	}
	if err != nil {
		return err
	}
	return j.start(ctx)
}

// preflight runs every check and download that can fail while the old node is still up.
func (j *job) preflight(ctx context.Context) (driver.Spec, error) {
	if j.retired != nil { // it exists already, and keeps what it ignores
		if last, known := j.retired.Record.Applied.load(j.host); known {
			j.node.keepIgnored(&j.want, last)
		}
		return j.spec(), nil
	}
	j.want = j.node.settings(ctx, j.host) // ignore_changes does not apply to a new node
	if err := j.followNetworks(); err != nil {
		return driver.Spec{}, err
	}
	if err := j.images.fetch(ctx, j.host); err != nil {
		return driver.Spec{}, err
	}
	if _, err := j.node.outdatedBinds(ctx, j.host); err != nil {
		return driver.Spec{}, err
	}
	if err := j.node.findUploads(ctx, j.host); err != nil {
		return driver.Spec{}, err
	}
	spec := j.spec()
	// An imported node may be the one that listens on these ports, so skip the check for it.
	if !j.imported() {
		if err := wire.CheckFree(spec.Wiring.Ports); err != nil {
			return driver.Spec{}, fmt.Errorf("cannot publish the node's ports: %w", err)
		}
	}
	spec.Imported, spec.Fingerprint = false, j.node.fingerprint(j.host, j.images).String()
	d, err := j.driver()
	if err != nil {
		return driver.Spec{}, err
	}
	return spec, d.Preflight(ctx, spec)
}

// repair brings an existing node to its declared state, in place.
func (j *job) repair(ctx context.Context, restart bool) error {
	if !j.imported() {
		if err := j.node.copyBinds(ctx, j.host); err != nil {
			return err
		}
	}
	if j.needsStart() {
		if _, err := j.stopConflicting(ctx, j.have.Volumes, false); err != nil {
			return err
		}
	}
	if restart {
		d, err := j.driver()
		if err == nil {
			err = d.Stop(ctx, j.have)
		}
		if err != nil {
			return err
		}
		j.have.Running = false
	}
	if j.have.Running || restart || j.needsStart() {
		if err := j.start(ctx); err != nil {
			return err
		}
	}
	return j.finish(ctx)
}

// finish saves the settings that the running node now has, runs pending provisioners, and
// waits until the node is healthy.
func (j *job) finish(ctx context.Context) error {
	if err := j.node.firewall.ArchivePolicy(j.host); err != nil { // its own step is skipped if a provisioner fails
		return err
	}
	j.noteApplied()
	err := j.record.save(j.host, j.address)
	if err == nil && j.record.Provisioning == provisioningPending {
		err = j.provision(ctx)
	}
	if err != nil {
		return err
	}
	return j.awaitHealthy(ctx)
}

func (j *job) noteApplied() {
	j.record.Substrate, j.record.Applied, j.record.Volumes = store(j.host, j.substrate), store(j.host, j.want), j.have.Volumes
	j.record.Commit = j.host.Commit
}

// hasHealthCheck ignores a health check that only the image has.
func (j *job) hasHealthCheck() bool {
	return valueOf(j.node.Provider.Docker).Healthcheck != nil && !j.imported()
}

func (j *job) awaitHealthy(ctx context.Context) error {
	if !j.hasHealthCheck() {
		return nil
	}
	engine, err := engineFor(j.host, j.substrate)
	if err != nil {
		return err
	}
	return engine.AwaitHealthy(ctx, j.have.ID)
}

// start starts and connects the node. A virtual machine needs its taps before it
// starts, and a container has no namespace for its links until it has.
func (j *job) start(ctx context.Context) error {
	virtual := isVirtual(j.substrate)
	if virtual {
		if err := j.connectLinks(ctx); err != nil {
			return err
		}
	}
	d, err := j.driver()
	if err == nil && !j.have.Running {
		j.have, err = d.Start(ctx, j.have, j.spec())
	}
	if err != nil {
		return err
	}
	if !virtual {
		if err := j.connectLinks(ctx); err != nil {
			return errors.Join(j.explainExit(ctx), err)
		}
	}
	if d, err = j.driver(); err != nil {
		return err
	}
	return d.Update(ctx, j.have, j.spec())
}

// explainExit returns the container's exit status and output if it has exited, and otherwise nil.
func (j *job) explainExit(ctx context.Context) error {
	j.host.InvalidateCache()
	now, err := find(ctx, j.host, j.address, j.substrate)
	if err != nil || now.have == nil || now.have.Running {
		return nil
	}
	d, err := j.driver()
	if err != nil {
		return err
	}
	return d.Update(ctx, now.have, j.spec())
}

// connectLinks installs the firewall and then the links, so that no packet passes unfiltered.
func (j *job) connectLinks(ctx context.Context) error {
	if j.imported() {
		return nil
	}
	j.host.InvalidateCache()
	plan, err := j.wire()
	if err != nil || plan.Empty() && j.have.Running && !j.outdated {
		return err
	}
	// Record the links before making them: a removal cleans up only if the record has one.
	if last, known := j.record.Applied.load(j.host); known && len(last.Wiring.Links) == 0 && !plan.Empty() {
		last.Wiring.Links = j.want.Wiring.Links
		j.record.Applied = store(j.host, last)
		if err := j.record.save(j.host, j.address); err != nil {
			return err
		}
	}
	if j.outdated {
		err = restoreFirewall(ctx, j.host, j.address, j.have.Netns, "")
	} else {
		err = j.node.firewall.Install(ctx, j.host, j.have.Netns)
	}
	if err != nil {
		return err
	}
	return plan.Apply(ctx)
}

// wire compares the host's side of the node's links, routes and ports.
func (j *job) wire() (wire.Plan, error) {
	spec := j.spec()
	if last, _ := j.record.Applied.load(j.host); len(spec.Wiring.Links)+len(last.Wiring.Links) == 0 {
		return wire.Plan{}, nil // such a node needs no rights over the host's network
	}
	if !isVirtual(j.substrate) {
		if j.have.Netns == "" {
			return wire.Plan{}, errors.New("cannot link the container: its network namespace is not on this host")
		}
		return wire.CheckNamespace(j.host, spec.Wiring, j.have.Netns)
	}
	d, err := j.driver()
	if err != nil {
		return wire.Plan{}, err
	}
	uid := -1
	if owner, ok := d.(driver.TapOwner); ok {
		uid = owner.TapUID(spec)
	}
	return wire.CheckTaps(j.host, spec.Wiring, uid)
}
