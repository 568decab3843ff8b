package kmod

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestWhatModprobeWouldMisreadIsRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for _, name := range []string{"", "-r", "../x", "a b", "a\ninstall b", "$(id)", "x.ko"} {
		h.Refuses(&Module{Name: name}, "name")
	}
	for _, option := range []string{`a="b c"`, `a=b\`, "-a=1", "=1", "a=1\ninstall x /bin/sh"} {
		h.Refuses(&Module{Name: "x", Options: []string{option}}, "options")
	}
	h.Refuses(&Module{Name: "x", Options: []string{"a=1"}, Blocked: true}, "options")
}

func TestModulesOnARealKernel(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	const (
		conf, list = "/etc/modprobe.d/zz-hpt-dummy.conf", "/etc/modules-load.d/hpt-dummy.conf"
		written    = " absent>as declared"
	)
	dummy := func(options ...string) *Module { return &Module{Name: "dummy", Options: options} }
	h := steptest.NewHost(t)
	h.Sh(`printf '[Match]\nName=dummy*\n[Link]\nUnmanaged=yes\n' >/etc/systemd/network/10-dummy.network; networkctl reload`)

	t.Log("What cannot be done changes nothing.")
	h.Misses(&Module{Name: "dumy"}, "the module dumy")
	h.Fails(&Module{Name: "fs-vfat"}, "name the module itself: vfat")
	h.Fails(&Module{Name: "ext4", Blocked: true}, "built into this kernel")
	h.Fails(dummy("numdumies=1"), `no parameter "numdumies"`)
	h.Fails(dummy("numdummies=many"), "cannot load dummy")
	h.Expect("ls /etc/modprobe.d /etc/modules-load.d /sys/module | grep -c dummy || true", "0")

	t.Log("Its options outweigh the distribution's.")
	h.Converge(dummy("numdummies=2"), "create; "+conf+written+"; loaded false>true; "+list+written)
	h.Sh("ip link set dummy1 up")

	t.Log("A module that serves an interface is blocked for the next boot, but stays.")
	blocked := &Module{Name: "dummy", Blocked: true}
	h.Converge(blocked, "update; "+conf+" different>as declared; "+list+" present>absent")
	h.Warned("the interface dummy1 uses it")
	h.Sh("ip link set dummy0 down; ip link set dummy1 down")
	h.Converge(blocked, "update; loaded true>false")
	h.Sh("! modprobe dummy && test ! -e /sys/module/dummy")

	t.Log("Pruning leaves what the agent found loaded, and what a module depends on.")
	h.Sh("modprobe br_netfilter")
	filter := &Module{Name: "br-netfilter"}
	h.Converge(filter, "update; /etc/modules-load.d/hpt-br_netfilter.conf"+written)
	h.Converge(h.Orphan(Kind(), filter, false), "remove; /etc/modules-load.d/hpt-br_netfilter.conf present>absent")
	h.Converge(h.Orphan(Kind(), filter, true), "remove; loaded true>false")
	h.Sh("test -e /sys/module/bridge")
}
