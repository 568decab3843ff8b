package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// latentConfig has a check that fails under the version "leaky" once a host has the file
// "later", and under any version while it has "outage".
func latentConfig(version string) string {
	return ringConfig(version) + `
[[check]]
name   = "app"
within = "0s"
cmd    = 'cd ${{ facts.home }}; test ! -e outage; ! grep -q leaky version || test ! -e later'
`
}

func (h ringHost) touch(name string) { gittest.Write(h.t, h.home, map[string]string{name: ""}) }

func (h ringHost) remove(name string) {
	if err := os.Remove(filepath.Join(h.home, name)); err != nil {
		h.t.Fatal(err)
	}
}

func (h ringHost) wantLateRollback(revision, version string) {
	h.t.Helper()
	if wantRollback(h.t, h.run(), revision, "health", true); h.version() != version {
		h.t.Fatalf("%s has version %q, want %q", h.name, h.version(), version)
	}
}

func TestALateFailureOnOneCanaryReachesNoLaterRing(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	first, second, web := s.host("canary1", "canary"), s.host("canary2", "canary"), s.host("web1", "main")
	s.push(latentConfig("1"))
	for _, h := range []ringHost{first, second, web} {
		h.want("1", "")
	}

	t.Log("The gate closes although both canaries had passed the commit, and stays closed once the failure is over.")
	bad := s.push(latentConfig("leaky"))
	first.want("leaky", "")
	second.want("leaky", "")
	s.s3.Get("fleet", "live/rings/canary/"+bad+"/passed/canary1")
	first.touch("later")
	first.wantLateRollback(bad, "1")
	first.remove("later")
	first.wantLateRollback(bad, "1")
	web.want("1", "failed")
	s.wantFleet("--wait "+bad, 1, "failed on canary1")

	t.Log("An outage condemns nothing, and the run that finds it over passes the commit.")
	good := s.push(latentConfig("2"))
	first.want("2", "")
	first.touch("outage")
	if r := first.run(); first.version() != "1" || r.Status != converge.Failed || r.Rollback.Condemned {
		t.Fatal(r.stdout)
	}
	first.remove("outage")
	first.want("2", "")
	if marks := s.s3.Keys("fleet", "live/rings/canary/"+good+"/failed/"); len(marks) > 0 {
		t.Errorf("the outage left %q", marks)
	}
	web.want("2", "")

	t.Log("A soak that is longer than the probation prolongs it, and the fix does not wait for the fallback's.")
	gittest.Write(t, s.repo.Work, map[string]string{"data/canary.yaml": "hpt::rollout: {ring: canary, soak: 1h}\nhpt::probation: 0s\n"})
	s.push(latentConfig("3"), "Hpt-Rollout: now")
	first.want("3", "")
	web.want("3", "")
	bad = s.push(latentConfig("leaky again"))
	first.want("leaky again", "")
	first.want("leaky again", "")
	first.touch("later")
	first.wantLateRollback(bad, "3")
	web.want("3", "failed")
	s.push(latentConfig("4"))
	first.want("4", "")
}

// mortalConfig takes a unit's name, its command and its Restart=.
const mortalConfig = `
[[file]]
dest    = "/etc/systemd/system/%[1]s.service"
content = """
[Service]
ExecStart=/bin/sh -c '%[2]s'
Restart=%[3]s
"""

[[service]]
name    = "%[1]s"
running = true
`

func TestAUnitThatDiesAfterSixSeconds(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	repo := gittest.New(t)
	run := []string{"run", "--once", "--state-dir", t.TempDir(), "--source", repo.Bare}
	push := func(command, probation string) string {
		return repo.Commit(map[string]string{
			"site.toml":        fmt.Sprintf(mortalConfig, "brief", command, "no") + fmt.Sprintf(mortalConfig, "looping", command, "always"),
			"data/common.yaml": "hpt::probation: " + probation + "\n",
			"hiera.yaml":       "version: 5\nhierarchy: [{name: common, path: common.yaml}]\n",
		})
	}
	// The units also wait for the run to end, which on a slow machine takes longer than six seconds.
	const dies = "sleep 6; until rm /run/%N.ended 2>/dev/null; do sleep 1; done; exit 1"
	letDie := func() {
		shell(t, `restarts=$(systemctl show --value -p NRestarts looping); touch /run/brief.ended /run/looping.ended
			until systemctl is-failed -q brief && [ $(systemctl show --value -p NRestarts looping) != $restarts ]; do sleep 1; done`)
	}
	wantBoth := func(r result, want string) {
		t.Helper()
		steps := r.Steps
		if r.Rollback != nil {
			steps = r.Rollback.Steps
		}
		found := 0
		for _, s := range steps {
			if s.Result == "failed" && strings.Contains(s.Error, want) {
				found++
			}
		}
		if found != 2 {
			t.Fatalf("want two steps to fail with %q:\n%s", want, r.stdout)
		}
	}

	push("exec sleep infinity", "1h")
	succeed(t, run...)
	bad := push(dies, "1h")
	succeed(t, run...)

	t.Log("A unit that was merely stopped is drift.")
	shell(t, "systemctl stop brief looping")
	succeed(t, run...).wantChanged(t, "service.brief", "service.looping")

	t.Log("One that died is rolled back.")
	letDie()
	r := agent(t, run...)
	wantRollback(t, r, bad, "health", true)
	wantBoth(r, "did not stay up")
	wantShell(t, "for unit in brief looping; do ps -o args= -p $(systemctl show --value -p MainPID $unit); done", "sleep infinity\nsleep infinity")

	t.Log("After the probation, the first death is repaired, and the next one fails the run as well.")
	push(dies, "0s")
	succeed(t, run...)
	letDie()
	succeed(t, run...)
	letDie()
	wantBoth(agent(t, run...), "did not stay up")
	wantShell(t, "systemctl is-active brief", "active")
}
