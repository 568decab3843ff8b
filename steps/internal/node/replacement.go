package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A replacement is the creation of a node, in progress and still reversible. It is saved in the
// record before anything changes, so that the next run can recover after a kill. While it is set,
// the rest of the record describes the new node.
type replacement struct {
	// Previous is the record from before the replacement.
	Previous *record `json:"former"`
	// OldID is the ID of the node on standby, if there is one, and OldSubstrate its substrate.
	OldID        string                   `json:"old_id,omitempty"`
	OldSubstrate stored[driver.Substrate] `json:"old_on,omitzero"`
	// ReinstatedID is set if the new node is a retired container, which a failure must not delete.
	ReinstatedID string `json:"reinstated_id,omitempty"`
	// Firewall is the address of the new node's firewall.
	Firewall string `json:"firewall,omitempty"`
	// Outcome is empty until the new node has succeeded or failed.
	Outcome outcome `json:"verdict,omitempty"`
}

type outcome string

const (
	succeeded outcome = "passed"
	failed    outcome = "failed"
)

const (
	// restoreTimeout limits each of removing the new node and starting the old one. It is separate
	// from the step's timeout, which an unreachable guest uses up.
	restoreTimeout = 5 * time.Minute
	// probeTimeout limits the test of whether the old guest is reachable.
	probeTimeout = 30 * time.Second
)

// create makes the node, in the place of old unless that is nil. Any node that it would
// share data or an address with is stopped first, and started again if the new one fails.
func (j *job) create(ctx context.Context, old *placement) error {
	spec, err := j.preflight(ctx)
	if err == nil {
		spec.Docker.Volumes, err = j.volumesToInherit(ctx, old)
	}
	if err != nil {
		return step.Untouched(err)
	}
	stopped, err := j.stopConflicting(ctx, spec.Docker.Volumes, true)
	if err != nil {
		return err
	}
	if old != nil || len(stopped) > 0 || j.retired != nil || isVirtual(j.substrate) {
		return j.createReversibly(ctx, spec, old, stopped)
	}
	// A first container that fails stays, with its logs. Save the record first, so that a
	// kill cannot leave a node whose provisioners never run.
	j.record = j.newRecord(spec)
	if err := j.record.save(j.host, j.address); err != nil {
		return err
	}
	if err := j.createAndStart(ctx, spec); err != nil {
		return err
	}
	return j.finish(ctx)
}

func (j *job) newRecord(spec driver.Spec) *record {
	if j.retired != nil {
		return new(j.retired.Record)
	}
	fresh := &record{
		Substrate: store(j.host, j.substrate), Applied: store(j.host, j.want), Volumes: spec.Docker.Volumes,
		Commit: j.host.Commit, MadeIn: j.host.Started,
	}
	if len(j.node.Provisioners) > 0 {
		fresh.Provisioning = provisioningPending
	}
	return fresh
}

// createReversibly creates the node and waits for it to come up. Only then is old retired.
func (j *job) createReversibly(ctx context.Context, spec driver.Spec, old *placement, stopped []string) error {
	r, failure := &replacement{Previous: j.record}, j.nextBackoff(ctx)
	if j.node.firewall != nil && isVirtual(j.substrate) {
		r.Firewall = j.node.firewall.Address
	}
	if j.retired != nil {
		r.ReinstatedID = j.retired.ID
	}
	if old != nil {
		old = new(*old)                                // it may be the job's own placement, which is about to change
		if err := old.retireStandby(ctx); err != nil { // a lost state may have left one
			return step.Untouched(err)
		}
		r.OldID, r.OldSubstrate = old.have.ID, store(j.host, old.substrate)
		r.Previous.WasRunning = old.imported() && (old.have.Running || r.Previous.WasRunning)
		r.Previous.Reachable = r.Previous.Reachable || isVirtual(old.substrate) && j.node.previousJob(ctx, old).reachable(ctx)
	}
	j.record = j.newRecord(spec)
	j.record.Replacement = r
	if err := j.record.save(j.host, j.address); err != nil {
		return err
	}
	err := j.startNew(ctx, spec, old)
	if err == nil {
		return j.commit(ctx)
	}
	// An attempt costs a container seconds, so the daemon's own backoff is enough for it.
	// An interrupted run is not the guest's failure.
	if old != nil && (isVirtual(j.substrate) || isVirtual(old.substrate)) && !errors.Is(ctx.Err(), context.Canceled) {
		failure.At, failure.Reason = time.Now().UTC(), j.host.Secrets.Redact(err.Error())
		r.Previous.Backoff = failure
	}
	return j.abort(context.WithoutCancel(ctx), err, stopped)
}

// commit retires the old node, and provisions the new one.
func (j *job) commit(ctx context.Context) error {
	j.record.Replacement.Outcome = succeeded
	if err := j.record.save(j.host, j.address); err != nil {
		return err
	}
	disk, err := j.retireOld(ctx)
	if err != nil {
		return fmt.Errorf("the new node is up, but the old one could not be retired: %w", err)
	}
	if err = j.finish(ctx); err != nil && disk != "" {
		return fmt.Errorf("the old node is gone, and its disk is kept for 7 days in %s; the new one failed: %w", disk, err)
	}
	return err
}

// startNew moves the old node to standby and starts the new one. It then waits for a login if
// provisioners need one, or if the old guest was reachable and the new one has keys and a link.
func (j *job) startNew(ctx context.Context, spec driver.Spec, old *placement) error {
	t := j.record.Replacement
	if t.OldID != "" {
		if err := old.moveToStandby(ctx); err != nil {
			return err
		}
	}
	if err := j.createAndStart(ctx, spec); err != nil {
		return err
	}
	if !isVirtual(j.substrate) && j.record.Provisioning == "" { // else its health may depend on the provisioners
		return j.awaitHealthy(ctx)
	}
	hasKeys := isVirtual(j.substrate) && len(spec.Wiring.Links) > 0 && spec.Libvirt.NetworkInit != "preconfigured"
	if len(j.node.Provisioners) == 0 && (t.OldID == "" || !t.Previous.Reachable || !hasKeys) {
		return nil
	}
	guest, err := j.connect(ctx, j.spec(), j.want.Logins)
	if err != nil && len(j.node.Provisioners) == 0 {
		return fmt.Errorf("%w (it must answer because the old guest did; if it has no SSH server, destroy the node first)", err)
	} else if err != nil {
		return err
	}
	_ = guest.Close() // nothing was sent
	j.record.Reachable = true
	return nil
}

func (j *job) reachable(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, min(probeTimeout, timeLeft(ctx)/4))
	defer cancel()
	guest, err := j.connectOnce(ctx, j.spec(), j.want.Logins)
	if err == nil {
		_ = guest.Close() // nothing was sent
	}
	return err == nil
}

// abort removes the new node, restores the old one, and returns cause with the result added.
func (j *job) abort(ctx context.Context, cause error, stopped []string) error {
	t := j.record.Replacement
	t.Outcome = failed
	if err := j.record.save(j.host, j.address); err != nil { // deleting the new disk may make room
		j.host.Warn(err.Error())
	}
	limited, cancel := context.WithTimeout(ctx, restoreTimeout)
	defer cancel()
	console, err := j.restoreOld(limited)
	cause = driver.WithConsole(cause, console)
	if err != nil {
		return fmt.Errorf("the new node failed: %w; the next run goes on undoing it, which stopped at: %w", cause, err)
	}
	for _, address := range stopped {
		j.restartOrphan(ctx, address)
	}
	if t.OldID == "" {
		return step.Untouched(fmt.Errorf("the new node failed, and was removed: %w", cause))
	}
	if err := j.node.startPrevious(ctx, j.host); err != nil {
		return fmt.Errorf("the new node failed: %w; the old one is back on its own disk, but: %w", cause, err)
	}
	return step.Untouched(fmt.Errorf("the new node failed, so the old one is back on its own disk: %w", cause))
}

// planRecovery reports an interrupted replacement in a plan. In a real run, Prepare recovers it
// first.
func (n *Node) planRecovery(host *step.Host, t *replacement) step.Change {
	diff := step.Diff{Field: "creation", From: "cut short", To: "undone, and then as declared"}
	if t.OldID != "" {
		diff.Field = "replacement"
	}
	if t.Outcome == succeeded {
		diff.To = "finished"
	}
	return step.Change{Action: step.Update, Diffs: []step.Diff{diff}, Apply: func(ctx context.Context) error { return n.recoverInterrupted(ctx, host) }}
}

// recoverInterrupted finishes or undoes a replacement that an earlier run left.
func (n *Node) recoverInterrupted(ctx context.Context, host *step.Host) error {
	saved, err := loadRecord(host, n.Address)
	if err != nil || saved.Replacement == nil {
		return err
	}
	t := saved.Replacement
	if err := recoverReplacement(ctx, host, n.Address, saved); err != nil || t.Outcome == succeeded {
		return err
	}
	host.Warn("an earlier run was cut short as it made this node, and what it had begun is undone")
	if t.OldID == "" {
		return nil
	}
	if err := n.startPrevious(ctx, host); err != nil { // Check decides what to do with it
		host.Warn("cannot start the old node: " + err.Error())
	}
	return nil
}
