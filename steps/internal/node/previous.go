package node

import (
	"cmp"
	"context"
	"errors"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

var errGone = errors.New("it has disappeared")

// previousJob returns a job that runs the old node with the settings in its record, whatever is
// declared now. Only passwords and keys, which are not stored, come from the config.
func (n *Node) previousJob(ctx context.Context, old *placement) *job {
	j := &job{placement: old, node: n, images: n.imageRefs(), want: n.settings(ctx, old.host), outdated: true}
	last, known := old.record.Applied.load(old.host)
	if !known {
		return j
	}
	declared := j.want.Logins
	j.want = last
	j.want.Logins = nil
	if old.imported() { // the agent never applied these to an imported node
		j.want.VCPUs, j.want.Memory = 0, 0
	}
	for i, login := range last.Logins {
		same := declared[min(i, len(declared)-1)]
		login.Password, login.PrivateKey = same.Password, same.PrivateKey
		j.want.Logins = append(j.want.Logins, login)
	}
	return j
}

// hostDrift returns how the old node's state, links and firewall differ from its record.
func (j *job) hostDrift() ([]step.Diff, error) {
	switch {
	case j.imported() && (j.have.Running || !j.record.WasRunning):
		return nil, nil
	case !j.have.Running:
		return []step.Diff{{Field: "state", From: j.have.State, To: "running, as it was before"}}, nil
	}
	plan, err := j.wire()
	if err != nil {
		return nil, err
	}
	for _, policy := range policiesOf(j.host, j.address) {
		rules, err := policy.Check(j.host, j.have.Netns)
		if err != nil {
			return nil, err
		}
		plan.Diffs = append(plan.Diffs, rules.Diffs...)
	}
	return plan.Diffs, nil
}

// startPrevious starts and connects the old node, with the settings in its record.
func (n *Node) startPrevious(ctx context.Context, host *step.Host) error {
	ctx, cancel := context.WithTimeout(ctx, restoreTimeout)
	defer cancel()
	host.InvalidateCache()
	saved, err := loadRecord(host, n.Address)
	if err != nil {
		return err
	}
	if onHost, err := n.withAddresses(host); err == nil { // only the names of its neighbours depend on it
		n = onHost
	}
	substrate, known := saved.Substrate.load(host)
	old, err := find(ctx, host, n.Address, substrate)
	if !known || err != nil || old.have == nil { // the substrate's own settings may have changed since
		old, err = find(ctx, host, n.Address, n.substrate())
	}
	switch {
	case err != nil:
		return err
	case old.have == nil:
		return errGone
	case old.imported() && !saved.WasRunning:
		return nil
	}
	err = n.previousJob(ctx, old).start(ctx)
	if declared := n.substrate(); errors.Is(err, step.ErrMissing) && declared.Type == old.substrate.Type && declared != old.substrate {
		if old, err = find(ctx, host, n.Address, declared); err == nil && old.have != nil { // the Firecracker binary has moved
			return n.previousJob(ctx, old).start(ctx)
		}
		return cmp.Or(err, errGone)
	}
	return err
}
