package main

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestRecipeForAFirewallRule(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	const metrics, fromElsewhere = "10.200.0.2:9100", "[fd00::2]:9100"
	linkToOutside(t)
	shell(t, "mkdir /srv/www; echo hello >/srv/www/index.html; busybox httpd -p 9100 -h /srv/www")
	wantReached(t, metrics, fromElsewhere)
	r := readRecipe(t, firewallRecipe)

	rule := r.left[1]
	r.follow(2)
	r.deploy()
	wantHolds(t, r.follow(1), "dport 22 accept", "dport 9100")
	wantReached(t, metrics)
	wantDropped(t, fromElsewhere)

	r.replace(rule.file, rule.text, "")
	r.deploy()
	wantDropped(t, metrics)
}
