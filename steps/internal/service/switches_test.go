package service

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestAbsentAndPruned(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	h := steptest.NewHost(t)
	const state = "echo $(systemctl is-enabled $1) $(systemctl is-active $1)"
	h.Sh(`for name in ours theirs half; do printf %s "$1" >/etc/systemd/system/off-$name.service; done
		systemctl enable off-theirs; systemctl start off-half`, sleeper+installable)
	on := func(name string) *Service { return &Service{Name: name, Enabled: new(true), Running: new(true)} }
	pruned := func(name string) step.Step { return h.Orphan(Kind(), on(name), false) }

	h.Converge(on("off-ours"), "update; enabled false>true; state stopped>running")
	h.Converge(pruned("off-ours"), "remove; enabled true>false; state running>stopped; by the agent enabled started>")
	h.Expect(state, "disabled inactive", "off-ours")

	h.Converge(on("off-half"), "update; enabled false>true")
	h.Converge(pruned("off-half"), "remove; enabled true>false; by the agent enabled>")
	h.Expect(state, "disabled active", "off-half")

	// Starting a unit that someone else enabled was only a repair.
	h.Converge(on("off-theirs"), "update; state stopped>running")
	h.Converge(pruned("off-theirs"), "")
	h.Expect(state, "enabled active", "off-theirs")

	absent := on("off-theirs")
	absent.Absent = true
	h.Converge(absent, "remove; enabled true>false; state running>stopped")
	h.Expect(state, "disabled inactive", "off-theirs")
	h.Converge(&Service{Name: "off-nowhere", Absent: true}, "")
}
