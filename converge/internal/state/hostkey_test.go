package state

import (
	"strings"
	"testing"
)

func TestOnlyACloneHasHadNoHostKey(t *testing.T) {
	a, b := strings.Repeat("a", 32), strings.Repeat("b", 32)
	for _, c := range []struct {
		recorded, now string
		want          bool
	}{{a, a, true}, {"", "", true}, {a, "", true}, {"damaged", b, true}, {a, b, false}, {"", b, false}} {
		dir := Dir(t.TempDir())
		if dir.HadHostKey(c.now) {
			t.Error("a new state has had a key")
		}
		must(t, dir.RecordHostKey(c.recorded))
		if got := dir.HadHostKey(c.now); got != c.want {
			t.Errorf("with a key of %q, the machine %q has had one: %t", c.recorded, c.now, got)
		}
	}
}
