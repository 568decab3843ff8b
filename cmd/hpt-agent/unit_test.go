package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Each start of the unit adds its $V to a log.
func TestUnitRestartsOnceForEachChange(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	unit := func(version, target string) string {
		return fmt.Sprintf(`[[unit]]
name = "logged"
service = { Environment = { V = %q }, ExecStartPre = "/bin/sh -c 'echo $$V >>/run/logged'", ExecStart = "/bin/sleep infinity" }
install = { WantedBy = %q }
prune = true
`, version, target)
	}
	dropIn := func(version string) string {
		return fmt.Sprintf("[[unit]]\nname = 'logged'\ndropin = 'v'\nservice = { Environment = 'V=%s' }\nprune = true\n", version)
	}
	const (
		on       = "enabled = true\nrunning = true\n"
		service  = "[[service]]\nname = 'logged'\n" + on
		notifier = "[[file]]\ndest = '/run/logged.conf'\ncontent = ''\nnotify = 'unit.logged'\n"
	)
	repo, state := gittest.New(t), t.TempDir()
	push := func(config, status, starts, wantedBy string) {
		t.Helper()
		shell(t, ": >/run/logged")
		repo.Commit(map[string]string{"site.toml": config})
		r := agent(t, "run", "--once", "--source", repo.Bare, "--state-dir", state)
		got := strings.Fields(shell(t, "cat /run/logged; cd /etc/systemd/system; find . -type l -name logged.service | cut -d/ -f2"))
		if want := strings.TrimSpace(starts + " " + wantedBy); r.Status != status || strings.Join(got, " ") != want {
			t.Fatalf("got %s and %q, want %s and %q:\n%s", r.Status, got, status, want, r.stdout)
		}
	}
	push(unit("1", "a.target")+on, converge.Converged, "1", "a.target.wants")
	push(unit("2", "b.target")+on+failingStep, converge.RolledBack, "2 1", "a.target.wants")
	push(unit("1", "a.target")+on+notifier, converge.Converged, "1", "a.target.wants")
	push(unit("3", "a.target")+dropIn("4")+service, converge.Converged, "4", "a.target.wants")
	push(unit("3", "a.target")+service, converge.Converged, "3", "a.target.wants")
	push(unit("3", "a.target")+on+service, converge.Failed, "", "a.target.wants")
	push("", converge.Converged, "", "")
	shell(t, "! systemctl is-active logged; test ! -e /etc/systemd/system/logged.service")

	// A package's unit outlives its drop-in.
	shell(t, `printf '[Service]\nEnvironment=V=own\nExecStartPre=/bin/sh -c "echo $$V >>/run/logged"\nExecStart=/bin/sleep infinity\n' >/usr/lib/systemd/system/logged.service
		systemctl daemon-reload; systemctl start logged`)
	push(dropIn("5")+failingStep, converge.RolledBack, "5 own", "")
	push(dropIn("6"), converge.Converged, "6", "")
	push(dropIn("6")+strings.Replace(notifier, "content = ''", "content = 'new'", 1), converge.Converged, "6", "")
	push("", converge.Converged, "own", "")
}
