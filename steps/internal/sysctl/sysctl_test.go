package sysctl

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func set(name, value string) *Sysctl { return &Sysctl{Name: name, Value: &value} }

func TestEverySpellingNamesOneKey(t *testing.T) {
	for _, name := range []string{"net.ipv4.conf.eth0.100.rp_filter", "net.ipv4.conf.eth0/100.rp_filter", "net/ipv4/conf/eth0.100/rp_filter"} {
		if got := parseKey(name).path(); got != "/proc/sys/net/ipv4/conf/eth0.100/rp_filter" {
			t.Errorf("%s is at %s", name, got)
		}
	}
}

func TestWhatCouldLeaveItsLineOrItsFolderIsRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for _, name := range []string{"", "vm", "-vm.swappiness", "vm.//.//.etc.passwd", "vm/../../x", "vm..x", "a.b=1", "a.b\nc.d", "net.*.x", "$(id).x", "/proc/sys/vm/x"} {
		h.Refuses(set(name, "1"), "name")
	}
	h.Refuses(set("vm.swappiness", "1\nkernel.panic = 1"), "value")
	h.Refuses(&Sysctl{Name: "vm.swappiness"}, "value")
}

func TestSettingsOnARealKernel(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	t.Run("a bad value changes nothing", func(t *testing.T) {
		h := steptest.NewHost(t)
		before := h.Sh("cat /proc/sys/vm/swappiness /proc/sys/kernel/printk")
		h.Fails(set("vm.swappiness", "high"), "invalid argument")
		h.Fails(set("vm.swappiness", "10 # less"), "only its beginning")
		h.Fails(set("kernel.printk", "1 x"), "cannot set")
		h.Fails(set("kernel.osrelease", "7"), "lets no one change it")
		h.Fails(set("net.ipv4", "1"), "group of settings")
		h.Misses(set("vm.swapiness", "1"), "vm.swapiness")
		h.Expect("cat /proc/sys/vm/swappiness /proc/sys/kernel/printk; test ! -e "+ownFile, before)
	})
	t.Run("text stays text, and the boot reads it alike", func(t *testing.T) {
		h := steptest.NewHost(t)
		const pattern = `|/bin/x "%p"  $(id) #;='`
		h.Converge(set("kernel.core_pattern", pattern+"\n"), "create; value core>"+pattern+"; at boot >"+pattern)
		h.Sh("ip tuntap add eth9.100 mode tap")
		h.Converge(set("net.ipv4.conf.eth9.100.arp_ignore", "0x2"), "create; value 0>0x2; at boot >0x2")
		h.Expect(`cd /proc/sys; echo x >kernel/core_pattern; echo 0 >net/ipv4/conf/eth9.100/arp_ignore; /lib/systemd/systemd-sysctl
			cat kernel/core_pattern net/ipv4/conf/eth9.100/arp_ignore`, pattern+"\n2")
	})
	t.Run("a later file is overruled until the step is pruned", func(t *testing.T) {
		h := steptest.NewHost(t)
		const theirs = "# ours\r\nvm/swappiness=33\r\nvm.dirty_ratio = 20"
		h.Sh(`printf %s "$1" >/etc/sysctl.conf; echo 33 >/proc/sys/vm/swappiness`, theirs)
		h.Converge(set("vm.swappiness", "10"), "create; value 33>10; at boot >10; /etc/sysctl.conf 33>commented out")
		h.Converge(set("vm.swappiness", "11"), "update; value 10>11; at boot 10>11")
		h.Expect("sysctl --system >/dev/null; cat /proc/sys/vm/swappiness", "11")
		h.Converge(h.Orphan(Kind(), set("vm.swappiness", "11"), true), "remove; value 11>33; /etc/sysctl.conf commented out>as it was; at boot 11>")
		h.Expect("cat /etc/sysctl.conf", theirs)

		h.ClaimedBy = func(step.Thing) step.Step { return new(Sysctl) }
		h.Fails(set("vm.swappiness", "10"), "/etc/sysctl.conf line 2 sets vm.swappiness")
		h.Expect("cat /proc/sys/vm/swappiness", "33")
	})
	t.Run("a write-only key is written once", func(t *testing.T) {
		h := steptest.NewHost(t)
		h.Converge(set("net.ipv4.route.flush", "1"), "create; value >1; at boot >1")
		h.Converge(set("net.ipv4.route.flush", "1"), "")
	})
	t.Run("what cannot be loosened is still pruned", func(t *testing.T) {
		h := steptest.NewHost(t)
		s := set("kernel.kexec_load_disabled", "1")
		h.Converge(s, "create; value 0>1; at boot >1")
		h.Converge(h.Orphan(Kind(), s, true), "remove; value 1>0; at boot 1>")
		h.Warned("stays 1 until the next boot")
	})
	t.Run("a module's key is set whenever the module is loaded", func(t *testing.T) {
		h := steptest.NewHost(t)
		s := set("net.bridge.bridge-nf-call-arptables", "0")
		h.Misses(s, "load br_netfilter")
		h.Sh("modprobe br_netfilter")
		h.Converge(s, "create; value 1>0; at boot >0; "+udevRule("br_netfilter")+" absent>as declared")
		h.Expect("rmmod br_netfilter; udevadm control --reload; modprobe br_netfilter; udevadm settle; cat /proc/sys/net/bridge/bridge-nf-call-arptables", "0")
	})
}
