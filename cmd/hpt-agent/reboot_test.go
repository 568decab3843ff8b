package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Every test here runs in a test host, since the kind reboots the machine that it runs on.

// A windowSite is a test host that pulls a local repository, and has a folder for its bucket.
type windowSite struct{ *testing.T }

func newWindowSite(t *testing.T) windowSite {
	shell(t, "mkdir -p /srv/bucket; git init -q -b main /srv/site")
	gittest.Write(t, "/", map[string]string{
		"etc/hpt-agent/agent.toml": "source = '/srv/site'\nref = 'main'\nhost = 'db1'\n[report]\nbucket = 'file:///srv/bucket'\n",
		"srv/site/hiera.yaml":      "version: 5\ndefaults: {datadir: data, data_hash: yaml_data}\nhierarchy: [{name: all, path: all.yaml}]\n",
		"srv/site/data/all.yaml":   "hpt::disruption: {group: db, window: \"%{facts.window}\"}\n",
	})
	s := windowSite{t}
	s.setWindow(true)
	return s
}

func (s windowSite) setWindow(isOpen bool) {
	gittest.Write(s, "/etc/hpt-agent", map[string]string{"facts.d/window.yaml": "window: " + windowThat(isOpen) + "\n"})
}

func (s windowSite) push(config string) {
	gittest.Write(s, "/srv/site", map[string]string{"site.toml": config})
	shell(s, "cd /srv/site; git add --all; git commit -qm 'Change the site'")
}

// want runs once, and wants a status, a reboot or none, a lease or none, and the steps that are held.
func (s windowSite) want(status string, reboots, hasLease bool, held ...string) result {
	s.Helper()
	r := agent(s, "run", "--once")
	ledger, _ := os.ReadFile("/srv/bucket/leases/db.json")
	if r.Status != status || (r.Disruption != nil && r.Disruption.Rebooting) != reboots || strings.Contains(string(ledger), `"db1"`) != hasLease || !slices.Equal(r.held(), held) {
		s.Fatalf("want %s, reboot %v, lease %v and %q held:\n%s%s%s", status, reboots, hasLease, held, r.stdout, r.stderr, ledger)
	}
	return r
}

func TestAnUpgradeGetsItsRebootInsideTheWindow(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	if testhost.Reboots(t) > 0 {
		windowSite{t}.comesBack()
		return
	}
	s, repo := newWindowSite(t), pkgtest.Apt(t)
	shell(t, "dpkg -i "+repo.Build(pkgtest.Package{Name: "t-kernel", Version: "1"}))
	repo.Publish(pkgtest.Package{Name: "t-kernel", Version: "2", Script: "touch /run/reboot-required"})
	gittest.Write(t, "/etc/systemd/system", map[string]string{
		"t-db.service":      "[Service]\nExecStart=/bin/sleep infinity\n",
		"hpt-agent.service": strings.ReplaceAll(readPage(t, "../../packaging/hpt-agent.service"), "/usr/bin/hpt-agent", testhost.Binary(t)),
	})
	shell(t, "systemctl daemon-reload; touch /run/serves")
	config := `[[package]]
name = "t-kernel"
state = "latest"
[[file]]
dest = "/etc/t-db.conf"
content = "%d"
notify = ["service.t-db"]
[[service]]
name = "t-db"
running = true
disruptive = true
[[reboot]]
name = "patches"
when_required = true
[[check]]
name = "serves"
cmd = "test -e /run/serves"
within = "0s"
`
	gittest.Write(t, "/srv/site/data", map[string]string{"all.yaml": readPage(t, "/srv/site/data/all.yaml") + "hpt::rollback: false\n"})
	s.setWindow(false)
	s.push(fmt.Sprintf(config, 1))
	s.want("converged", false, false, "reboot.patches")
	wantPrinted(t, "cat /etc/t-kernel.conf", "2")
	started := shell(t, "systemctl is-active -q t-db; systemctl show -P InvocationID t-db")
	s.push(fmt.Sprintf(config, 2))
	s.want("converged", false, false, "service.t-db", "reboot.patches")
	wantPrinted(t, "systemctl show -P InvocationID t-db", started)

	s.setWindow(true)
	shell(t, "systemctl start --no-block hpt-agent")
	testhost.AwaitReboot(t)
}

func (s windowSite) comesBack() {
	var status converge.Status
	printed := shell(s, testhost.Binary(s)+" status --json")
	if err := json.Unmarshal([]byte(printed), &status); err != nil || status.LastRun.Status != "converged" || !status.LastRun.Disruption.Rebooting {
		s.Fatalf("%v\n%s", err, printed)
	}
	wantHolds(s.T, readPage(s.T, "/srv/bucket/hosts/db1.json"), `"result":"converged"`)
	shell(s, "test ! -e /run/reboot-required")
	s.want("failed", false, true)

	shell(s, "touch /run/serves /run/reboot-required")
	wantHolds(s.T, s.want("converged", false, false, "reboot.patches").stdout, "would loop")
}

// standInForSystemd has a container note, in /srv/reboots, the status of each run that asks for a reboot.
func standInForSystemd(t *testing.T) {
	gittest.Write(t, "/", map[string]string{
		"run/systemd/system/.keep":  "",
		"usr/local/bin/systemd-run": "#!/bin/sh\n" + testhost.Binary(t) + " status | grep '^Last run' >>/srv/reboots\n",
	})
}

func TestANotifiedRebootFollowsOnlyARunThatWentWell(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	standInForSystemd(t)
	s := newWindowSite(t)
	s.push(`[[reboot]]
name = "grub"
[[file]]
dest = "/etc/t-grub"
content = "quiet"
notify = ["reboot.grub"]
[[check]]
name = "serves"
cmd = "test ! -e /srv/sick"
within = "0s"
`)
	s.setWindow(false)
	s.want("converged", false, false, "reboot.grub")
	s.setWindow(true)
	wantHolds(t, succeed(t, "plan").stdout, "rebooted")
	shell(t, "touch /srv/sick")
	s.want("failed", false, false, "reboot.grub")
	shell(t, "rm /srv/sick; test ! -e /srv/reboots")
	if r := s.want("converged", true, true); r.status != 0 {
		t.Fatalf("exit status %d", r.status)
	}
	wantHolds(t, readPage(t, "/srv/reboots"), "Converged")

	// A late rollback needs a reboot too. That waits for no window, and comes before the verdict.
	s.push(strings.Replace(readPage(t, "/srv/site/site.toml"), "quiet", "loud", 1))
	s.want("converged", true, true)
	s.setWindow(false)
	shell(t, "touch /srv/sick")
	wantHolds(t, s.want("rolled_back", true, true, "check.serves").stdout, "The next run finishes the rollback")
	wantPrinted(t, "cat /etc/t-grub; wc -l </srv/reboots", "quiet3")
}

func TestTheSystemAsksForARebootAfterANewKernel(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	standInForSystemd(t)
	s, repo := newWindowSite(t), pkgtest.DNF(t)
	s.setWindow(false)
	s.push("[[reboot]]\nname = 'patches'\nwhen_required = true\n")
	shell(t, "rpm -i "+repo.Build(pkgtest.Package{Name: "kernel-tools", Version: "1-1"}))
	s.want("converged", false, false)

	shell(t, "mkdir -p /boot; touch -d 2020-01-01 /boot/vmlinuz-9.0")
	wantHolds(t, s.want("converged", false, false, "reboot.patches").stdout, "/boot/vmlinuz-9.0 is newer")

	shell(t, "rm /boot/vmlinuz-9.0; rpm -i "+repo.Build(pkgtest.Package{Name: "glibc", Version: "1-1"}))
	wantHolds(t, s.want("converged", false, false, "reboot.patches").stdout, "glibc installed since the boot")
}
