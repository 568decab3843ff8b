package desired

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
)

// Select returns the steps at some addresses, with all that they depend on, or
// nil if there are no addresses. They are read as in depends_on.
func (state *State) Select(addresses []string) (map[*Step]bool, error) {
	if len(addresses) == 0 {
		return nil, nil //nolint:nilnil // documented above
	}
	selected := map[*Step]bool{}
	for _, address := range addresses {
		found := false
		var all []string
		for _, s := range state.Steps {
			all = append(all, string(s.Address))
			if s.Matches(address) {
				selected[s], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no step on this host has the address %s. %s", address, suggest.Or(address, all, "render lists them."))
		}
	}
	for _, s := range slices.Backward(state.Steps) {
		for _, needed := range s.DependsOn {
			if selected[s] {
				selected[needed] = true
			}
		}
	}
	return selected, nil
}

// Matches reports whether a pattern, read as in depends_on, means the step.
func (s *Step) Matches(pattern string) bool {
	return Covers(pattern, string(s.Address)) || s.FullAddress != "" && Covers(pattern, string(s.FullAddress))
}

// Covers reports whether a pattern, read as in depends_on, means an address.
func Covers(pattern, address string) bool {
	if strings.Contains(pattern, "*") {
		return matchesGlob(pattern, address)
	}
	rest, ok := strings.CutPrefix(address, pattern)
	isModule := strings.HasPrefix(pattern, "module.") && !strings.Contains(pattern, "/")
	return ok && (rest == "" || rest[0] == '[' || isModule && rest[0] == '.')
}

// matchesGlob reports whether text fits a pattern that has at least one *, which
// stands for any text.
func matchesGlob(pattern, text string) bool {
	first, pattern, _ := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, first)
	for found {
		piece, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, piece)
		}
		_, text, found = strings.Cut(text, piece)
		pattern = rest
	}
	return false
}
