package node

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshd"
)

// revokeTimeout is how long a revocation waits for its node to answer.
const revokeTimeout = time.Minute

// An accessRemoval revokes the keys of a resource that is no longer declared.
type accessRemoval struct{ address string }

func pruneAccess(orphan step.Orphan) step.Step { return accessRemoval{orphan.Thing.Name} }

func (r accessRemoval) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	saved, err := loadRecord(host, r.address)
	if err != nil || saved.Granted == "" {
		return step.Change{}, err
	}
	return step.Change{Action: step.Remove, Diffs: []step.Diff{{Field: "authorized_keys", From: "granted", To: "revoked"}}, Apply: func(ctx context.Context) error {
		if err := revoke(ctx, host, r.address, saved.Granted); err != nil {
			return err
		}
		return os.RemoveAll(resourceDir(host, r.address))
	}}, nil
}

// moveAccess revokes the keys in the node that had them, and records the node that gets them next.
func (r *record) moveAccess(ctx context.Context, host *step.Host, address, to string) error {
	if r.Granted != "" && r.Granted != to {
		if err := revoke(ctx, host, address, r.Granted); err != nil {
			return err
		}
	}
	r.Granted = to
	return r.save(host, address)
}

// revoke removes the keys from a node. If that fails and the node is itself being removed, it only
// warns, so that the removal can go on.
func revoke(ctx context.Context, host *step.Host, address, note string) error {
	substrate, node, err := decodeLocation(host, note)
	if err != nil {
		return err
	}
	p, err := find(ctx, host, node, substrate)
	if err != nil || p.have == nil && p.record.Replacement == nil {
		return err
	}
	if err = p.requireNoReplacement(); err == nil {
		err = p.requireRunning()
	}
	if err == nil {
		err = p.revoke(ctx, nameOf(host, address))
	}
	switch {
	case err == nil:
		return nil
	case host.StepAt(node) != nil:
		return fmt.Errorf("cannot revoke the keys in %s: %w", node, err)
	}
	host.Warn(fmt.Sprintf("the keys stay in %s for as long as that does: %v", node, err))
	return nil
}

func (p *placement) revoke(ctx context.Context, name string) error {
	last, known := p.record.Applied.load(p.host)
	if !known {
		last = (&Node{}).settings(ctx, p.host)
		last.Wiring.Address = p.address
	}
	// Passwords and private keys are not stored, so take them from the config.
	if declared, stays := p.host.StepAt(p.address).(member); stays {
		last.Logins = declared.node().logins(ctx, p.host)
	}
	spec := baseSpec(p.host, p.address, last)
	spec.Imported = p.imported()
	limited, cancel := context.WithTimeout(ctx, revokeTimeout)
	defer cancel()
	guest, err := p.connect(limited, spec, last.Logins)
	if err != nil {
		return err
	}
	defer guest.Close()
	return sshd.Revoke(ctx, guest, name)
}
