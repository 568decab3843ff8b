package wire

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// checkHostFirewall warns or fails if the host has rules that would drop the network's traffic
// and that the agent must not, or cannot, change.
func (b *bridge) checkHostFirewall() error {
	if filtered, err := b.ns.setting("bridge/bridge-nf-call-iptables"); err != nil || !b.NAT && filtered != "1" {
		return err
	}
	if drops, err := legacyDrops(b.pass.Host); err != nil {
		return fmt.Errorf("cannot read the iptables-legacy rules: %w", err)
	} else if drops {
		return fmt.Errorf("cannot pass the network's traffic: the FORWARD chain of iptables-legacy drops it; "+
			"switch to iptables-nft, or run `iptables-legacy -I FORWARD -i %[1]s+ -j ACCEPT` and `iptables-legacy -I FORWARD -o %[1]s+ -j ACCEPT` at each boot", bridgePrefix)
	}
	rules, err := b.ns.nft()
	if err != nil {
		return err
	}
	chain, err := rules.ForwardDrop(bridgePrefix)
	if chain != "" && !b.pass.applying {
		b.pass.Host.Warn(fmt.Sprintf(`%s drops forwarded packets; accept those from and to "%s*" there`, chain, bridgePrefix))
	}
	return err
}

// legacyDrops reports whether iptables-legacy has the FORWARD policy DROP and no rule about the
// agent's bridges. A host without the program is assumed to have no such rules.
func legacyDrops(host *step.Host) (bool, error) {
	// Listing a table that is not loaded would create it.
	names, _ := os.ReadFile("/proc/thread-self/net/ip_tables_names")
	if !slices.Contains(strings.Fields(string(names)), "filter") {
		return false, nil
	}
	var rules strings.Builder
	save := proc.Command{Argv: []string{"iptables-legacy-save", "-t", "filter"}, Stdout: &rules}
	if _, err := host.Proc.Find(save); err != nil {
		return false, nil //nolint:nilerr // see above
	}
	_, err := host.Proc.Run(context.Background(), save)
	return strings.Contains(rules.String(), ":FORWARD DROP") && !strings.Contains(rules.String(), bridgePrefix), err
}
