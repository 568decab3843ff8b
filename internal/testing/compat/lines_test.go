package compat

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// keepsLines fails for each line that a release has in the recording called
// name, and that is not among current.
func keepsLines(t *testing.T, name string, current []string) {
	ForEachRelease(t, func(t *testing.T, r Release) {
		if r.Wants(name) {
			r.Save(t, name, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(current))), "\n")+"\n"))
		}
		for line := range strings.Lines(readFile(t, r.Recorded(name))) {
			if line = strings.TrimSuffix(line, "\n"); !slices.Contains(current, line) {
				t.Errorf("gone or changed since %s: %s", r, line)
			}
		}
	})
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 {
		t.Fatalf("%s is missing or empty: %v", path, err)
	}
	return string(text)
}
