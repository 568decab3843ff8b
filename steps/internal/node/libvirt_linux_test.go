package node_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirttest"
)

// A hypervisor is a site whose host has libvirt.
type hypervisor struct {
	*site
	*libvirttest.Daemon
}

// enterHypervisor returns nil outside the rerun.
func enterHypervisor(t *testing.T) *hypervisor {
	t.Parallel()
	testhost.Binary(t) // the reruns then share one build
	daemon := libvirttest.Enter(t)
	if daemon == nil {
		return nil
	}
	s := newSite(t)
	s.host.Path = daemon.Netns
	return &hypervisor{s, daemon}
}

func (h *hypervisor) declare(image string, body ...string) string {
	return block(`substrate "libvirt"`, `alias = "local"`, fmt.Sprintf("uri = %q", h.URI)) +
		block(`resource "sysbox_image" "disk"`, `substrate = "libvirt"`, `kind = "qcow2"`, fmt.Sprintf("source = %q", image),
			`architecture = "amd64"`, `guest_family = "linux"`) +
		block(`resource "sysbox_network" "lan"`, `cidr = "10.72.0.0/24"`) +
		block(`resource "sysbox_node" "vm"`, append([]string{`substrate = "libvirt"`, "image = sysbox_image.disk.id", mayReplace}, body...)...)
}

const mayReplace = "lifecycle { replace = true }"

// blank returns an image that has nothing to boot.
func (h *hypervisor) blank(name string, options ...string) string {
	path := filepath.Join(h.dir, name+".qcow2")
	h.host.Run("qemu-img create -q -f qcow2 " + strings.Join(options, " ") + " " + path + " 8M")
	return path
}

// domain returns the UUID of the one domain, and an ID that changes as it restarts.
func (h *hypervisor) domain() (uuid, life string) {
	uuid, life, _ = strings.Cut(h.Sh(`u=$(virsh list --all --uuid); echo $u $(virsh domid $u)`), " ")
	return uuid, uuid + " " + life
}

func (h *hypervisor) cutPower() { h.Sh("virsh destroy $(virsh list --uuid)") }

// wantNoTrace allows only so many kept disks, each with its base.
func (h *hypervisor) wantNoTrace(kept int) {
	h.t.Helper()
	equal(h.t, "the domains", h.Sh("virsh list --all --name"), "")
	equal(h.t, "the host's network", h.host.Run("{ ip -o link; nft list ruleset; } | grep hpt || true"), "")
	equal(h.t, "the files", h.Sh("cd "+libvirttest.Images+`; find . -type f -path './hpt-*' ! -path '*/bases/*' | sed 's,.*/kept/[^/]*/,kept/,' | sort`),
		strings.TrimSpace(strings.Repeat("kept/base.qcow2\n", kept)+strings.Repeat("kept/disk.qcow2\n", kept)))
}

const guestBody = `
memory = 256
env    = { GREETING = env("GREETING") }
link "back" {
  network = sysbox_network.back.id
  ip      = "10.73.0.10/24"
}
route {
  dst = "10.99.0.0/16"
  via = "10.73.0.1"
}
provider "libvirt" {
  network_init       = "cloud_init"
  disk_size          = "1GiB"
  ssh_user           = "ops"
  ssh_pass           = env("PASSWORD")
  ssh_authorized_key = env_optional("KEY")
}
provisioner "file" {
  source      = "index.html"
  destination = "/srv/www/"
}
provisioner "exec" {
  program = "echo $(id -un) $GREETING >>provisioned; /sbin/httpd -p 8080 -h /srv/www; /sbin/httpd -p 8081 -h /srv/www"
}`

func TestLibvirtGuest(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	image, key := filepath.Join(testhost.Guest(t), "disk.qcow2"), filepath.Join(h.dir, "key")
	digest := h.host.Run("sha256sum <" + image)
	h.env = []string{"GREETING=a-secret-greeting", "PASSWORD=a-secret-password", "KEY=" + h.host.Run("ssh-keygen -q -t ed25519 -N '' -f "+key+"; cat "+key+".pub")}
	h.repo.Commit(map[string]string{"index.html": "from the guest"})
	config := block(`resource "sysbox_network" "back"`, `cidr = "10.73.0.0/24"`) + h.declare(image, linkBlock(10), guestBody) +
		imageBlock(sleeper(t).Name) + nodeBlock("peer", linkBlock(20), block(`provisioner "exec"`, `program = "echo from the container >/tmp/index.html; httpd -h /tmp"`))
	h.push(config)
	if output := h.succeeds("run", "--once"); !strings.Contains(output, "the guest is emulated") {
		t.Errorf("no warning of emulation in:\n%s", output)
	}
	uuid, life := h.domain()
	peer, ip := h.node("node.peer"), "10.72.0.10"
	ssh := func(script string) string {
		t.Helper()
		return peer.network().Run(fmt.Sprintf("ssh -q -F none -i %s -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null ops@%s '%s' 2>/dev/null", key, ip, script))
	}
	const routes = "ip route | grep via | cut -d\" \" -f1-5"
	equal(t, "the guest", ssh(`cat provisioned; . /etc/profile; echo $GREETING; hostname; cat /sys/block/vda/size; sudo cut -d: -f2 /etc/shadow | grep -c ^.2a; `+routes),
		"ops a-secret-greeting\na-secret-greeting\nvm\n2097152\n1\n10.99.0.0/16 via 10.73.0.1 dev eth1")
	equal(t, "who can read its env", ssh("sudo grep -rl a-secret-greeting /etc/profile.d /etc/hpt-agent.env | xargs stat -c %U:%a"), "root:600")
	equal(t, "nodes exec", h.succeeds("nodes", "exec", "vm", "id", "-un"), "ops\n")
	h.runs()

	t.Log("The guest and a container reach each other, until a firewall says no.")
	equal(t, "the container's page", ssh("/sbin/wget -qO- http://10.72.0.20/"), "from the container")
	peer.shows("wget -qO- http://10.72.0.10:8081/", "from the guest")
	h.push(config + block(`resource "sysbox_firewall" "vm"`, "attach_to = sysbox_node.vm.id", `default_output = "accept"`,
		block(`rule "in"`, `direction = "input"`, `verdict = "accept"`, `protocol = "tcp"`, `destination_ports = ["22", "8080"]`)))
	h.runs("create firewall.vm")
	peer.network().Blocked("tcp 10.72.0.10:8081")
	peer.shows("wget -qO- http://10.72.0.10:8080/", "from the guest")

	t.Log("SSH access comes and goes.")
	visitor := h.host.Run("ssh-keygen -q -t ed25519 -N '' -f " + key + "2; cat " + key + "2.pub")
	access := block(`resource "sysbox_ssh_access" "visit"`, "node = sysbox_node.vm.id", fmt.Sprintf("authorized_keys = [%q]", visitor))
	h.edit("site.hcl", `resource "sysbox_firewall"`, access+`resource "sysbox_firewall"`)
	h.fails("takes passwords", "run", "--once")
	ssh(`sudo sh -c "sed -i /^PasswordAuth/s/yes/no/ /etc/ssh/sshd_config /etc/ssh/sshd_config.d/* || true"`)
	h.want(h.changes("run", "--once", "--retry"), "create ssh_access.visit")
	key += "2"
	equal(t, "the visitor", ssh("id -un"), "ops")
	key = strings.TrimSuffix(key, "2")
	h.edit("site.hcl", access, "")
	h.runs("remove ssh_access.visit")
	equal(t, "the visitor's keys", ssh("grep -c hpt-agent: .ssh/authorized_keys || true"), "0")

	t.Log("A new key and password revoke the old ones, in the guest and in its seed, and the disk grows.")
	const hash = "sudo grep ^ops: /etc/shadow | cut -d: -f2"
	oldHash, oldKey := ssh(hash), strings.Fields(h.host.Run("cat " + key + ".pub"))[1]
	key += "2"
	h.env = []string{h.env[0], "PASSWORD=a-secret-successor", "KEY=" + visitor}
	h.edit("site.hcl", `"1GiB"`, `"2GiB"`)
	h.runs("update node.vm disk_size,ssh_key,ssh_pass")
	if err := bcrypt.CompareHashAndPassword([]byte(ssh(hash)), []byte("a-secret-successor")); err != nil {
		t.Errorf("the guest does not have the new password: %v", err)
	}
	equal(t, "the size, and what is left of the old credentials",
		ssh(`cat /sys/block/vda/size; sudo cat .ssh/authorized_keys /dev/vdb | grep -acF -e `+oldKey+" -e "+strings.ReplaceAll(oldHash, "$", `\$`)+" || true"), "4194304\n0")

	t.Log("A lost route comes back, and another host key is refused.")
	ssh("sudo ip route del 10.99.0.0/16")
	h.runs("update node.vm route 10.99.0.0/16")
	ssh(`sudo sh -c "cd /etc/ssh; mv ssh_host_ed25519_key was; ssh-keygen -q -t ed25519 -N \"\" -f ssh_host_ed25519_key"`)
	h.fails("which the agent gave it", "run", "--once")
	ssh("sudo sh -c \"cd /etc/ssh; mv was ssh_host_ed25519_key; rm ssh_host_ed25519_key.pub; sync\"")
	_, now := h.domain()
	equal(t, "the domain", now, life)

	t.Log("A destroyed domain is started, and more memory restarts it on its disk.")
	h.cutPower()
	h.runs("update node.vm state")
	h.edit("site.hcl", "memory = 256", "memory = 320")
	h.runs("update node.vm memory")
	equal(t, "the guest", ssh(`cat provisioned; awk "/MemTotal/ { print (\$2 > 262144) }" /proc/meminfo`), "ops a-secret-greeting\n1")

	t.Log("A route changes as it runs, and an address by a restart.")
	_, life = h.domain()
	h.edit("site.hcl", "10.99.0.0/16", "10.98.0.0/16")
	h.runs("update node.vm routes")
	equal(t, "the routes, and those in the seed for a reboot", ssh(routes+`; sudo grep -ao "10.9..0.0/16" /dev/vdb`), "10.98.0.0/16 via 10.73.0.1 dev eth1\n10.98.0.0/16")
	_, now = h.domain()
	equal(t, "the domain", now, life)
	ip = "10.72.0.11"
	h.edit("site.hcl", "10.72.0.10/24", ip+"/24")
	h.succeeds("run", "--once")
	equal(t, "the guest", ssh("cat provisioned; "+routes), "ops a-secret-greeting\n10.98.0.0/16 via 10.73.0.1 dev eth1")
	now, _ = h.domain()
	equal(t, "the domain", now, uuid)
	equal(t, "the image", h.host.Run("sha256sum <"+image), digest)
	equal(t, "the base", h.host.Run("cat "+libvirttest.Images+"/*/hpt-*/base.qcow2 | sha256sum"), digest)
	if printed := h.printed.String() + h.host.Run("grep -rs a-secret "+h.stateDir()+" || true") + h.Sh("virsh dumpxml "+uuid); strings.Contains(printed, "a-secret") {
		t.Errorf("a secret is in:\n%s", printed)
	}

	h.push(`output "left" { value = "nothing" }`)
	h.succeeds("run", "--once", "--prune")
	h.wantNoTrace(1)
	h.Sh("qemu-img check " + libvirttest.Images + "/*/kept/*/disk.qcow2")
}

func TestLibvirtFaults(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	first := h.blank("first")
	config := h.declare(first, "memory = 64", linkBlock(10))
	h.push(strings.Replace(config, "libvirt-sock", "no-sock", 1))
	h.fails("install and start libvirtd", "run", "--once")

	t.Log("A domain that does not start is not left behind.")
	h.push(config)
	h.Sh("chmod 700 " + libvirttest.Images)
	h.fails("cannot start the domain", "run", "--once")
	equal(t, "what is left", h.Sh("virsh list --all --name; find "+libvirttest.Images+" -type f")+h.host.Run("ip link show type tun"), "")
	h.Sh("chmod 711 " + libvirttest.Images)
	h.runs("create node.vm state")
	uuid, life := h.domain()

	t.Log("What cannot replace the node leaves it running.")
	h.host.Run("ip link set lo up; echo text >" + h.dir + "/text")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "9999")
		_, _ = w.Write([]byte("QFI\xfb"))
	}))
	defer server.Close()
	files := "find " + libvirttest.Images + " | sort"
	before, second := h.Sh(files), h.blank("second", "-o cluster_size=4096")
	provider := func(line string) string {
		return "memory = 64\n" + block(`provider "libvirt"`, `network_init = "cloud_init"`, line)
	}
	for _, fault := range []struct{ old, with, want string }{
		{first + `"`, second + "\"\nsha256 = \"" + strings.Repeat("0", 64) + `"`, "sha256"},
		{first, server.URL + "/disk.qcow2", "cannot fetch"},
		{first, h.dir + "/text", "not in the qcow2 format"},
		{first, h.blank("overlay", "-F qcow2 -b", first), "depends on another file"},
		{"memory = 64", provider(`machine_type = "abacus"`), "abacus"},
		{"memory = 64", provider("disk_size = 4\nssh_user = \"ops\""), "raise disk_size"},
		{`alias = "local"`, "alias = \"local\"\ndomain_type = \"kvm\"", "cannot use KVM"},
	} {
		h.push(strings.Replace(config, fault.old, fault.with, 1))
		h.fails(fault.want, "run", "--once")
		_, now := h.domain()
		equal(t, "the domain after "+fault.want, now, life)
		equal(t, "the files after "+fault.want, h.Sh(files), before)
	}

	t.Log("A paused domain goes on, and one that lost its tap is restarted, by force if it must be.")
	h.push(strings.Replace(config, "memory = 64", "memory = 64\ntimeout = \"30s\"", 1))
	h.Sh("virsh suspend " + uuid)
	h.runs("update node.vm state")
	_, now := h.domain()
	equal(t, "the domain", now, life)
	h.host.Run("ip link del $(ip -o link show type tun | cut -d: -f2)")
	if output := h.succeeds("run", "--once"); !strings.Contains(output, "its power was cut") {
		t.Errorf("no warning of the forced stop in:\n%s", output)
	}
	h.host.Shows("ip link show type tun", "LOWER_UP")

	t.Log("Another image replaces the node.")
	h.cutPower()
	h.edit("site.hcl", first, second)
	h.runs("replace node.vm image")
	if now, _ := h.domain(); now == uuid {
		t.Error("the domain was not replaced")
	}
	h.host.Run("cmp " + libvirttest.Images + "/*/hpt-*/base.qcow2 " + second + "; cmp " + libvirttest.Images + "/*/kept/*/base.qcow2 " + first)

	t.Log("A domain that someone has taken over keeps its disk.")
	h.Sh("u=$(virsh list --uuid); virsh destroy $u; virsh domrename $u mine; virsh metadata $u urn:hpt-agent:node --config --remove")
	h.push(config)
	h.fails("mine has its files in", "run", "--once")

	t.Log("The files of a domain that was undefined by hand go with its node.")
	h.Sh("virsh undefine mine")
	h.succeeds("destroy", "--yes")
	h.wantNoTrace(2)

	t.Log("An imported domain is not touched, and its disk is never deleted.")
	disk := h.Foreign("legacy")
	h.Sh("virsh start legacy")
	before = h.Sh("virsh dumpxml legacy")
	h.push(config + block(`data "sysbox_node" "found"`, `substrate = "libvirt"`, `id = "legacy"`) +
		block(`output "seen"`, `value = "${data.sysbox_node.found.running} ${data.sysbox_node.found.image}"`))
	h.succeeds("import", "sysbox_node.vm", "legacy")
	h.runs("create network.lan")
	if seen := h.succeeds("output", "seen"); !strings.Contains(seen, "true "+disk) {
		t.Errorf("the data source gave %q", seen)
	}
	equal(t, "the imported domain", h.Sh("virsh dumpxml legacy"), before)
	h.push(strings.Replace(config, "memory = 64", "memory = 96\nvcpus = 2\ntimeout = \"30s\"", 1))
	h.runs("update node.vm vcpus,memory")
	equal(t, "its size", h.Sh(`virsh dominfo legacy | awk '/^(CPU.s|Max)/ { printf "%s ", $2 $3 }'`), "2 memory:98304")
	h.cutPower()
	h.succeeds("destroy", "--yes")
	h.wantNoTrace(2)

	t.Log("It is there still if its replacement fails, and goes once one is up.")
	h.Foreign("legacy")
	h.push(config)
	h.succeeds("import", "sysbox_node.vm", "legacy")
	h.succeeds("run", "--once")
	before = h.Sh("virsh dumpxml legacy")
	h.setRollback(false)
	h.edit("site.hcl", "memory = 64", "memory = 64"+unreachableBody)
	h.fails("the old one is back", "run", "--once")
	equal(t, "the domains", h.Sh("virsh dumpxml $(virsh list --all --name)"), before)
	h.push(strings.Replace(config, "memory = 64", "memory = 64\nenv = { A = \"b\" }", 1))
	h.runs("replace node.vm env")
	h.cutPower()
	h.succeeds("destroy", "--yes")
	h.wantNoTrace(3)
	if _, err := os.Stat(disk); err != nil {
		t.Error(err)
	}
}
