package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// recoverReplacement finishes or undoes the replacement in a record, wherever a kill interrupted
// it. It needs no declaration, and starts no node.
func recoverReplacement(ctx context.Context, host *step.Host, address string, saved *record) (err error) {
	if saved.Replacement == nil {
		return nil
	}
	p := &placement{host: host, address: address, record: saved}
	if p.substrate, err = p.substrateIn(saved.Substrate); err != nil {
		return err
	}
	if saved.Replacement.Outcome == succeeded {
		_, err = p.retireOld(ctx)
	} else {
		_, err = p.restoreOld(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot end what an earlier run began: %w", err)
	}
	return nil
}

// requireNoReplacement fails during a replacement, when it is not yet known which node will stay.
func (p *placement) requireNoReplacement() error {
	if p.record.Replacement != nil {
		return fmt.Errorf("a run was cut short as it made %s; let another run end that first", p.address)
	}
	return nil
}

func (p *placement) substrateIn(place stored[driver.Substrate]) (driver.Substrate, error) {
	substrate, known := place.load(p.host)
	if !known || p.record.Replacement.Previous == nil {
		return substrate, fmt.Errorf("cannot tell what an earlier run began: %s is damaged, or the state's key is lost; restore it, or delete that file",
			recordFile(p.host, p.address))
	}
	return substrate, nil
}

// oldPlacement returns the placement of the node on standby, or nil.
func (p *placement) oldPlacement() (*placement, error) {
	t := p.record.Replacement
	if t.OldID == "" {
		return nil, nil
	}
	substrate, err := p.substrateIn(t.OldSubstrate)
	return &placement{host: p.host, address: p.address, substrate: substrate, record: t.Previous}, err
}

func (p *placement) moveToStandby(ctx context.Context) error {
	d, err := p.driver()
	if err == nil {
		err = d.MoveToStandby(ctx, p.have, p.address)
	}
	if err != nil {
		return err
	}
	return p.unwire(ctx)
}

func (p *placement) retireStandby(ctx context.Context) error {
	d, err := p.driver()
	if err != nil {
		return err
	}
	return d.RetireStandby(ctx, p.address)
}

// retireOld retires the old node, and returns where its disk is kept, if it is a machine.
func (p *placement) retireOld(ctx context.Context) (disk string, err error) {
	r := p.record.Replacement
	old, err := p.oldPlacement()
	switch {
	case err != nil || old == nil:
	case isVirtual(old.substrate):
		disk, err = old.retireMachine(ctx, r.OldID)
	default:
		err = old.retireContainer(ctx, r.OldID)
	}
	if err == nil && r.ReinstatedID != "" {
		err = os.RemoveAll(retiredFile(p.host, r.ReinstatedID))
	}
	if err != nil {
		return "", err
	}
	p.record.Replacement = nil
	return disk, p.record.save(p.host, p.address)
}

func (p *placement) retireMachine(ctx context.Context, id string) (disk string, err error) {
	start := time.Now()
	if p.record.Baseline.Imported {
		d, err := p.driver()
		if err == nil {
			err = d.Destroy(ctx, &driver.Node{ID: id})
		}
		if err != nil {
			return "", err
		}
	}
	if err := errors.Join(p.retireStandby(ctx), recordRemoval(p.host, p.substrate.Type)); err != nil {
		return "", err
	}
	return p.retainedDisk(start, p.record.Provisioning == provisioningStarted), nil
}

// restoreOld removes the new node, and puts the old one back, stopped. It returns the
// end of the new guest's console.
func (p *placement) restoreOld(ctx context.Context) (console string, err error) {
	t, start := p.record.Replacement, time.Now()
	old, err := p.oldPlacement()
	if err != nil {
		return "", err
	}
	if console, err = p.removeNew(ctx); err != nil {
		return console, err
	}
	if old != nil {
		d, err := old.driver()
		if err == nil {
			err = d.RestoreStandby(ctx, p.address)
		}
		if err != nil {
			return console, err
		}
	}
	if t.Firewall != "" {
		if err := restoreFirewall(ctx, p.host, p.address, "", t.Firewall); err != nil {
			return console, err
		}
	}
	if err := p.restoreRecord(t.Previous); err != nil {
		return console, err
	}
	p.host.InvalidateCache()
	if err := sweep(ctx, p.host, p.substrate); err != nil {
		p.host.Warn("cannot delete all of the new node's files: " + err.Error())
	}
	if p.retainedDisk(start, true) != "" {
		return console, recordRemoval(p.host, p.substrate.Type)
	}
	return console, nil
}

// removeNew removes the new node. The disk of one that failed is deleted. That of an
// interrupted one is retained, since the node may have been in use since the kill.
func (p *placement) removeNew(ctx context.Context) (console string, err error) {
	p.host.InvalidateCache()
	d, err := p.driver()
	if err != nil {
		return "", err
	}
	r := p.record.Replacement
	tried, err := d.Inspect(ctx, p.address)
	switch {
	case err != nil:
	case tried != nil && tried.ID == r.OldID:
		return "", nil // the kill came before the old node was moved
	case r.ReinstatedID != "":
		err = p.retireContainer(ctx, r.ReinstatedID)
	case tried == nil:
	case r.Outcome == failed:
		console, err = d.Discard(ctx, tried)
	case isVirtual(p.substrate):
		err = d.Destroy(ctx, tried)
	default:
		err = p.retireContainer(ctx, tried.ID)
	}
	if err != nil {
		return console, err
	}
	return console, p.unwire(ctx)
}

// restoreRecord saves the previous record, or deletes the file if there was none.
func (p *placement) restoreRecord(previous *record) error {
	if previous.Substrate.isSet() || previous.Fetched != nil || previous.Backoff != nil {
		return previous.save(p.host, p.address)
	}
	if err := os.Remove(recordFile(p.host, p.address)); err != nil {
		return err
	}
	_ = os.Remove(resourceDir(p.host, p.address)) // it may hold the node's own downloads
	return nil
}
