package golden

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// ReadsWhole fails unless a T takes in all of released, which is JSON that a
// release has stored, and writes it back with the same names and values. It
// returns that T.
func ReadsWhole[T any](t *testing.T, released string) T {
	t.Helper()
	var value T
	var was, is any
	if err := json.Unmarshal([]byte(released), &value); err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(&value)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = json.Unmarshal([]byte(released), &was), json.Unmarshal(text, &is) // both were JSON a moment ago
	if diff := cmp.Diff(was, is, cmp.FilterPath(isAddedField, cmp.Ignore())); diff != "" {
		t.Errorf("a %T no longer keeps what a release stored (-):\n%s", value, diff)
	}
	return value
}

func isAddedField(path cmp.Path) bool {
	entry, isEntry := path.Last().(cmp.MapIndex)
	if !isEntry {
		return false
	}
	was, _ := entry.Values()
	return !was.IsValid()
}
