package node_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/libvirttest"
)

// silent returns an image whose boot sector prints a line and heeds the power button.
func (h *hypervisor) silent(name string) string {
	line := name + " has no init\r\n"
	sector := make([]byte, 512)
	copy(sector, []byte{
		0x31, 0xc0, 0x8e, 0xd8, 0xbe, 0x00, 0x7d, // ds:si is the line
		0xba, 0xf8, 0x03, 0xb9, byte(len(line)), 0x00, 0xfc, 0xf3, 0x6e, // write it to the serial port
		0xba, 0x02, 0x06, 0xb8, 0x00, 0x01, 0xef, // enable ACPI's power button
		0xba, 0x00, 0x06, 0xfb, 0xf4, 0xed, 0xf6, 0xc4, 0x01, 0x74, 0xf8, // sleep until it is pressed
		0xba, 0x04, 0x06, 0xb8, 0x00, 0x20, 0xef, 0xf4, // power off
	})
	copy(sector[0x100:], line)
	copy(sector[510:], []byte{0x55, 0xaa})
	path := filepath.Join(h.dir, name)
	gittest.Write(h.t, h.dir, map[string]string{name: string(sector)})
	h.host.Run(fmt.Sprintf("truncate -s 8M %s; qemu-img convert -f raw -O qcow2 %[1]s %[1]s.qcow2", path))
	return path + ".qcow2"
}

// world describes the domains, their files, and the host's taps and rules.
func (h *hypervisor) world() string {
	return h.Sh("virsh list --all --uuid --name; virsh list --uuid; find "+libvirttest.Images+" -mindepth 2 ! -name kept ! -path '*/kept/*.half-made*' | sort") + "\n" +
		h.host.Run(`ip -o link show type tun | cut -d' ' -f2,3; nft list tables | sort | while read -r table; do nft list $table; done`)
}

const commonOnly = "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n"

func (h *hypervisor) setRollback(on bool) {
	h.repo.Commit(map[string]string{
		"hiera.yaml": commonOnly, "data/common.yaml": fmt.Sprintf("hpt::rollback: %t\n", on),
	})
}

func wall(port string) string {
	return block(`resource "sysbox_firewall" "vm"`, "attach_to = sysbox_node.vm.id", `default_output = "accept"`,
		block(`rule "in"`, `direction = "input"`, `verdict = "accept"`, `protocol = "tcp"`, `destination_ports = ["`+port+`"]`))
}

func TestLibvirtRestoresAGuestThatWasReachable(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	h.setRollback(true)
	guest := testhost.Guest(t)
	h.host.Run(fmt.Sprintf(`cd %s; echo "10.231.7.10 $(cat %s/host_key.pub)" >known; ssh-keygen -q -t ed25519 -N '' -f other; echo "10.231.7.10 $(cat other.pub)" >wrong`, h.dir, guest))
	declare := func(image string, body ...string) string {
		return strings.NewReplacer("10.72.0.0/24\"", "10.231.7.0/24\"\nnat = true", "10.72.0.", "10.231.7.").Replace(h.declare(image, body...))
	}
	good := declare(guest+"/disk.qcow2", "memory = 128", linkBlock(10), block(`provider "libvirt"`, `network_init = "preconfigured"`),
		block("port", "target = 22", "published = 2222", `exposure = "host"`),
		block(`connection "ssh"`, `password = "guest-password"`, `known_hosts = "`+h.dir+`/known"`),
		block(`provisioner "exec"`, `program = "true"`)) + wall("22")
	ssh := func(script string) string {
		return h.host.Run(fmt.Sprintf("ssh -q -F none -i %s/key -o ConnectTimeout=20 -o HostKeyAlias=10.231.7.10 -o UserKnownHostsFile=%s/known -p 2222 root@127.0.0.1 '%s' || true", guest, h.dir, script))
	}
	h.push(good)
	h.succeeds("run", "--once")
	equal(t, "the marker", ssh("echo precious >/marker; sync; cat /marker"), "precious")
	before := h.world()

	t.Log("A guest with a wrong host key is removed, and the rollback finds the old one as it was.")
	h.push(strings.NewReplacer("/known", "/wrong", "memory = 128", "memory = 128\n"+version("2")).Replace(good))
	output, _ := h.try("run", "--once", "--json")
	var report converge.Report
	if err := json.NewDecoder(strings.NewReader(output[max(strings.Index(output, "{"), 0):])).Decode(&report); err != nil || report.Status != converge.RolledBack ||
		!strings.Contains(report.Rollback.Reason, "the old one is back on its own disk") || !strings.Contains(report.Rollback.Reason, "is not the one in") ||
		len(report.Rollback.NotUndone) > 0 || slices.ContainsFunc(report.Steps, func(s converge.StepReport) bool { return s.Action != "" }) {
		t.Fatalf("want a rollback that has nothing to do, got %v:\n%s", err, output)
	}
	equal(t, "the host", h.world(), before)
	h.cutPower() // which spares a boot

	t.Log("So is one that never answers, with its own address and firewall. Nothing asks for a login, but the old guest gave one.")
	h.setRollback(false)
	h.push(declare(h.silent("mute"), "memory = 64", `timeout = "40s"`, linkBlock(11)) + wall("80"))
	output, ok := h.try("run", "--once")
	for _, want := range []string{"the old one is back on its own disk", "does not answer yet", "mute has no init"} {
		if ok || !strings.Contains(output, want) {
			t.Fatalf("want a failure with %q, got:\n%s", want, output)
		}
	}
	equal(t, "the host", h.world(), before)
	eventually(t, "the old guest serves its marker", func() bool { return ssh("cat /marker") == "precious" })
	h.cutPower()
	h.succeeds("destroy", "--yes")
	h.wantNoTrace(1)
}

// unreachableBody is the body of a node that starts, and into which the agent then has no way.
const unreachableBody = `
provider "libvirt" { network_init = "preconfigured" }
provisioner "exec" { program = "true" }`

func TestLibvirtBacksOffAfterAFailedReplacement(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	h.setRollback(false)
	image := h.silent("idle")
	h.push(h.declare(image, "memory = 64", linkBlock(10), unreachableBody) + wall("22"))
	h.fails("the new node failed, and was removed", "run", "--once")
	equal(t, "what is left of a first creation", h.Sh("virsh list --all --name; find "+libvirttest.Images+"/hpt-* -type f ! -path '*/kept/*' -links 1")+
		h.host.Run("ip -o link show type tun; nft list ruleset | grep hptt || true"), "")

	t.Log("A replacement that has failed does not take the old guest down again.")
	h.push(h.declare(image, "memory = 64", linkBlock(10)) + wall("80"))
	h.succeeds("run", "--once", "--only", "sysbox_image.disk", "--only", "sysbox_network.lan", "--only", "sysbox_node.vm") // the firewall gets no turn
	before := h.world()
	h.push(h.declare(image, "memory = 64", linkBlock(11), unreachableBody) + wall("22"))
	tries := func(args ...string) {
		t.Helper()
		h.fails("the old one is back on its own disk", args...)
		equal(t, "the host", h.world(), before)
	}
	const waits = "the old node stays, since its replacement failed: cannot connect"
	tries("run", "--once")
	_, life := h.domain()
	h.fails(waits, "plan")
	h.host.Run(`nft delete table bridge $(nft list tables bridge | while read -r _ _ name; do ! nft list table bridge $name | grep -q hptt || echo $name; done)`)
	h.fails(waits, "run", "--once")
	equal(t, "the host that lost its rules", h.world(), before)
	_, now := h.domain()
	equal(t, "the domain", now, life)

	t.Log("Meanwhile the old guest is kept up, and the operator or another declaration ends the wait.")
	h.cutPower()
	h.host.Run("ip link del $(ip -o link show type tun | cut -d: -f2)")
	h.fails(waits, "run", "--once")
	equal(t, "the host", h.world(), before)
	tries("run", "--once", "--retry")
	h.edit("site.hcl", `["22"]`, `["23"]`)
	tries("run", "--once")
	h.push(h.declare(image, "memory = 64", linkBlock(10)) + wall("80"))
	h.runs()
	h.succeeds("destroy", "--yes")
	h.wantNoTrace(1)
}

// relayToLibvirt passes a socket of the test's own on to the daemon. It calls seen
// before the daemon gets a request that changes a domain, and before the agent gets the reply.
func (h *hypervisor) relayToLibvirt(seen func() (pass bool)) (uri string) {
	const create, define, destroy, undefine = 9, 11, 12, 231 // in libvirt's remote_protocol.x
	dir, err := os.MkdirTemp("", "relay")                    // short enough for a socket
	if err != nil {
		h.t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(h.t.Context(), "unix", filepath.Join(dir, "socket"))
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _ = listener.Close(); _ = os.RemoveAll(dir) })
	forward := func(to, from net.Conn) {
		defer to.Close()
		for {
			var header struct{ Length, Program, Version, Procedure uint32 }
			if binary.Read(from, binary.BigEndian, &header) != nil ||
				slices.Contains([]uint32{create, define, destroy, undefine}, header.Procedure) && !seen() {
				return
			}
			_ = binary.Write(to, binary.BigEndian, header)
			_, _ = io.CopyN(to, from, int64(header.Length)-16)
		}
	}
	start, socket, _ := strings.Cut(h.URI, "socket=")
	go func() {
		for agent, err := listener.Accept(); err == nil; agent, err = listener.Accept() {
			if daemon, err := new(net.Dialer).DialContext(h.t.Context(), "unix", socket); err == nil {
				go forward(daemon, agent)
				go forward(agent, daemon)
			}
		}
	}()
	return start + "socket=" + listener.Addr().String()
}

func TestLibvirtReplacementSurvivesKills(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	var countdown atomic.Int32
	victims := make(chan *os.Process, 1)
	image, uri := h.silent("idle"), h.relayToLibvirt(func() bool {
		if countdown.Add(-1) != 0 {
			return true
		}
		_ = (<-victims).Kill()
		return false
	})
	declare := func(body ...string) string {
		return strings.Replace(h.declare(image, append(body, "memory = 64")...), h.URI, uri, 1)
	}
	gittest.Write(t, h.dir, map[string]string{
		"good.hcl": declare(linkBlock(10)), "bad.hcl": declare(linkBlock(11), unreachableBody) + wall("22"), "next.hcl": declare(linkBlock(10), `env = { A = "b" }`),
	})
	// A swap that fails undefines, defines, starts, destroys, undefines, defines and starts.
	// Each request is a point, and so is each reply.
	kill := func(point int32, config string) {
		t.Helper()
		h.Sh("for u in $(virsh list --uuid); do virsh destroy $u; done") // which spares the wait for a shutdown
		agent := h.command("apply", config)
		countdown.Store(point)
		if err := agent.Start(); err != nil {
			t.Fatal(err)
		}
		victims <- agent.Process
		if err := agent.Wait(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("the agent was to be killed at point %d, and ended with %v", point, err)
		}
	}
	h.succeeds("apply", "good.hcl")
	before := h.world()
	points := []int32{1, 3, 10}
	if testhost.Rounds(1) > 1 {
		points = []int32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	}
	for _, point := range points {
		kill(point, "bad.hcl")
		h.want(h.changes("plan", "good.hcl"), "update node.vm replacement")
		h.succeeds("apply", "good.hcl")
		equal(t, fmt.Sprint("the host after a kill at point ", point), h.world(), before)
	}

	t.Log("A replacement that was cut short is made by the next run, or destroyed with the old node.")
	old, _ := h.domain()
	kill(4, "next.hcl")
	h.want(h.changes("apply", "next.hcl"), "replace node.vm env")
	if now, _ := h.domain(); now == old || len(now) != len(old) {
		t.Fatalf("got the domains %q, want one in the place of %s", now, old)
	}
	kill(4, "bad.hcl")
	h.succeeds("destroy", "--yes")
	h.wantNoTrace(4) // two of them are incomplete
}

func TestLibvirtHoldsAReplacementThatWouldLoseTheDisk(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	h.setRollback(false)
	config := strings.Replace(h.declare(h.silent("idle"), "memory = 64", linkBlock(10)), mayReplace, "", 1)
	h.push(config)
	h.succeeds("run", "--once")
	uuid, life := h.domain()
	eventually(t, "nodes logs shows the console", func() bool { return strings.Contains(h.succeeds("nodes", "logs", "vm"), "idle has no init") })
	h.push(strings.Replace(config, `"vm"`, `"renamed"`, 1))
	h.fails("it looks like sysbox_node.vm under a new name", "run", "--once")
	h.push(strings.Replace(config, "memory = 64", "memory = 64\n"+version("2"), 1))
	h.fails("its replacement is held: the change to env", "run", "--once")
	_, now := h.domain()
	equal(t, "the domain", now, life)

	t.Log("Meanwhile the guest is kept up.")
	h.cutPower()
	h.fails("its replacement is held", "run", "--once")
	equal(t, "the running domain", h.Sh("virsh list --uuid"), uuid)

	t.Log("A larger disk needs no replacement.")
	h.push(strings.Replace(config, `guest_family = "linux"`, "size = 32", 1))
	h.runs("update node.vm disk_size")
	equal(t, "the disk", h.Sh("virsh domblkinfo "+uuid+" vda | awk '/Capacity/ { print $2 }'"), "33554432")
	h.cutPower()
}

func TestLibvirtGuestOutlastsRollbacks(t *testing.T) {
	h := enterHypervisor(t)
	if h == nil {
		return
	}
	well := block(`resource "check" "well"`, `cmd = "test ! -e `+h.dir+`/ill"`, `within = "0s"`)
	config := h.declare(h.silent("idle"), "memory = 64", linkBlock(10), `env = { SITE = env_optional("SITE") }`) + wall("22")
	h.env = []string{"SITE=north"}
	h.push(`output "left" { value = "nothing" }`)
	h.runs()

	t.Log("A guest that the failing run itself has made is removed.")
	h.push(config + failingCheck)
	h.rollsBack("check.never")
	h.wantNoTrace(1)

	t.Log("One that has been in use is only stopped, and the next try starts it on its disk.")
	h.push(config + well)
	h.succeeds("run", "--once")
	uuid, _ := h.domain()
	h.host.Run("touch " + h.dir + "/ill")
	for range 2 {
		h.fails("the virtual machine is only stopped", "run", "--once")
		equal(t, "the domain", h.Sh("virsh list --all --uuid; virsh domstate "+uuid), uuid+"\n\nshut off")
	}
	h.host.Run("rm " + h.dir + "/ill")
	h.want(h.changes("run", "--once", "--retry"), "update node.vm state")
	equal(t, "the running domain", h.Sh("virsh list --uuid"), uuid)

	t.Log("Though it may be replaced, that takes a commit.")
	_, life := h.domain()
	h.env = []string{"SITE=south"}
	h.runs()
	_, now := h.domain()
	equal(t, "the domain", now, life)

	t.Log("A revision that removes it can be rolled back too, so the removal waits for its probation.")
	h.env = []string{"SITE=north"}
	h.push(failingCheck)
	h.rollsBack("check.never")
	equal(t, "the running domain", h.Sh("virsh list --uuid"), uuid)
	h.repo.Commit(map[string]string{"site.hcl": well, "hiera.yaml": commonOnly, "data/common.yaml": "hpt::probation: 1ms\n"})
	h.runs("update node.vm state")
	equal(t, "the stopped domain", h.Sh("virsh list --inactive --uuid"), uuid)
	h.succeeds("run", "--once") // which ends the probation
	h.succeeds("run", "--once")
	h.wantNoTrace(2)
}
