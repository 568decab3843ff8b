package node

import (
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// warnOfConflicts warns of undeclared nodes that use an address or a port of the new node: the same
// node under an earlier name, or a node of another config.
func (j *job) warnOfConflicts(ours wire.Node) {
	for _, other := range allRecords(j.host) {
		last, _ := other.Applied.load(j.host)
		if shared := conflictBetween(ours, last.Wiring); shared != "" && j.host.StepAt(last.Wiring.Address) == nil {
			j.host.Warn(fmt.Sprintf("%s, which this config does not declare, has %s too; they clash until it is pruned or destroyed", last.Wiring.Address, shared))
		}
	}
}

func conflictBetween(a, b wire.Node) string {
	for _, link := range a.Links {
		if slices.ContainsFunc(b.Links, func(other wire.Link) bool {
			return other.Network.Address == link.Network.Address && other.IP.Addr() == link.IP.Addr()
		}) {
			return link.IP.Addr().String()
		}
	}
	for _, port := range a.Ports {
		if slices.ContainsFunc(b.Ports, port.Clashes) {
			return fmt.Sprintf("port %d of the host", port.Published)
		}
	}
	return ""
}
