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

// settle ends the trial in a record, if there is one, from any point at which a
// kill may have left it. It needs no declaration, and starts no guest.
func settle(ctx context.Context, host *step.Host, address string, saved *record) (err error) {
	if saved.Trial == nil {
		return nil
	}
	p := &placement{host: host, address: address, record: saved}
	if p.substrate, err = p.substrateIn(saved.Substrate); err != nil {
		return err
	}
	if saved.Trial.Verdict == passed {
		_, err = p.confirm(ctx)
	} else {
		_, err = p.undo(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot end what an earlier run began: %w", err)
	}
	return nil
}

// mustBeSettled is for what cannot tell which of two nodes will stay.
func (p *placement) mustBeSettled() error {
	if p.record.Trial != nil {
		return fmt.Errorf("a run was cut short as it made %s; let another run end that first", p.address)
	}
	return nil
}

func (p *placement) substrateIn(place stored[driver.Substrate]) (driver.Substrate, error) {
	substrate, known := place.open(p.host)
	if !known || p.record.Trial.Former == nil {
		return substrate, fmt.Errorf("cannot tell what an earlier run began: %s is damaged, or the state's key is lost; restore it, or delete that file",
			recordFile(p.host, p.address))
	}
	return substrate, nil
}

// former returns the place of the node that the trial set aside, or nil.
func (p *placement) former() (*placement, error) {
	t := p.record.Trial
	if t.OldID == "" {
		return nil, nil
	}
	substrate, err := p.substrateIn(t.OldOn)
	return &placement{host: p.host, address: p.address, substrate: substrate, record: t.Former}, err
}

// keeper returns nil, and no error, for a substrate of containers.
func (p *placement) keeper() (driver.Keeper, error) {
	d, err := p.driver()
	keeper, _ := d.(driver.Keeper)
	return keeper, err
}

func (p *placement) setAside(ctx context.Context) error {
	keeper, err := p.keeper()
	if err == nil {
		err = keeper.SetAside(ctx, p.have, p.address)
	}
	if err != nil {
		return err
	}
	return p.unwire(ctx)
}

func (p *placement) retireAside(ctx context.Context) error {
	keeper, err := p.keeper()
	if keeper == nil {
		return err
	}
	return keeper.Retire(ctx, p.address)
}

// confirm retires the old node, and returns where its disk is kept, if it had one.
func (p *placement) confirm(ctx context.Context) (disk string, err error) {
	old, err := p.former()
	if err != nil {
		return "", err
	}
	if old != nil {
		start := time.Now()
		if old.record.Baseline.Imported {
			d, err := old.driver()
			if err == nil {
				err = d.Destroy(ctx, &driver.Node{ID: p.record.Trial.OldID})
			}
			if err != nil {
				return "", err
			}
		}
		if err := errors.Join(old.retireAside(ctx), noteRemoval(p.host, old.substrate.Type)); err != nil {
			return "", err
		}
		disk = old.keptDisk(start, old.record.Provisioning == begun)
	}
	p.record.Trial = nil
	return disk, p.record.save(p.host, p.address)
}

// undo removes the new node, and puts the old one back, stopped. It returns the
// end of the new guest's console.
func (p *placement) undo(ctx context.Context) (console string, err error) {
	t, start := p.record.Trial, time.Now()
	old, err := p.former()
	if err != nil {
		return "", err
	}
	if console, err = p.removeTried(ctx); err != nil {
		return console, err
	}
	if old != nil {
		keeper, err := old.keeper()
		if err == nil {
			err = keeper.PutBack(ctx, p.address)
		}
		if err != nil {
			return console, err
		}
	}
	if t.Firewall != "" {
		if err := guardAsBefore(ctx, p.host, p.address, t.Firewall); err != nil {
			return console, err
		}
	}
	if err := p.restore(t.Former); err != nil {
		return console, err
	}
	p.host.InvalidateCache()
	if err := sweep(ctx, p.host, p.substrate); err != nil {
		p.host.Warn("cannot delete all of the new node's files: " + err.Error())
	}
	if p.keptDisk(start, true) != "" {
		return console, noteRemoval(p.host, p.substrate.Type)
	}
	return console, nil
}

// removeTried keeps the disk of a guest that was cut short rather than seen to
// fail, since that may have been at work ever since.
func (p *placement) removeTried(ctx context.Context) (console string, err error) {
	p.host.InvalidateCache()
	d, err := p.driver()
	if err != nil {
		return "", err
	}
	t := p.record.Trial
	tried, err := d.Inspect(ctx, p.address)
	switch keeper, virtual := d.(driver.Keeper); {
	case err != nil:
	case tried == nil:
	case tried.ID == t.OldID:
		return "", nil // it may never have been stopped, and has its links
	case virtual && t.Verdict == failed:
		console, err = keeper.Discard(ctx, tried)
	default:
		err = d.Destroy(ctx, tried)
	}
	if err != nil {
		return console, err
	}
	return console, p.unwire(ctx)
}

// restore leaves no record where there was none.
func (p *placement) restore(former *record) error {
	if former.Substrate.isSet() || former.Fetched != nil || former.Setback != nil {
		return former.save(p.host, p.address)
	}
	if err := os.Remove(recordFile(p.host, p.address)); err != nil {
		return err
	}
	_ = os.Remove(ownDir(p.host, p.address)) // it may hold the node's own downloads
	return nil
}
