package firewall

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Policy is a stored copy of a firewall. If a replacement fails, the old node gets these
// rules again, whatever the config says now. The JSON keys never change.
type Policy struct {
	// Address is the firewall's.
	Address string    `json:"address"`
	Target  wire.Node `json:"target"`
	Input   string    `json:"input"`
	Output  string    `json:"output"`
	Forward string    `json:"forward"`
	Rules   []Rule    `json:"rules,omitempty"`
	// Container is set if the target is one, and not a virtual machine.
	Container bool `json:"container,omitempty"`
}

// An Archive stores the policy of the firewall at an address, or with nil forgets it.
type Archive func(host *step.Host, address string, policy *Policy) error

// Policy returns nil if f is nil.
func (f *Firewall) Policy(host *step.Host) (*Policy, error) {
	if f == nil {
		return nil, nil
	}
	node, err := f.wiring(host)
	return &Policy{f.Address, node, f.DefaultInput, f.DefaultOutput, f.DefaultForward, f.Rules, !f.target().Virtual()}, err
}

// ArchivePolicy stores the policy as the one in force. f may be nil.
func (f *Firewall) ArchivePolicy(host *step.Host) error {
	policy, err := f.Policy(host)
	if err != nil || f == nil {
		return err
	}
	return f.archive(host, f.Address, policy)
}

// Check compares the policy with the rules in a container's namespace or, if that is empty,
// at a machine's taps. A policy for the other sort of node has no differences.
func (policy Policy) Check(host *step.Host, namespace string) (wire.Plan, error) {
	if policy.Container != (namespace != "") {
		return wire.Plan{}, nil
	}
	f := Firewall{DefaultInput: policy.Input, DefaultOutput: policy.Output, DefaultForward: policy.Forward, Rules: policy.Rules}
	f.Address = policy.Address
	return wire.Check(host, func(p *wire.Pass) error { return f.ensureFor(p, policy.Target, namespace) })
}

// Withdraw removes the rules that the firewall at an address has at any taps.
func Withdraw(ctx context.Context, host *step.Host, address string) error {
	return enforce(ctx, host, func(p *wire.Pass) error { return removeTables(p, address, "") })
}

func enforce(ctx context.Context, host *step.Host, compare func(*wire.Pass) error) error {
	plan, err := wire.Check(host, compare)
	if err != nil {
		return err
	}
	return plan.Apply(ctx)
}
