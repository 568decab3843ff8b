package rollout

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheckRings(t *testing.T) {
	canary, main := Policy{Ring: "canary"}, Policy{Ring: "main", After: "canary", MinHosts: 2}
	for want, policies := range map[string][]Policy{
		"<nil>":                      {{}, canary, canary, main, {After: "main", MinHosts: 1}},
		"which no host is in":        {main},
		"which has 1":                {canary, main},
		"which waits for it in turn": {canary, {Ring: "canary", After: "main", MinHosts: 1}, main},
	} {
		if got := fmt.Sprint(CheckRings(policies)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
