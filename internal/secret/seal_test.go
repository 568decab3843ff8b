package secret

import (
	"strings"
	"testing"
)

func TestOnlyItsKeyUnsealsAText(t *testing.T) {
	key := NewKey()
	sealed := key.Seal("hunter2")
	if key.Unseal(sealed) != "hunter2" || key.Seal("hunter2") != sealed || strings.Contains(sealed, "hunter2") {
		t.Errorf("sealed as %q, which gives %q", sealed, key.Unseal(sealed))
	}
	for _, other := range []string{NewKey().Seal("hunter2"), sealed[:len(sealed)-4], "", "AA", "?"} {
		if got := key.Unseal(other); got != "" {
			t.Errorf("%q gives %q", other, got)
		}
	}
}
