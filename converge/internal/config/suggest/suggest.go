// Package suggest finds the name that someone probably meant. It knows nothing
// of what the names stand for.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Closest returns the candidate nearest to name, or "" if none is near. It is never the name's opposite.
func Closest(name string, candidates []string) string {
	const longest = 256 // comparing is quadratic
	if len(name) > longest {
		return ""
	}
	best, limit := "", min(3, len(name)/3+1)
	for _, candidate := range candidates {
		if max(len(candidate)-len(name), len(name)-len(candidate)) > limit {
			continue
		}
		written, meant := strings.ToLower(name), strings.ToLower(candidate)
		if areOpposites(written, meant) {
			continue
		}
		distance := levenshtein.Distance(written, meant, nil)
		if distance < limit || distance == limit && (best == "" || candidate < best) {
			best, limit = candidate, distance
		}
	}
	return best
}

// Or returns "Did you mean ...?", or otherwise if no candidate is near.
func Or(name string, candidates []string, otherwise string) string {
	if closest := Closest(name, candidates); closest != "" {
		return fmt.Sprintf("Did you mean %q?", closest)
	}
	return otherwise
}

// Among is Or, and lists the candidates if none is near.
func Among(name string, candidates []string) string {
	const most = 30
	listed := "There are none."
	if len(candidates) > most {
		listed = "Use one of: " + strings.Join(candidates[:most], ", ") + ", ..."
	} else if len(candidates) > 0 {
		listed = "Use one of: " + strings.Join(candidates, ", ") + "."
	}
	return Or(name, candidates, listed)
}
