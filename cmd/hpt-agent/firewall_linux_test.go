package main

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vishvananda/netns"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const (
	dropPolicy = "[[firewall]]\ndefault = 'drop'\n"
	// hardenedHost has the policy before the rule for SSH, with other steps in between.
	hardenedHost = dropPolicy + `
[[sysctl]]
name  = "net.bridge.bridge-nf-call-arptables"
value = 0

[[kernel_module]]
name = "br_netfilter"

[[mount]]
dest    = "/srv/my data"
device  = "/srv/disk"
type    = "ext4"
options = "loop,noexec"

[[system]]
hostname = "hardened"

[[firewall]]
name = "ssh"
port = 22

[[firewall]]
name    = "private"
port    = 8081
verdict = "drop"
`
	openPort = "[[firewall]]\nname = 'web'\nport = 7000\n"
)

// One boot serves all that needs the real Docker, sshd and systemd.
func TestAHardenedHostBesideDockerAndThroughABoot(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	const kept = "/srv/site.toml"
	if testhost.Reboots(t) > 0 {
		shell(t, `nft list table inet filter; nft list chain inet hpt_firewall input | grep 'policy drop'
			at() { systemctl show --value -p ActiveEnterTimestampMonotonic $1; }
			test "$(at hpt-firewall)" -le "$(at network-pre.target)"`)
		wantNoProcess(t, kept)
		return
	}
	linkToOutside(t)
	shell(t, `truncate -s 8M /srv/disk; mke2fs -qt ext4 /srv/disk
		mkdir -p /srv/image/bin; cp /bin/busybox /srv/image/bin; echo hello >/srv/image/index.html
		busybox httpd -p 7000 -h /srv/image; busybox httpd -p 7001 -h /srv/image
		systemctl start docker; tar -cC /srv/image . | docker import - web
		docker run -d -p 8080:80 -p 8081:80 web /bin/busybox httpd -f -h /`)
	repo := gittest.New(t)
	run := []string{"run", "--once", "--source", serveFromOutside(t, repo)}
	push := func(config, status string) result {
		t.Helper()
		repo.Commit(map[string]string{"site.toml": config})
		r := agent(t, run...)
		if r.Status != status {
			t.Fatalf("the run did not end as %s:\n%s", status, r.stdout)
		}
		return r
	}
	wantReached(t, "10.200.0.2:7001", "[fd00::2]:7001", "10.200.0.2:8081")

	t.Log("A policy alone would shut out sshd.")
	if r := push(dropPolicy, converge.Failed); !strings.Contains(r.stdout, "add a rule that accepts port 22") {
		t.Fatal(r.stdout)
	}
	push(hardenedHost+openPort, converge.Converged)
	wantReached(t, "10.200.0.2:7000", "[fd00::2]:7000", "10.200.0.2:8080")
	wantDropped(t, "10.200.0.2:7001", "[fd00::2]:7001", "10.200.0.2:8081")

	t.Log("The lifeline undoes a rule that cuts off the source.")
	repo.Commit(map[string]string{
		"hiera.yaml":       "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n",
		"data/common.yaml": "hpt::lifeline: 1s\n",
	})
	cutOff := "[[firewall]]\nname = 'egress'\ndirection = 'out'\nto = '10.200.0.1'\nverdict = 'reject'\n"
	if r := push(hardenedHost+openPort+cutOff, converge.RolledBack); r.Rollback.Cause != "lifeline" {
		t.Fatal(r.stdout)
	}

	t.Log("A rule that leaves the config closes its port, but not the last for SSH.")
	repo.Commit(map[string]string{"data/common.yaml": "hpt::lifeline: 10m\n"})
	push(hardenedHost, converge.Converged)
	wantDropped(t, "10.200.0.2:7000")
	repo.Commit(map[string]string{"site.toml": strings.Replace(hardenedHost, "name = \"ssh\"\nport = 22", "name = 'other'\nport = 23", 1)})
	if r := agent(t, run...); r.status == 0 || !strings.Contains(r.stdout, "would shut out SSH") {
		t.Fatal(r.stdout)
	}

	t.Log("The rules outlast the flushes of nftables.service, and socket activation counts as sshd.")
	shell(t, `listed() { nft list chain inet hpt_firewall input | grep -q 'dport 22 accept'; }
		settled() { systemctl start hpt-firewall; listed; }
		listed; systemctl enable nftables; systemctl restart nftables; settled; systemctl reload nftables; settled
		systemctl stop ssh.service; systemctl start ssh.socket
		printf '[[firewall]]\nname = "ssh"\nport = 2222\n' >/srv/moved.toml`)
	if r := agent(t, "apply", "/srv/moved.toml"); !strings.Contains(r.stdout, "listens on [::]:22") {
		t.Fatal(r.stdout)
	}
	if err := os.WriteFile(kept, []byte(hardenedHost), 0o644); err != nil {
		t.Fatal(err)
	}
	shell(t, "docker kill $(docker ps -q)")
	testhost.Reboot(t)
}

// linkToOutside joins the host, as 10.200.0.2 and fd00::2, to the network namespace "outside".
func linkToOutside(t *testing.T) {
	shell(t, `printf '[Match]\nName=outward veth*\n[Link]\nUnmanaged=yes\n' >/etc/systemd/network/10-outward.network; networkctl reload
		ip netns add outside; ip link add outward type veth peer name eth0 netns outside
		ip addr add 10.200.0.2/24 dev outward; ip addr add fd00::2/64 dev outward nodad; ip link set outward up
		ip netns exec outside sh -ec 'ip addr add 10.200.0.1/24 dev eth0; ip addr add fd00::1/64 dev eth0 nodad; ip link set eth0 up'`)
}

// serveFromOutside serves a repository from the far end of the test's link.
func serveFromOutside(t *testing.T, repo *gittest.Repo) (url string) {
	var listener net.Listener
	listening := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with the goroutine
		outside, err := netns.GetFromName("outside")
		if err == nil {
			err = netns.Set(outside)
		}
		if err == nil {
			listener, err = net.Listen("tcp", "10.200.0.1:80")
		}
		listening <- err
	}()
	if err := <-listening; err != nil {
		t.Fatal(err)
	}
	go http.Serve(listener, gittest.Backend(t, repo)) //nolint:errcheck // it ends with the machine
	return "http://10.200.0.1/" + filepath.Base(repo.Bare)
}

func wantReached(t *testing.T, addresses ...string) {
	t.Helper()
	shell(t, "ip netns exec outside curl -fsSg --retry 30 --retry-delay 1 --retry-all-errors --fail-early http://"+strings.Join(addresses, " http://"))
}

func wantDropped(t *testing.T, addresses ...string) {
	t.Helper()
	for _, address := range addresses {
		const timedOut = "28"
		if got := shell(t, "ip netns exec outside curl -sg --connect-timeout 1 http://"+address+" || echo $?"); got != timedOut {
			t.Errorf("%s answered %q", address, got)
		}
	}
}
