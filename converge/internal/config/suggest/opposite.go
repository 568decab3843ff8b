package suggest

import "strings"

// areOpposites reports whether two names that may look alike ask for opposite things.
func areOpposites(a, b string) bool {
	return negates(a, b) || negates(b, a)
}

func negates(negative, positive string) bool {
	// Each pair is how the two words begin. The rest of them is the same.
	for _, pair := range [][2]string{{"absent", "present"}, {"dis", "en"}, {"dis", ""}, {"ex", "in"}, {"un", ""}, {"no", ""}, {"no_", ""}} {
		if rest, ok := strings.CutPrefix(negative, pair[0]); ok && positive == pair[1]+rest {
			return true
		}
	}
	return false
}
