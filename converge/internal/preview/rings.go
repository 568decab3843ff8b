package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const shownUntried = 5

// untried warns of the steps that change behind a gate, and on no host of the first ring
// before it. That ring would pass the revision without having tried them.
func untried(results []hostPreview, policies []rollout.Policy) (warnings []string) {
	changedIn := map[string]map[string]bool{}
	for _, r := range results {
		if changedIn[r.policy.Ring] == nil {
			changedIn[r.policy.Ring] = map[string]bool{}
		}
		for _, change := range r.Changes {
			changedIn[r.policy.Ring][change.Address] = true
		}
	}
	firstRings, missed := rollout.FirstRings(policies), map[string]map[string]bool{}
	for _, r := range results {
		for _, first := range firstRings[r.policy.After] {
			for _, change := range r.Changes {
				if changedIn[first][change.Address] || change.Address == rollout.Key {
					continue
				}
				if missed[first] == nil {
					missed[first] = map[string]bool{}
				}
				missed[first][change.Address] = true
			}
		}
	}
	for _, ring := range slices.Sorted(maps.Keys(missed)) {
		addresses := slices.Sorted(maps.Keys(missed[ring]))
		list := strings.Join(addresses[:min(len(addresses), shownUntried)], ", ")
		if more := len(addresses) - shownUntried; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		warnings = append(warnings, fmt.Sprintf("the change to %s reaches no host of the first ring, %s, which would pass the revision without trying it", list, ring))
	}
	return warnings
}
