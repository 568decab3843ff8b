package firecracker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecrackertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const site = `
substrate "firecracker" {
  alias  = "local"
  binary = %q
  jailer = %q
}
resource "sysbox_kernel" "linux" {
  substrate        = "firecracker"
  architecture     = "amd64"
  source           = "%[3]s/kernel"
  cmdline_template = "first"
}
resource "sysbox_image" "root" {
  substrate    = "firecracker"
  kind         = "rootfs"
  source       = "%[3]s/base.ext4"
  architecture = "amd64"
  guest_family = "linux"
}
resource "sysbox_network" "lan" {
  cidr = "10.231.8.0/24"
}
resource "sysbox_node" "vm" {
  substrate = "firecracker"
  image     = sysbox_image.root.id
  lifecycle {
    replace = true
  }
  link "lan" {
    network = sysbox_network.lan.id
    ip      = "10.231.8.10/24"
  }
}
`

// A deployment is the real agent with one node.
type deployment struct {
	*steptest.Host
	t     *testing.T
	state string
}

func deploy(t *testing.T) deployment {
	d := deployment{steptest.NewHost(t), t, filepath.Join(t.TempDir(), "the $state %n")}
	programs := firecrackertest.Install(t, "")
	d.Sh(smallImage+`; printf %s "$1" >site.hcl; : >agent.toml`, fmt.Sprintf(site, programs.Binary, programs.Jailer, d.Repo))
	return d
}

func (d deployment) agent(succeeds bool, want string, args ...string) {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), testhost.Binary(d.t), append([]string{"--config", "agent.toml", "--state-dir", d.state}, args...)...)
	cmd.Dir = d.Repo
	if output, err := cmd.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(output), want) {
		d.t.Fatalf("%q: want %q, got %v:\n%s", args, want, err, output)
	}
}

func TestHostWithoutKVMOrSystemd(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	d := deploy(t)
	d.Sh(`sed -i -e '/^  binary/d' -e '/^  jailer/d' -e '/^resource "sysbox_network"/,/^}/d' -e '/^  link/,/^  }/d' site.hcl`)
	for _, want := range []string{"no KVM device", "firecracker is not installed", "jailer is not installed", "systemd is not running"} {
		d.agent(false, want, "apply", "site.hcl")
	}
	d.Expect(`find "$1" -name rootfs.ext4 -o -name machine.json`, "", d.state)
}

func TestMachineRunsInATransientUnit(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	// Nothing opens it, so any device will do.
	const kvm = "/dev/kvm"
	d := deploy(t)
	d.Sh(`ln -sf null "$1"; systemctl stop systemd-networkd.socket systemd-networkd`, kvm) // here networkd claims every tap
	d.agent(true, "sysbox_node.vm", "apply", "site.hcl")
	name := d.Sh(`ls "$1"/nodes/firecracker/machines`, d.state)
	const mainPID, shutdowns = `systemctl show -P MainPID "$1"`, `journalctl --sync; journalctl -u "$1" | grep -c 'the guest shut down'`
	pid := d.Sh(mainPID, name)
	d.Expect(`systemctl show -P Transient "$1"; stat -c %u /proc/$2`, fmt.Sprint("yes\n", userOf(name)), name, pid)
	d.agent(true, " 0 changed", "apply", "site.hcl")

	// As when the host shuts down, and comes back with neither units nor devices.
	d.Sh(`systemctl stop "$1"; for device in /sys/class/net/hpt*; do ip link del "${device##*/}"; done`, name)
	d.Expect(shutdowns, "1", name)
	d.agent(true, "stopped", "apply", "site.hcl")
	pid = d.Sh(mainPID, name)

	d.Sh(`sed -i s/first/dies/ site.hcl; rm "$1"`, kvm)
	d.agent(false, "no KVM device at /dev/kvm", "apply", "site.hcl")
	d.Expect(mainPID, pid, name)
	if err := os.Symlink("null", kvm); err != nil {
		t.Fatal(err)
	}
	const disk = `stat -c %i "$1"/nodes/firecracker/machines/*/rootfs.ext4`
	first := d.Sh(disk, d.state)
	d.agent(false, "the guest died", "apply", "site.hcl") // which only the journal knows
	d.Expect(shutdowns, "2", name)
	d.Expect(disk+`; systemctl is-active "$2"`, first+"\nactive", d.state, name)

	d.Sh("sed -i s/dies/third/ site.hcl")
	d.agent(true, "cmdline_template", "apply", "site.hcl")
	d.Sh(`rm "$1"/nodes/firecracker/machines/*/run/*/*/root/api.sock`, d.state) // so it has to be killed
	d.agent(true, "sysbox_node.vm", "destroy", "--yes")
	d.Expect(`systemctl show -P LoadState "$1"; find /sys/class/net -name 'hpt*' | wc -l; cd "$2"/nodes/firecracker; find . -type f -printf '%h\n'`,
		"not-found\n0\n./kept\n./kept", name, d.state) // not the disk of the guest that died
}
