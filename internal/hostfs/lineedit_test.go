package hostfs

import (
	"fmt"
	"strings"
	"testing"
)

func TestRevertTellsALineFromItsCopies(t *testing.T) {
	text := func(words string) []byte { return []byte(strings.ReplaceAll(words, " ", "\n") + "\n") }
	var many, more []string
	for i := range 500 {
		many, more = append(many, fmt.Sprint("old", i)), append(more, fmt.Sprint("old", i), fmt.Sprint("new", i))
	}
	for _, c := range []struct{ before, edited, now, want string }{
		{"[a] k=1 [b] x", "[a] k=1 [b] k=1 x", "theirs [a] k=1 [b] k=1 x", "theirs [a] k=1 [b] x"},
		{"[a] k=1 [b] k=1", "[a] k=1 [b] k=2", "[a] k=1 [b] k=2 theirs", "[a] k=1 [b] k=1 theirs"},
		{"[a] k=2 [b] k=1", "[a] k=2 [b] k=2", "[a] k=2 [b] theirs k=2", "[a] k=2 [b] theirs k=1"},
		{"[a] k=1 [b] k=1 x", "[a] k=1 [b] x", "[a] k=1 [b] x theirs", "[a] k=1 [b] k=1 x theirs"},
		{"a b c k", "k a b c", "k a theirs b c", "a theirs b c k"},
		{"a b k=1", "a b k=2", "b k=2", "b k=1"},
		{strings.Join(many, " "), strings.Join(more, " "), strings.Join(more[1:], " "), strings.Join(many[1:], " ")},
	} {
		edit, now := editBetween(text(c.before), text(c.edited)), text(c.now)
		for range 2 { // a rollback that is killed begins again
			if now = edit.revert(now, text(c.before)); string(now) != string(text(c.want)) {
				t.Errorf("%.80v: got %.80q", c, now)
			}
		}
	}
}
