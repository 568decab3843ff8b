package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// windowThat returns one that is open for hours yet, or closed for as long.
func windowThat(isOpen bool) string {
	from := time.Now().UTC().Add(6 * time.Hour)
	if isOpen {
		from = from.Add(-9 * time.Hour)
	}
	return from.Format("15:04-") + from.Add(6*time.Hour).Format("15:04 UTC")
}

// newDisruptedSite has one ring, "db", whose hosts have each their window in a fact.
func newDisruptedSite(t *testing.T, leases int) *ringSite {
	s := newRingSite(t, nil)
	s.setPolicy("db", fmt.Sprintf("{ring: db}\nhpt::disruption: {group: db, max: %d, window: \"%%{facts.window}\"}", leases))
	return s
}

func (s *ringSite) dbHost(name string) ringHost {
	h := s.host(name, "db")
	h.setWindow(true)
	return h
}

func (h ringHost) setWindow(isOpen bool) {
	gittest.Write(h.t, h.home, map[string]string{"facts.d/window.yaml": "window: " + windowThat(isOpen) + "\n"})
}

// restartConfig has a command stand for a service, which reads "version" as it restarts. The check
// fails under the version "bad", and on a host that has the file "sick".
func restartConfig(version string) string {
	return ringConfig(version) + `notify = ["exec.restart"]
[[exec]]
name = "restart"
cmd = "cat ${{ facts.home }}/version >>${{ facts.home }}/restarts"
refresh_only = true
disruptive = true
[[check]]
name = "serves"
within = "0s"
cmd = "cd ${{ facts.home }}; test ! -e sick; ! grep -qs 'bad$' restarts"
`
}

func (h ringHost) text(name string) string {
	text, _ := os.ReadFile(filepath.Join(h.home, name))
	return string(text)
}

// wantRestarts runs once, and wants a status, all the restarts so far, and the steps that are held.
func (h ringHost) wantRestarts(status, restarts string, held ...string) result {
	h.t.Helper()
	r := h.run()
	if r.Status != status || h.text("restarts") != restarts || !slices.Equal(r.held(), held) {
		h.t.Fatalf("%s has restarted with %q; want %s, %q and %q held:\n%s%s", h.name, h.text("restarts"), status, restarts, held, r.stdout, r.stderr)
	}
	return r
}

func (r result) held() (addresses []string) {
	for _, s := range r.Steps {
		if s.Result == "held" {
			addresses = append(addresses, s.Address)
		}
	}
	return addresses
}

func (s *ringSite) hasPassed(revision string) bool {
	return len(s.s3.Keys("fleet", "live/rings/db/"+revision+"/passed/")) > 0
}

func (s *ringSite) leaseRequests() []string {
	return slices.DeleteFunc(s.s3.Requests(), func(request string) bool { return !strings.Contains(request, "/leases/") })
}

func (h ringHost) leaseHolders() (hosts []string) {
	h.t.Helper()
	var fleet converge.Fleet
	if err := json.Unmarshal([]byte(h.do("fleet", "--json")), &fleet); err != nil {
		h.t.Fatal(err)
	}
	for _, lease := range fleet.Leases {
		if lease.Group != "db" || lease.Since.IsZero() {
			h.t.Fatalf("fleet has the lease %+v", lease)
		}
		hosts = append(hosts, lease.Host)
	}
	return hosts
}

func wantHolds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func TestAChangeWaitsForItsWindowWithAllThatBuildsOnIt(t *testing.T) {
	t.Parallel()
	s := newDisruptedSite(t, 1)
	h := s.dbHost("db1")
	old := "[[file]]\ndest = \"${{ facts.home }}/old\"\ncontent = \"\"\nprune = true\nname = \"old\"\n"
	s.push(restartConfig("1") + old)
	h.wantRestarts("converged", "1")

	h.setWindow(false)
	more := `[[exec]]
name = "migrate"
cmd = "touch ${{ facts.home }}/migrated"
depends_on = ["exec.restart"]
[[check]]
name = "migrated"
cmd = "test -e ${{ facts.home }}/migrated"
`
	second := s.push(restartConfig("2") + more)
	wantHolds(t, h.do("plan"), "waits for the window")
	s.s3.Requests()
	waiting := []string{"exec.restart", "exec.migrate", "check.migrated", "file.old"}
	h.wantRestarts("converged", "1", waiting...)
	h.wantRestarts("converged", "1", waiting...)
	if asked := s.leaseRequests(); h.version() != "2" || s.hasPassed(second) || len(asked) > 0 {
		t.Fatalf("version %q, passed: %v, requests: %q", h.version(), s.hasPassed(second), asked)
	}
	wantHolds(t, h.do("status"), "a change waits for the window", "starts anew")
	s.wantFleet("--timeout 1s --wait "+second, 1, "db1")

	third := s.push(restartConfig("3") + more)
	h.wantRestarts("converged", "1", waiting...)
	h.setWindow(true)
	if r := h.wantRestarts("converged", "13"); !s.hasPassed(third) || r.Disruption != nil || r.Probation == nil || r.Probation.Waiting {
		t.Fatalf("passed: %v\n%s", s.hasPassed(third), r.stdout)
	}
	s.s3.Requests()
	h.wantRestarts("converged", "13")
	if asked := s.leaseRequests(); len(asked) > 0 {
		t.Fatalf("an idle host asked: %q", asked)
	}

	// A restart that only drift has asked for holds up no revision.
	h.setWindow(false)
	gittest.Write(t, h.home, map[string]string{"version": "drift"})
	h.wantRestarts("converged", "13", "exec.restart")
	fourth := s.push(restartConfig("3") + more + "# nothing new\n")
	if h.wantRestarts("converged", "13", "exec.restart"); !s.hasPassed(fourth) {
		t.Fatal("the revision got no pass")
	}
}

func TestARollbackWaitsOnlyWithAChangeThatWasNeverMade(t *testing.T) {
	t.Parallel()
	s := newDisruptedSite(t, 1)
	s.setPolicy("db", "{ring: db}\nhpt::probation: false\nhpt::disruption: {group: db, window: \"%{facts.window}\"}")
	h := s.dbHost("db1")
	first := s.push(restartConfig("1"))
	h.wantRestarts("converged", "1")

	// The way back outlasts the probation, and a newer revision.
	h.setWindow(false)
	s.push(restartConfig("bad"))
	h.wantRestarts("converged", "1", "exec.restart")
	s.push(restartConfig("bad") + "# newer\n")
	h.wantRestarts("converged", "1", "exec.restart")
	h.setWindow(true)
	s.s3.Before(func(r *http.Request) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/db.json") {
			h.setWindow(false) // a rollback reads the facts again
		}
	})
	if r := h.wantRestarts("rolled_back", "1bad1"); r.Revision != first || h.leaseHolders() != nil {
		t.Fatalf("leases: %v\n%s", h.leaseHolders(), r.stdout)
	}

	s.push(restartConfig("4") + "[[exec]]\nname = \"fails\"\ncmd = \"false\"\n")
	h.wantRestarts("rolled_back", "1bad1", "exec.restart")
}

func TestAHostWhoseChecksFailKeepsItsLeaseAndTheRestStayUp(t *testing.T) {
	t.Parallel()
	s := newDisruptedSite(t, 1)
	a, b := s.dbHost("a"), s.dbHost("b")
	for _, h := range []ringHost{a, b} {
		config := strings.Replace(h.text("agent.toml"), `"s3://fleet/live"`, fmt.Sprintf("%q\nmetrics_textfile = \"agent.prom\"", "file://"+s.dir+"/shared"), 1)
		gittest.Write(t, h.home, map[string]string{"agent.toml": config})
	}
	s.push(restartConfig("1"))
	a.wantRestarts("converged", "", "exec.restart") // the folder is not mounted
	if err := os.Mkdir(s.dir+"/shared", 0o700); err != nil {
		t.Fatal(err)
	}
	gittest.Write(t, a.home, map[string]string{"sick": ""})
	a.wantRestarts("failed", "1")
	a.wantRestarts("failed", "1")
	b.wantRestarts("converged", "", "exec.restart")
	if holders := b.leaseHolders(); !slices.Equal(holders, []string{"a"}) {
		t.Fatalf("the leases are with %q", holders)
	}
	wantHolds(t, a.do("status")+a.text("agent.prom"), `the host has a lease of group "db"`, "hpt_agent_lease_held 1")
	wantHolds(t, b.do("status")+b.text("agent.prom"), "they are with a", `hpt_agent_disruption_waiting{for="lease"} 1`)
	wantHolds(t, b.do("validate", s.repo.Work, "--hosts", "file://"+s.dir+"/shared"), "Valid for 2 hosts")

	wantHolds(t, b.finish(b.agent("fleet", "release", "b")).stderr, "it has no lease")
	wantHolds(t, b.do("fleet", "release", "a"), "Released the lease of a in group db")
	b.wantRestarts("converged", "1")
	if r := a.wantRestarts("failed", "1"); r.Disruption != nil || b.leaseHolders() != nil {
		t.Fatalf("leases: %v\n%s", b.leaseHolders(), r.stdout)
	}
}

func TestALeaseThatCannotBeHadFailsTheRunAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newDisruptedSite(t, 1)
	h := s.dbHost("db1")
	s.push(restartConfig("1"))
	s.s3.Fail(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	})
	wantHolds(t, h.wantRestarts("failed", "", "exec.restart").Error, "does not honour conditional writes")

	config, _, _ := strings.Cut(h.text("agent.toml"), "[report]")
	gittest.Write(t, h.home, map[string]string{"agent.toml": config})
	wantHolds(t, h.wantRestarts("failed", "", "exec.restart").Error, "leases need a report bucket")
}

func TestDisruptionsThatCannotWorkDoNotCompile(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	s.setPolicy("db", "{ring: db}\nhpt::disruption:\n  group: db\n  window: Son 02:00-05:00")
	s.push("[[check]]\nname = 'a'\ncmd = 'true'\ndisruptive = true\n[[reboot]]\nname = 'b'\ndisruptive = false\n")
	r := s.finish(s.host("db1", "db").agent("validate", s.repo.Work))
	wantHolds(t, r.stdout+r.stderr, "data/db.yaml line 4", `"Son" is no day`, "a check changes nothing", "always disruptive")
}
