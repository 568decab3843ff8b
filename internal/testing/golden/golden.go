// Package golden holds code to text that is kept in the repository: generated
// files, and what a release has stored. Only tests import it.
package golden

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Check fails unless the file at path holds want. With UPDATE=1 in the
// environment, it writes the file instead.
func Check(t *testing.T, path, want string) {
	t.Helper()
	if os.Getenv("UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	have, err := os.ReadFile(path)
	if diff := cmp.Diff(string(have), want); err != nil || diff != "" {
		t.Errorf("%s is out of date; run this test with UPDATE=1: %v\n%s", path, err, diff)
	}
}
