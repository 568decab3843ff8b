package rollout

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// CheckRings finds the gates that could never open, given the policy of every
// host: a ring that is unknown, too small for min_hosts, or in a cycle.
func CheckRings(policies []Policy) error {
	size, after := map[string]int{}, map[string][]string{}
	gates := map[Policy]bool{}
	for _, p := range policies {
		size[p.Ring]++
		if p.After != "" {
			gates[Policy{Ring: p.Ring, After: p.After, MinHosts: p.MinHosts}] = true
			if !slices.Contains(after[p.Ring], p.After) {
				after[p.Ring] = append(after[p.Ring], p.After)
			}
		}
	}
	var faults []string
	for gate := range gates {
		switch have := size[gate.After]; {
		case have == 0:
			faults = append(faults, fmt.Sprintf("%s waits for ring %q, which no host is in", ringName(gate.Ring), gate.After))
		case have < gate.MinHosts:
			faults = append(faults, fmt.Sprintf("%s waits for %d hosts of ring %q, which has %d", ringName(gate.Ring), gate.MinHosts, gate.After, have))
		case upstream(after, gate.After)[gate.Ring]:
			faults = append(faults, fmt.Sprintf("%s waits for ring %q, which waits for it in turn", ringName(gate.Ring), gate.After))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return errors.New(strings.Join(slices.Compact(faults), "\n"))
}

// FirstRings says, for each ring that hosts wait for, where its revisions begin: in itself, or
// in the rings before it that wait for none.
func FirstRings(policies []Policy) map[string][]string {
	after, isFirst := map[string][]string{}, map[string]bool{}
	for _, p := range policies {
		if p.After == "" {
			isFirst[p.Ring] = true
		} else if !slices.Contains(after[p.Ring], p.After) {
			after[p.Ring] = append(after[p.Ring], p.After)
		}
	}
	first := map[string][]string{}
	for _, awaited := range after {
		for _, ring := range awaited {
			line := append(slices.Sorted(maps.Keys(upstream(after, ring))), ring)
			first[ring] = slices.DeleteFunc(line, func(name string) bool { return !isFirst[name] })
		}
	}
	return first
}

// upstream returns the rings that ring waits for, directly or not.
func upstream(after map[string][]string, ring string) map[string]bool {
	found := map[string]bool{}
	for queue := slices.Clone(after[ring]); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !found[next] {
			found[next] = true
			queue = append(queue, after[next]...)
		}
	}
	return found
}
