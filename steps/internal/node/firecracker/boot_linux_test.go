package firecracker

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/drivertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecrackertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// newBootRig returns nil in the outer run, which builds the guest while it has a network.
func newBootRig(t *testing.T) *rig {
	t.Parallel()
	testhost.Need(t, "qemu-system-x86_64", "busybox")
	guest, host := testhost.Guest(t), enter(t)
	if host == nil {
		return nil
	}
	r := newRig(t, host.Host, firecrackertest.Install(t, firecrackertest.Initrd(t, guest)))
	r.useGuest(guest, filepath.Join(guest, "kernel"))
	return r
}

// useGuest adds to the test guest a second init, and an answer to Ctrl-Alt-Del.
func (r *rig) useGuest(guest, kernel string) {
	r.Sh(`cp --sparse=always "$1/rootfs.ext4" base.ext4
		printf '#!/bin/sh\necho chained >/chained\nexec /sbin/init\n' >first; chmod 755 first
		debugfs -R 'dump /etc/inittab inittab' base.ext4; echo ::ctrlaltdel:/sbin/reboot >>inittab
		printf 'write first first\ncd etc\nrm inittab\nwrite inittab inittab\n' | debugfs -w -f - base.ext4`, guest)
	r.spec.Image.Path, r.spec.Firecracker.Kernel.Path = filepath.Join(r.Repo, "base.ext4"), kernel
}

func (r *rig) conforms(open func(driver.Options) *Driver) {
	drivertest.Run(r.t, drivertest.Subject{
		Host: r.Host.Host, Substrate: r.d.Substrate, Virtual: true,
		Open:     func(options driver.Options) (driver.Driver, error) { return open(options), nil },
		Complete: func(spec *driver.Spec) { spec.Image, spec.Firecracker = r.spec.Image, r.spec.Firecracker },
	})
}

func TestConformanceInAJail(t *testing.T) {
	r := newBootRig(t)
	if r == nil {
		return
	}
	// These spare the emulator seconds of each boot.
	r.spec.Firecracker.CmdlineTemplate = defaultTemplate + " mitigations=off no_timer_check cryptomgr.notests"
	r.conforms(r.open)
	r.asked(`cryptomgr.notests ip=10.231.7.10:::255.255.255.0:`, 4)
	if len(r.Warnings) > 0 {
		t.Errorf("a guest did not shut down by itself: %q", r.Warnings)
	}
}

func TestDirectBootWithChainInitLinksAndRoutes(t *testing.T) {
	r := newBootRig(t)
	if r == nil {
		return
	}
	r.spec.Firecracker.ChainInit, r.spec.Firecracker.AllowDirect, r.d.Substrate.Jailer = "/first", true, "/none/jailer"
	lan, back := link("lan", "10.231.8.10/24"), link("back", "10.231.9.10/24")
	lan.Gateway = netip.MustParseAddr("10.231.8.1")
	r.spec.VCPUs, r.spec.Memory, r.spec.Wiring.Links = 1, 160<<20, []wire.Link{lan, back}
	r.spec.Wiring.Routes = []wire.Route{{Dst: netip.MustParsePrefix("10.231.10.0/24"), Via: netip.MustParseAddr("10.231.9.1")}}
	r.create()
	r.bringUp()
	guest, err := r.d.Connect(r.ctx, r.node(), r.spec)
	r.must(err)
	defer guest.Close()
	shows := func(script, want string) {
		t.Helper()
		var output bytes.Buffer
		if r.must(guest.Run(r.ctx, driver.Command{Argv: []string{"sh", "-ec", script}, Stdout: &output})); strings.TrimSpace(output.String()) != want {
			t.Fatalf("%s: got %q, want %q", script, &output, want)
		}
	}
	const routes = "ip route | grep via | cut -d' ' -f1-5"
	shows("cat /chained /proc/cmdline /proc/sys/kernel/hostname",
		"chained\n"+defaultTemplate+" ip=10.231.8.10::10.231.8.1:255.255.255.0:vm:eth0:off init=/first"+firecrackertest.Added+"\nvm")
	shows(routes+"; ip route del 10.231.10.0/24", "default via 10.231.8.1 dev eth0\n10.231.10.0/24 via 10.231.9.1 dev eth1")
	r.differs("route 10.231.10.0/24")

	r.spec.Wiring.Links[0].Gateway = lan.Gateway.Next()
	r.must(r.d.Update(r.ctx, r.node(), r.spec))
	shows(routes, "default via 10.231.8.2 dev eth0\n10.231.10.0/24 via 10.231.9.1 dev eth1")
	r.asked("InstanceStart", 1)

	t.Log("A new key and password revoke the old ones.")
	r.spec.SetCredentials = true
	for _, name := range []string{"old", "new"} {
		public := r.Sh(`ssh-keygen -q -t ed25519 -N '' -f "$1"; cut -d' ' -f1,2 "$1.pub"`, name)
		r.spec.Login.Password, r.spec.Login.PrivateKey = name, func() ([]byte, error) { return os.ReadFile(filepath.Join(r.Repo, name)) }
		r.differs("credentials")
		r.must(r.d.Update(r.ctx, r.node(), r.spec))
		r.differs("")
		shows("tail -n 1 /root/.ssh/authorized_keys; grep -c '^root:.2a' /etc/shadow", public+"\n1")
	}
	shows("grep -cF '"+r.Sh("cut -d' ' -f2 old.pub")+"' /root/.ssh/authorized_keys || true", "0")

	r.Sh(`cp "$1" "$2"`, r.path("agent_key"), r.path("host_key"))
	_, err = r.d.Connect(r.ctx, r.node(), r.spec)
	r.fails(err, "which the agent gave it")
}

// TestRealFirecracker is the one test that CI may skip, by this name.
func TestRealFirecracker(t *testing.T) {
	binary, kernel := os.Getenv("HPT_TEST_FIRECRACKER"), os.Getenv("HPT_TEST_FIRECRACKER_KERNEL")
	if binary == "" {
		t.Skip("HPT_TEST_FIRECRACKER names no Firecracker binary")
	}
	if kernel == "" {
		t.Fatal("set HPT_TEST_FIRECRACKER_KERNEL too, to a kernel as described in docs/firecracker.md")
	}
	guest, host := testhost.Guest(t), enter(t)
	if host == nil {
		return
	}
	jailer := filepath.Join(filepath.Dir(binary), strings.Replace(filepath.Base(binary), "firecracker", "jailer", 1))
	r := newRig(t, host.Host, driver.Substrate{Type: "firecracker", Binary: binary, Jailer: jailer})
	r.useGuest(guest, kernel)
	for name, direct := range map[string]bool{"jailed": false, "direct": true} {
		t.Run(name, func(t *testing.T) {
			inner := *r
			inner.t, inner.spec.Firecracker.AllowDirect = t, direct
			inner.conforms(func(options driver.Options) *Driver {
				d, err := Open(options)
				inner.must(err)
				d.units = r.units
				return d
			})
		})
	}
	if len(r.Warnings) > 0 {
		t.Errorf("a guest did not shut down by itself: %q", r.Warnings)
	}
}
