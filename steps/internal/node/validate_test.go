package node_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Each comment in the fixture is an error that its line must get, and there is no other.
func TestCompileErrors(t *testing.T) {
	t.Parallel()
	for _, config := range []string{wrongAlone, wrongTogether} {
		dir := t.TempDir()
		config = sound + config
		gittest.Write(t, dir, map[string]string{"site.hcl": config, "agent.toml": ""})
		output, _ := exec.CommandContext(t.Context(), testhost.Binary(t), "validate", dir,
			"--config", filepath.Join(dir, "agent.toml"), "--state-dir", filepath.Join(dir, "state")).CombinedOutput()
		got := map[int]string{}
		for _, diagnostic := range strings.Split(string(output), "Error: ")[1:] {
			place := regexp.MustCompile(`(?m)^ *on \S*site.hcl line (\d+):\n.*\n`)
			if found := place.FindStringSubmatch(diagnostic); found != nil {
				line, _ := strconv.Atoi(found[1])
				got[line] += place.ReplaceAllString(diagnostic, "")
			}
		}
		for i, line := range strings.Split(config, "\n") {
			if _, want, wrong := strings.Cut(line, "# "); wrong != (got[i+1] != "") || !strings.Contains(got[i+1], want) {
				t.Errorf("line %d, %s: got %q", i+1, strings.TrimSpace(line), got[i+1])
			}
		}
	}
}

const sound = `
resource "sysbox_image" "oci" {
  substrate    = "docker"
  kind         = "oci"
  source       = env("IMAGE")
  architecture = "x86_64"
  guest_family = "linux"
}
resource "sysbox_image" "rootfs" {
  substrate    = "firecracker"
  kind         = "rootfs"
  source       = "/srv/root.ext4"
  architecture = "amd64"
  guest_family = "linux"
}
resource "sysbox_network" "nat" {
  cidr = "10.0.0.0/24"
  nat  = true
}
resource "sysbox_network" "lab" { cidr = "10.0.1.0/24" }
resource "sysbox_node" "sound" {
  substrate = "docker"
  image     = "oci"
  memory    = env("MEMORY")
  link "a" {
    network = "nat"
    ip      = "10.0.0.2/24"
    mac     = "02:00:00:00:00:01"
  }
  link "b" {
    network = "lab"
    ip      = "10.0.1.1/24"
  }
  port {
    target    = 80
    published = 80
    exposure  = "host"
  }
}
`

const wrongAlone = `
resource "sysbox_node" "inline" {
  substrate = "docker"
  image     = "Postgres::17" # write NAME[:TAG]
}
resource "sysbox_image" "wrong" {
  substrate    = "libvirt"
  kind         = "oci"        # libvirt takes images of kind qcow2
  source       = "Upper Case" # write NAME[:TAG]
  architecture = "x64"        # not an architecture
  guest_family = "linux"
  sha256       = "sha256:12"  # 64 hexadecimal digits
  size         = "1.5G"       # whole number
}
resource "sysbox_kernel" "wrong" {
  substrate    = "docker" # only Firecracker
  architecture = "amd64"
  source       = "/boot/vmlinux"
}
resource "sysbox_node" "wrong" {
  substrate = "docker"
  image     = "rootfs"     # is for firecracker
  vcpus     = 0            # from 1 to
  memory    = 2            # counts MiB
  env       = { "A=" = 1 } # name of a variable
  link "a" {
    network = "lab"
    ip      = "10.0.2.5/24"       # outside sysbox_network.lab
    gw      = "10.0.1.1"          # no neighbour
    mac     = "01:00:00:00:00:01" # unicast
    aliases = ["a b"]             # not a host name
  }
  link "b" {
    network = "lab"
    ip      = "10.0.1.255/24" # first or last
  }
  route {
    dst = "10.5.0.1/16" # write 10.5.0.0/16
    via = "10.9.9.9"    # no neighbour
  }
  port {
    target    = 70000  # from 1 to 65535
    published = 80
    exposure  = "host" # nat = true
  }
  port {
    target    = 80
    published = 81 # no effect
  }
  provisioner "exec" { # needs program
    source = "x"       # only provisioner "file"
  }
  provisioner "file" {
    source      = "x"
    destination = "x" # absolute
  }
  provider "docker" {
    pid_mode = "all"       # must be "host"
    binds    = ["../a:/a"] # leaves the repository
  }
}
resource "sysbox_node" "vm" {
  substrate = "firecracker"
  image     = "rootfs"
  link "a" {
    network = "nat"
    ip      = "10.0.0.1/24" # host's own address
  }
  link "b" {
    network = "lab"
    ip      = "fd00::1/64" # IPv6
  }
  connection "docker" {} # no connection "docker"
  provider "libvirt" {   # runs on firecracker
    network_init       = "cloud_init"
    disk_size          = "10737418240" # counts MiB
  }
}
resource "sysbox_router" "wrong" {
  substrate = "docker"
  image     = "oci"
  nat_from  = "a"
  nat_to    = "b" # no interface "b"
  interface "a" {
    network = "lab"
    ip      = "10.0.1.9" # prefix length
  }
}
resource "sysbox_ssh_access" "wrong" {
  node            = "sound"
  authorized_keys = ["ssh-ed25519 cut"] # key 1 is not
  bind_ip         = "10.0.1.2"          # has 10.0.1.1
}
`

const wrongTogether = `
resource "sysbox_node" "second" {
  substrate = "docker"
  image     = "oci"
  link "a" {
    network = "nat"
    ip      = "10.0.0.3/24"
    mac     = "02:00:00:00:00:01" # sysbox_node.sound already has
  }
  port {
    target    = 80
    published = 80 # already publishes port 80
    host_ip   = "127.0.0.1"
    exposure  = "host"
  }
  port {
    target    = 80
    published = 80
    protocol  = "udp"
    exposure  = "host"
  }
}
resource "sysbox_router" "third" {
  substrate = "firecracker" # needs a kernel
  image     = "rootfs"
  interface "a" {
    network = "lab"
    ip      = "10.0.1.1/24" # sysbox_node.sound already has 10.0.1.1
  }
}
resource "sysbox_ssh_access" "fourth" {
  node            = "second"
  authorized_keys = []
  bind_ip         = "127.0.0.1"
  port            = 80 # already publishes port 80
}
`
