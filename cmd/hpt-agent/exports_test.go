package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// exportConfig has each host with the fact "address" export it.
const exportConfig = `
[export.backend]
when  = '${{ can(facts.address) }}'
value = '${{ facts.address }}'
`

// balancerConfig writes the back ends to the file "version", and one file for each.
const balancerConfig = exportConfig + `
[[file]]
dest    = '${{ facts.home }}/version'
content = '${{ join(" ", values(exports("backend"))) }}'

[[file]]
for_each = '${{ exports("backend") }}'
dest     = '${{ facts.home }}/backend-${{ each.key }}'
content  = '${{ each.value }}'
prune    = true
`

// web returns a host that has run once, with an address in YAML.
func (s *ringSite) web(name, address string) ringHost {
	h := s.host(name, "none")
	h.setAddress(address)
	return h
}

func (h ringHost) setAddress(address string) {
	h.t.Helper()
	gittest.Write(h.t, h.home, map[string]string{"facts.d/address.yaml": "address: " + address + "\n"})
	h.run()
}

func (h ringHost) wantFailure(version, cause string, args ...string) result {
	h.t.Helper()
	r := h.run(args...)
	if r.status != 1 || h.version() != version || !strings.Contains(r.stdout, cause) {
		h.t.Fatalf("%s has %q, want %q and a failure with %q:\n%s%s", h.name, h.version(), version, cause, r.stdout, r.stderr)
	}
	return r
}

func (h ringHost) hasFile(name string) bool {
	_, err := os.Stat(filepath.Join(h.home, name))
	return err == nil
}

func (s *ringSite) exportRequests() []string {
	return slices.DeleteFunc(s.s3.Requests(), func(request string) bool { return !strings.Contains(request, "exports") })
}

func TestALoadBalancerLearnsItsBackEnds(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, nil)
	site.push(balancerConfig)
	lb := site.host("lb", "none")
	lb.want("", "")
	web1 := site.web("web1", "10.0.0.1")
	if web1.version() != "10.0.0.1" {
		t.Errorf("in its first run, web1 saw %q", web1.version())
	}
	site.web("web2", "10.0.0.2")
	lb.want("10.0.0.1 10.0.0.2", "")

	site.exportRequests()
	lb.want("10.0.0.1 10.0.0.2", "")
	if got := site.exportRequests(); !slices.Equal(got, []string{"GET /fleet/live/exports/backend/stamp"}) {
		t.Errorf("an idle run asked for %q", got)
	}

	// What another host says stays text, and report mode publishes nothing.
	site.web("web3", `'${{ env("HOME") }}'`)
	observer := site.host("observer", "none", `mode = "report"`)
	observer.setAddress("10.0.0.9")
	if plan := lb.finish(lb.agent("plan")); !strings.Contains(plan.stdout, "backend-web3") || lb.hasFile("backend-web3") {
		t.Errorf("the plan is:\n%s%s", plan.stdout, plan.stderr)
	}
	lb.want(`10.0.0.1 10.0.0.2 ${{ env("HOME") }}`, "")
	if shown := lb.do("render"); !strings.Contains(shown, "10.0.0.1 10.0.0.2") {
		t.Errorf("render shows:\n%s", shown)
	}

	site.wantFleet("forget web3", 0, "Forgot web3")
	site.wantFleet("forget web2", 0, "Forgot web2")
	if lb.want("10.0.0.1", ""); lb.hasFile("backend-web2") || !lb.hasFile("backend-web1") {
		t.Error("the files of the back ends were not pruned as they went")
	}

	// A commit withdraws the last one.
	site.push(strings.TrimPrefix(balancerConfig, exportConfig))
	web1.want("", "")
	if lb.want("", ""); lb.hasFile("backend-web1") {
		t.Error("the last back end's file stays")
	}
}

func TestBackEndsStayWhileTheBucketIsDownOrEmptied(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, nil)
	site.push(balancerConfig)
	web1, lb := site.web("web1", "10.0.0.1"), site.host("lb", "none")
	site.web("web2", "10.0.0.2")
	lb.want("10.0.0.1 10.0.0.2", "")

	site.s3.Fail(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	gittest.Write(t, lb.home, map[string]string{"version": "drift"})
	if r := lb.want("10.0.0.1 10.0.0.2", ""); !strings.Contains(r.stdout, "the last answer stands") {
		t.Errorf("no warning in:\n%s", r.stdout)
	}
	fresh := site.host("lb2", "none")
	if fresh.wantFailure("", "has no earlier answer"); fresh.hasFile("version") {
		t.Error("a new host wrote an empty list")
	}
	site.s3.Fail(nil)
	fresh.want("10.0.0.1 10.0.0.2", "")

	for _, key := range site.s3.Keys("fleet", "") {
		site.s3.Remove("fleet", key)
	}
	if lb.wantFailure("10.0.0.1 10.0.0.2", "stays for web1, web2"); !lb.hasFile("backend-web2") {
		t.Error("a held back end was pruned")
	}
	web1.setAddress("10.0.0.11")
	lb.wantFailure("10.0.0.11 10.0.0.2", "stays for web2")
	lb.do("run", "--once", "--prune")
	lb.want("10.0.0.11", "")
	fresh.wantFailure("10.0.0.11 10.0.0.2", "fleet forget HOST --export backend")
	site.wantFleet("forget web2 --export backend", 0, "Forgot web2 in the export backend")
	fresh.want("10.0.0.11", "")

	site.s3.Put("fleet", "live/exports/backend/hosts/web1.json", "<html>")
	site.s3.Put("fleet", "live/exports/backend/stamp", "by hand")
	if r := lb.want("10.0.0.11", ""); !strings.Contains(r.stdout, "it is damaged") {
		t.Errorf("no warning in:\n%s", r.stdout)
	}
}

func TestAHostPublishesOnlyAfterAGoodRun(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, nil)
	site.push(balancerConfig + ringCheck("ill"))
	web, lb := site.host("web1", "none"), site.host("lb", "none")
	gittest.Write(t, web.home, map[string]string{"ill": ""})
	web.setAddress("10.0.0.1")
	lb.want("", "")
	if err := os.Remove(filepath.Join(web.home, "ill")); err != nil {
		t.Fatal(err)
	}

	// It is killed between its object and the stamp.
	cmd, started := web.agent("run", "--once"), make(chan struct{})
	site.s3.Before(func(r *http.Request) {
		if <-started; r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/stamp") {
			_ = cmd.Process.Kill()
			panic(http.ErrAbortHandler)
		}
	})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	if cmd.Wait() == nil {
		t.Fatal("it was not killed")
	}
	site.s3.Before(nil)
	web.want("10.0.0.1", "")
	lb.want("10.0.0.1", "")
}

func TestAnExportNeverCountsAgainstARevision(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, map[string]string{"canary": "{ring: canary}", "main": "{after: canary}"})
	site.push(exportConfig + ringConfig("none"))
	web1, canary, follower := site.web("web1", "10.0.0.1"), site.host("lb1", "canary"), site.host("lb2", "main")
	canary.want("none", "")
	follower.want("none", "")
	wantNoFailedMark := func() {
		t.Helper()
		if marks := strings.Join(site.s3.Keys("fleet", "live/rings/"), " "); strings.Contains(marks, "failed") {
			t.Fatalf("the gate is closed: %s", marks)
		}
	}

	// The first revision that reads exports finds no answer.
	config := balancerConfig + "[[check]]\nname = \"well\"\nwithin = \"0s\"\n" +
		"cmd = '! grep -q poison ${{ facts.home }}/version && ! { grep -q slow ${{ facts.home }}/version && test -e ${{ facts.home }}/later; }'\n" +
		"when = '${{ !can(facts.address) }}'\n"
	site.push(config)
	site.s3.Before(func(r *http.Request) {
		if strings.Contains(r.URL.RawQuery, "exports") {
			panic(http.ErrAbortHandler)
		}
	})
	canary.wantFailure("none", "has no earlier answer")
	site.s3.Before(nil)
	canary.want("10.0.0.1", "")
	wantNoFailedMark()

	// In its probation, a value breaks a check at once, another the compile, and a third a check later.
	web1.setAddress("poison")
	canary.wantFailure("10.0.0.1", "by web1 is held")
	site.web("web2", "10.0.0.2")
	canary.wantFailure("10.0.0.1 10.0.0.2", "by web1 is held")
	site.s3.Put("fleet", "live/exports/backend/hosts/web1.json", `{"format":1,"value":{"not":"text"}}`)
	site.s3.Put("fleet", "live/exports/backend/stamp", "by hand")
	gittest.Write(t, canary.home, map[string]string{"version": "drift"})
	canary.wantFailure("10.0.0.1 10.0.0.2", "by web1 is held")
	web1.setAddress("slow")
	canary.want("slow 10.0.0.2", "")
	gittest.Write(t, canary.home, map[string]string{"later": ""})
	canary.wantFailure("10.0.0.1", "by web1, web2 is held")
	wantNoFailedMark()
	web1.setAddress("10.0.0.1")
	canary.do("run", "--once", "--retry")
	follower.want("10.0.0.1 10.0.0.2", "")

	// A sound commit arrives together with a bad value.
	web1.setAddress("poison")
	sound := site.push(config + "# sound\n")
	for _, h := range []ringHost{canary, follower} {
		if r := h.wantFailure("10.0.0.1 10.0.0.2", "by web1 is held"); r.Revision != sound {
			t.Fatalf("%s is not on the sound commit:\n%s", h.name, r.stdout)
		}
	}
	wantNoFailedMark()

	// A bad commit is still rolled back.
	site.push(config + "[[check]]\nname = \"never\"\nwithin = \"0s\"\ncmd = \"false\"\n")
	if r := canary.run(); r.Revision != sound || canary.version() != "10.0.0.1 10.0.0.2" || !strings.Contains(strings.Join(site.s3.Keys("fleet", "live/rings/"), " "), "failed") {
		t.Fatalf("the bad commit was not stopped:\n%s", r.stdout)
	}
}

func TestTheLastHostIsForgottenThoughACheckFailsWithoutIt(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, nil)
	site.push(exportConfig + ringConfig("none"))
	site.web("web1", "10.0.0.1")
	lb := site.host("lb", "none")
	lb.want("none", "")
	revision := site.push(balancerConfig + "[[check]]\nname = \"serves\"\nwithin = \"0s\"\ncmd = 'test -s ${{ facts.home }}/version'\n")
	lb.want("10.0.0.1", "")
	site.wantFleet("forget web1", 0)
	for range 2 {
		if r := lb.wantFailure("", "check.serves"); r.Revision != revision {
			t.Fatalf("the revision was rolled back:\n%s", r.stdout)
		}
	}
}

func TestADaemonFollowsMoreHostsThanItReadsAtOnce(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, nil)
	site.push("[[file]]\ndest = '${{ facts.home }}/version'\ncontent = '${{ sum(values(exports(\"backend\"))) }}'\n")
	for i := range 70 {
		site.s3.Put("fleet", fmt.Sprintf("live/exports/backend/hosts/web%d.json", i), `{"format":1,"value":1}`)
	}
	lb := []*ringDaemon{site.daemon("lb", "none")}
	wantVersion(t, lb, "70")
	wantRound(t, lb, "70")
	site.wantFleet("forget web7", 0)
	wantRound(t, lb, "69")
}

func TestAPinnedHostFollowsExportsThoughItFails(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, nil)
	revision := site.push(balancerConfig + ringCheck("ill"))
	site.web("web1", "10.0.0.1")
	lb := site.host("lb", "none")
	lb.want("10.0.0.1", "")
	lb.do("pin", revision, "--reason", "a test")
	gittest.Write(t, lb.home, map[string]string{"ill": ""})
	site.web("web2", "10.0.0.2")
	lb.wantFailure("10.0.0.1 10.0.0.2", "check.well")
}

func TestAnOddValueDoesNotCountAgainstTheFirstCommitThatReadsIt(t *testing.T) {
	t.Parallel()
	site := newRingSite(t, map[string]string{"canary": "{ring: canary}"})
	site.push(ringConfig("none"))
	lb := site.host("lb", "canary")
	lb.want("none", "")
	for host, value := range map[string]string{"web1": `"10.0.0.1"`, "web2": `{"not":"text"}`, "web3": `"10.0.0.3"`} {
		site.s3.Put("fleet", "live/exports/backend/hosts/"+host+".json", `{"format":1,"value":`+value+`}`)
	}
	revision := site.push(balancerConfig)
	for range 2 {
		lb.wantFailure("10.0.0.1 10.0.0.3", "by web2 is held")
	}
	if marks := strings.Join(site.s3.Keys("fleet", "live/rings/"), " "); !strings.Contains(marks, revision+"/passed") {
		t.Errorf("the marks are %s", marks)
	}
	site.web("web2", "10.0.0.2")
	lb.want("10.0.0.1 10.0.0.2 10.0.0.3", "")
}
