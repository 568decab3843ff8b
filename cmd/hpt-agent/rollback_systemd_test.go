package main

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// shopConfig takes what nginx answers, whether ann has left, and the check's patience.
const shopConfig = `
[[user]]
name   = "ann"
groups = ["sudo"]
absent = %[2]t

[[exec]]
name = "setup"
cmd  = "echo setup >>/srv/log"

[[file]]
dest    = "/etc/nginx/conf.d/shop.conf"
content = "server { listen 127.0.0.1:8088; location / { return %[1]s; } }"
notify  = "service.nginx"

[[service]]
name     = "nginx"
running  = true
validate = "nginx -t"

[[check]]
name     = "shop"
http     = "http://127.0.0.1:8088/"
contains = "open"
within   = %[3]q
`

const shopExtras = `
[[exec]]
name = "migrate"
cmd  = "echo migrate >>/srv/log"

[[file]]
dest    = "/etc/systemd/system/worker.service"
content = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"

[[service]]
name    = "worker"
running = true
enabled = true

[[service]]
name    = "resolver"
running = false
enabled = false
masked  = true
`

func wantShell(t *testing.T, script, want string) {
	t.Helper()
	if got, _ := tryShell(script); got != want {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func wantRollback(t *testing.T, r result, revision, cause string, condemned bool) {
	t.Helper()
	if b := r.Rollback; r.status != 1 || r.Status != converge.RolledBack || b.Revision != revision || b.Cause != cause || b.Condemned != condemned {
		t.Fatalf("want %.12s rolled back for %s, condemned %t; got\n%s%s", revision, cause, condemned, r.stdout, r.stderr)
	}
}

func TestBadCommitsAreRolledBackUnderSystemd(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	t.Run("nginx", rollsBackNginx)
	t.Run("firewall", rollsBackAFirewall)
}

func rollsBackNginx(t *testing.T) {
	shell(t, "apt-get update -qq && apt-get install -qqy --no-install-recommends nginx")
	shell(t, `printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >/lib/systemd/system/resolver.service
		systemctl enable -q --now resolver`)
	repo := gittest.New(t)
	run := []string{"run", "--once", "--state-dir", t.TempDir(), "--source", gittest.HTTP(t, repo).URL}
	push := func(config string) string { return repo.Commit(map[string]string{"site.toml": config}) }
	const page = "curl -s http://127.0.0.1:8088/"

	good := push(fmt.Sprintf(shopConfig, "200 open-1", false, "2m"))
	succeed(t, run...)
	wantShell(t, page, "open-1")

	bad := push(fmt.Sprintf(shopConfig, "500", true, "1s") + shopExtras)
	r := agent(t, run...)
	wantRollback(t, r, bad, "health", true)
	want := []string{"user.ann: a rollback leaves accounts as they are", "exec.migrate: a command cannot be taken back"}
	if r.Revision != good || !slices.Equal(r.Rollback.NotUndone, want) || r.Steps[0].Result != "held" {
		t.Errorf("got %s", r.stdout)
	}
	wantShell(t, page, "open-1")
	wantShell(t, "find /etc/systemd -name worker.service", "")
	wantShell(t, "systemctl show worker -p ActiveState -p LoadState --value | sort", "inactive\nnot-found")
	wantShell(t, "systemctl is-active resolver; systemctl is-enabled resolver", "active\nenabled")

	// Something that no step manages breaks the service, and a push mends it.
	shell(t, "echo nonsense >/etc/nginx/conf.d/stray.conf; systemctl stop nginx")
	if r := agent(t, run...); r.Status != converge.Failed || r.Revision != good || len(r.Rollback.Steps) > 0 {
		t.Fatalf("want the good revision to fail, and the bad one left alone; got %s", r.stdout)
	}
	wantShell(t, "getent passwd ann || cat /srv/log", "setup\nmigrate")
	push("[[file]]\ndest = '/etc/nginx/conf.d/stray.conf'\nabsent = true\n" + fmt.Sprintf(shopConfig, "200 open-2", true, "2m"))
	succeed(t, run...)
	wantShell(t, page, "open-2")
}

// firewallConfig takes the rules of the output chain.
const firewallConfig = `
[[file]]
dest    = "/etc/nftables.conf"
content = """
flush ruleset
table inet filter {
  chain output {
    type filter hook output priority 0
    %s
  }
}
"""
notify = "service.nftables"

[[service]]
name      = "nftables"
running   = true
on_change = "reload"
`

// A flakyListener has a server fall silent while a file exists.
type flakyListener struct {
	net.Listener
	outage string
}

func (l *flakyListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if _, absent := os.Stat(l.outage); err != nil || absent != nil {
			return conn, err
		}
		_ = conn.Close()
	}
}

func rollsBackAFirewall(t *testing.T) {
	repo := gittest.New(t)
	server := httptest.NewUnstartedServer(gittest.Backend(t, repo))
	listener := &flakyListener{Listener: server.Listener, outage: "/run/outage"}
	server.Listener = listener
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	defer server.Close()
	address, _ := url.Parse(server.URL)
	run := []string{"run", "--once", "--state-dir", t.TempDir(), "--source", server.URL + "/" + filepath.Base(repo.Bare)}
	push := func(config string) string {
		return repo.Commit(map[string]string{
			"site.toml": config, "data/common.yaml": "hpt::lifeline: 1s\n",
			"hiera.yaml": "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n",
		})
	}
	const ports = "nft list ruleset | grep -o 'dport [0-9]*'"

	push(fmt.Sprintf(firewallConfig, "tcp dport 7 drop"))
	succeed(t, run...)

	bad := push(fmt.Sprintf(firewallConfig, "tcp dport "+address.Port()+" drop"))
	wantRollback(t, agent(t, run...), bad, "lifeline", false)
	wantShell(t, ports, "dport 7")

	// The server happens to go down just as a harmless revision is applied.
	harmless := push(fmt.Sprintf(firewallConfig, "tcp dport 9 drop") + "[[exec]]\ncmd = 'touch /run/outage'\n")
	wantRollback(t, agent(t, run...), harmless, "lifeline", false)
	shell(t, "rm /run/outage")
	succeed(t, run...)
	wantShell(t, ports, "dport 9")
}
