package node

import (
	"context"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firewall"
)

// archivePolicy stores a policy in the firewall's record, or with nil removes the record.
func archivePolicy(host *step.Host, address string, policy *firewall.Policy) error {
	if policy == nil {
		return os.RemoveAll(resourceDir(host, address))
	}
	return (&record{Policy: store(host, *policy)}).save(host, address)
}

// policiesOf returns the archived policies of a node.
func policiesOf(host *step.Host, address string) (policies []firewall.Policy) {
	for _, saved := range allRecords(host) {
		if policy, known := saved.Policy.load(host); known && policy.Target.Address == address {
			policies = append(policies, policy)
		}
	}
	return policies
}

// restoreFirewall puts back the rules that a node had before a failed replacement. tried is the
// address of the new node's firewall, or empty; its rules are removed unless it is archived.
func restoreFirewall(ctx context.Context, host *step.Host, address, namespace, tried string) error {
	for _, saved := range allRecords(host) {
		policy, known := saved.Policy.load(host)
		if !known || policy.Target.Address != address && policy.Address != tried {
			continue
		}
		plan, err := policy.Check(host, namespace)
		if err == nil {
			err = plan.Apply(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot put %s back: %w", policy.Address, err)
		}
		if policy.Address == tried && !policy.Container {
			tried = ""
		}
	}
	if tried == "" {
		return nil
	}
	return firewall.Withdraw(ctx, host, tried)
}
