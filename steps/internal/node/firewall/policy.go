package firewall

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Policy is a stored copy of a virtual machine's firewall. A new machine uses the same taps, so
// its rules overwrite these, and the old machine needs them again if it is restored. The JSON keys
// never change.
type Policy struct {
	// Address is the firewall's.
	Address string    `json:"address"`
	Target  wire.Node `json:"target"`
	Input   string    `json:"input"`
	Output  string    `json:"output"`
	Forward string    `json:"forward"`
	Rules   []Rule    `json:"rules,omitempty"`
}

// An Archive stores the policy of the firewall at an address, or with nil forgets it.
type Archive func(host *step.Host, address string, policy *Policy) error

// Policy returns nil for a container's firewall. f may be nil.
func (f *Firewall) Policy(host *step.Host) (*Policy, error) {
	if f == nil || !f.target().Virtual() {
		return nil, nil
	}
	node, err := f.wiring(host)
	return &Policy{f.Address, node, f.DefaultInput, f.DefaultOutput, f.DefaultForward, f.Rules}, err
}

// ArchivePolicy stores the policy as the one in force. f may be nil.
func (f *Firewall) ArchivePolicy(host *step.Host) error {
	policy, err := f.Policy(host)
	if err != nil || f == nil {
		return err
	}
	return f.archive(host, f.Address, policy)
}

// Check compares the rules at the taps with the policy.
func (policy Policy) Check(host *step.Host) (wire.Plan, error) {
	f := Firewall{DefaultInput: policy.Input, DefaultOutput: policy.Output, DefaultForward: policy.Forward, Rules: policy.Rules}
	f.Address = policy.Address
	return wire.Check(host, func(p *wire.Pass) error { return f.ensureFor(p, policy.Target, "") })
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
