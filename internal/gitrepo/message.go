package gitrepo

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// SaysRolloutNow reports whether one of the lines of text is "Hpt-Rollout: now".
func SaysRolloutNow(text string) bool {
	for line := range strings.Lines(input.TrimBOM(text)) {
		key, value, _ := strings.Cut(line, ":")
		if strings.EqualFold(strings.TrimRight(key, " \t"), "Hpt-Rollout") && strings.EqualFold(strings.TrimSpace(value), "now") {
			return true
		}
	}
	return false
}

// hasRolloutTrailer looks where git does: in the last paragraph, unless that is
// the subject. A message that only speaks of the trailer skips no gate.
func hasRolloutTrailer(message string) bool {
	message = strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n"))
	at := strings.LastIndex(message, "\n\n")
	return at >= 0 && SaysRolloutNow(message[at:])
}

// revertedIn returns the commits, full or abbreviated, that `git revert` has
// named in a message.
func revertedIn(message string) []string {
	var names []string
	for _, rest := range strings.Split(message, "This reverts commit")[1:] {
		rest = strings.TrimSpace(rest)
		name := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789abcdef"))]
		if plumbing.IsHash(name) || MayAbbreviate(name) {
			names = append(names, name)
		}
	}
	return names
}
