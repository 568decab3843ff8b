package node

import (
	"cmp"
	"context"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// Note returns the node's location, which pruning needs once the node is no longer declared.
func (n *Node) Note(host *step.Host) string { return encodeLocation(host, n.substrate(), n.Address) }

// A removal destroys a node that is no longer declared.
type removal struct{ address, note string }

func pruneNode(orphan step.Orphan) step.Step { return removal{orphan.Thing.Name, orphan.Note} }

func (r removal) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	substrate, _, err := decodeLocation(host, r.note)
	if err != nil {
		return step.Change{}, err
	}
	p, err := r.find(ctx, host, substrate)
	if err != nil {
		return step.Change{}, err
	}
	if p.mayReturn() {
		return p.planStopping(), nil
	}
	diff := step.Diff{Field: "record", From: "present", To: "absent"}
	if p.have != nil {
		diff = step.Diff{Field: "state", From: p.have.State, To: "absent"}
	} else if !hasFiles(host, r.address) && !hasFiles(host, ownImageOf(r.address)) {
		return step.Change{}, nil // the record is made first and removed last
	}
	return step.Change{Action: step.Remove, Diffs: []step.Diff{diff}, Apply: func(ctx context.Context) (err error) {
		if p.record.Replacement != nil { // recovery leaves either the old node or the new one
			if err = recoverReplacement(ctx, host, r.address, p.record); err == nil {
				p, err = r.find(ctx, host, substrate)
			}
		}
		if err == nil {
			err = p.destroy(ctx)
		}
		if err == nil {
			err = sweep(ctx, host, p.substrate) // a node that was deleted by hand leaves its files
		}
		if err == nil {
			err = removeImages(ctx, host, ownImageOf(r.address))
		}
		if err != nil {
			return err
		}
		for _, policy := range policiesOf(host, r.address) { // left if the firewall's own step never ran
			if err := archivePolicy(host, policy.Address, nil); err != nil {
				return err
			}
		}
		return os.RemoveAll(resourceDir(host, r.address))
	}}, nil
}

// mayReturn reports whether the node is a virtual machine in use that a rollback, or the retry after
// one, may want back. A new one would start on an empty disk. A router holds no data.
func (p *placement) mayReturn() bool {
	if !p.host.Fallback && !p.host.Undoable || p.host.Confirmed || p.have == nil || !isVirtual(p.substrate) {
		return false
	}
	last, _ := p.record.Applied.load(p.host)
	whole := p.record.Replacement == nil && p.record.Provisioning == ""
	return whole && !p.record.MadeIn.Equal(p.host.Started) && !last.Wiring.Forwards
}

// planStopping stands in for a removal, and leaves the machine its disk and its definition.
func (p *placement) planStopping() step.Change {
	until := "the revision's probation is over"
	if p.host.Fallback {
		until = "a revision that was rolled back is tried again or replaced"
	}
	change := step.Change{Held: "the virtual machine is only stopped until " + until + `; to remove it now, use "run --once --prune", or "destroy"`}
	if p.have.Running {
		change.Action, change.Diffs = step.Update, []step.Diff{{Field: "state", From: p.have.State, To: "stopped"}}
		change.Apply = p.stop
	}
	return change
}

func (r removal) find(ctx context.Context, host *step.Host, substrate driver.Substrate) (*placement, error) {
	p, err := find(ctx, host, r.address, substrate)
	if err != nil || p.have != nil {
		return p, err
	}
	old, err := p.onPreviousSubstrate(ctx) // its move to this substrate may never have succeeded
	return cmp.Or(old, p), err
}

// destroy removes the node, and then its links and published ports. A container that is only
// pruned is retired, since its removal from the config may be a mistake.
func (p *placement) destroy(ctx context.Context) error {
	d, err := p.driver()
	switch {
	case err != nil || p.have == nil:
	case isVirtual(p.substrate) || p.host.Destroying:
		err = d.Destroy(ctx, p.have)
	default:
		err = p.retireContainer(ctx, p.have.ID)
	}
	if err == nil {
		err = p.retireStandby(ctx) // a standby may remain from a lost state
	}
	if err == nil && isVirtual(p.substrate) {
		err = recordRemoval(p.host, p.substrate.Type)
	}
	if err != nil {
		return err
	}
	if p.host.Destroying {
		removeRetired(ctx, p.host, func(c retiredContainer) bool { return c.Address == p.address })
	}
	return p.unwire(ctx)
}

func (p *placement) unwire(ctx context.Context) error {
	p.host.InvalidateCache()
	if last, known := p.record.Applied.load(p.host); known && len(last.Wiring.Links) == 0 {
		return nil
	}
	plan, err := wire.CheckRemoved(p.host, p.address)
	if err != nil {
		return err
	}
	return plan.Apply(ctx)
}
