package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func (h ringHost) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(h.home, name))
	return string(text)
}

func (h ringHost) pin() *converge.Pin {
	h.t.Helper()
	var status converge.Status
	if err := json.Unmarshal([]byte(h.do("status", "--json")), &status); err != nil {
		h.t.Fatal(err)
	}
	return status.Pin
}

func (h ringHost) wantRefusal(text string, args ...string) {
	h.t.Helper()
	if r := h.finish(h.agent(args...)); r.status != 1 || !strings.Contains(r.stderr, text) {
		h.t.Fatalf("%v: want status 1 and %q, got %d:\n%s%s", args, text, r.status, r.stdout, r.stderr)
	}
}

func (h ringHost) dropSnapshots() {
	h.t.Helper()
	if err := os.RemoveAll(filepath.Join(h.home, "state/source")); err != nil {
		h.t.Fatal(err)
	}
}

func TestPinHoldsADaemonUnderRingsAndVerify(t *testing.T) {
	t.Parallel()
	s, signer := twoRings(t), gittest.SSHSigner(t, "ed25519")
	gittest.Write(t, s.dir, map[string]string{"keys": signer.Allowed()})
	unsigned := s.push(ringConfig("0"))
	push := func(version string) string {
		return signer.Commit(s.repo, map[string]string{"site.toml": ringConfig(version)})
	}
	first := push("1")
	verify := fmt.Sprintf("verify.allowed_signers = %q", filepath.Join(s.dir, "keys"))
	canary := []*ringDaemon{s.daemon("canary1", "canary", verify)}
	wantVersion(t, canary, "1")
	webs := []*ringDaemon{s.daemon("web1", "main", verify), s.daemon("web2", "main", verify)}
	wantVersion(t, webs, "1")
	web := webs[0]
	web.wantRefusal("no good revision before", "pin", "--previous")
	push("2")
	wantRound(t, canary, "2")
	wantRound(t, webs, "2")

	web.wantRefusal("not signed", "pin", unsigned)
	pinning := web.agent("pin", "--previous", "--reason", "slow since 2")
	pinning.Env = append(pinning.Env, "SUDO_USER=oncall")
	if r := s.finish(pinning); r.status != 0 {
		t.Fatal(r.stderr)
	}
	wantRound(t, webs[:1], "1")
	if pin := web.pin(); pin == nil || pin.Revision != first || pin.By != "oncall" || pin.Reason != "slow since 2" {
		t.Fatalf("status has the pin %+v", pin)
	}

	t.Log("It repairs drift through further pushes, and is listed but not awaited.")
	third := push("3")
	wantRound(t, canary, "3")
	wantRound(t, webs[1:], "3")
	gittest.Write(t, web.home, map[string]string{"version": "edited"})
	wantRound(t, webs[:1], "1")
	s.wantFleet("--timeout 5m --wait "+third, 0, "is on 2 hosts", "pinned: web1")
	s.wantFleet("--json", 0, `"by": "oncall"`, `"reason": "slow since 2"`)

	t.Log("A snapshot that is lost is fetched and verified again.")
	web.dropSnapshots()
	gittest.Write(t, web.home, map[string]string{"version": "edited"})
	wantRound(t, webs[:1], "1")

	t.Log("A pinned canary passes nothing, and after unpin a host takes only what its gate admits.")
	canary[0].do("pin", third[:7])
	fourth := push("4")
	wantRound(t, canary, "3")
	web.do("unpin")
	wantRound(t, webs, "3")
	s.wantFleet("", 0, "ring main is stalled", "1 of its 1 are")
	canary[0].do("unpin")
	wantRound(t, canary, "4")
	wantRound(t, webs, "4")
	s.wantFleet("--timeout 5m --wait "+fourth, 0, "is on 3 hosts")

	t.Log("The pin has not lowered the verified revision, and a key that is gone signs nothing.")
	s.repo.Git("reset", "-q", "--hard", first)
	s.repo.Push()
	if r := web.run(); !strings.Contains(r.SourceError, "does not descend") || web.version() != "4" {
		t.Errorf("after a rewind, the host has %q:\n%s", web.version(), r.stdout)
	}
	s.repo.Git("reset", "-q", "--hard", fourth)
	s.repo.Push()
	gittest.Write(t, s.dir, map[string]string{"keys": gittest.SSHSigner(t, "ed25519").Allowed()})
	web.wantRefusal("is not in allowed_signers", "pin", "--previous")
}

func TestPinLeavesAccessAndDataAndRerunsNoCommand(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	web := s.host("web1", "none")
	site := func(version, keys string) string {
		gittest.Write(t, s.repo.Work, map[string]string{"skel/.ssh/authorized_keys": keys})
		return ringConfig(version) + fmt.Sprintf(`
[[exec]]
name = "migrate"
cmd = "printf %[1]s >> ${{ facts.home }}/ran"
[[file]]
dest = "${{ facts.home }}/authorized_keys"
content = %[2]q
[[file]]
dest = "${{ facts.home }}/authorized_keys2"
content = "backup"
[[directory]]
dest = "${{ facts.home }}/skel"
src = "skel"
[kind.database]
holds_data = true
get = 'cat ${{ facts.home }}/database 2>/dev/null || true'
set = 'printf "schema=%%s\\n" "$HPT_SCHEMA" > ${{ facts.home }}/database'
attribute.name.type = "string"
attribute.schema.type = "string"
[[database]]
name = "shop"
schema = "v%[1]s"
`, version, keys)
	}
	const added = `
[[exec]]
cmd = "printf x >> ${{ facts.home }}/ran"
[[file]]
dest = "${{ facts.home }}/added"
content = "added"
prune = true
[[file]]
dest = "${{ facts.home }}/new_principals"
content = "carol"
prune = true
`
	s.push(site("1", "alice bob") + "[[line]]\ndest = '${{ facts.home }}/old_principals'\nline = 'bob'\ncreate = true\nprune = true\n")
	web.want("1", "")
	s.push(site("2", "alice") + added)
	web.want("2", "")
	wantFiles := func(files map[string]string) {
		t.Helper()
		for name, want := range files {
			if got := web.file(name); got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
	}
	kept := map[string]string{
		"ran": "12x", "database": "schema=v2\n",
		"authorized_keys": "alice", "skel/.ssh/authorized_keys": "alice", "authorized_keys2": "backup", "old_principals": "", "new_principals": "carol",
	}
	wantFiles(kept)

	for range 2 { // the second does not go further back
		web.do("pin", "--previous")
		gittest.Write(t, web.home, map[string]string{"authorized_keys2": "intruder"})
		if r := web.want("1", "pinned"); !strings.Contains(r.stdout, "a pin leaves access as it is") {
			t.Errorf("no step says why it is held:\n%s", r.stdout)
		}
		wantFiles(kept)
		wantFiles(map[string]string{"added": ""})
	}
	web.wantRefusal("unpin", "run", "--once", "--ref", "main")
	web.do("unpin")
	web.want("2", "")
	wantFiles(kept)
	wantFiles(map[string]string{"added": "added"})
}

func TestPinNeedsNoSourceAndIsNotRolledBack(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	backend, down := gittest.Backend(t, s.repo), filepath.Join(s.dir, "down")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(down); err == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	s.source = server.URL + "/" + filepath.Base(s.repo.Bare)
	web := s.host("web1", "none")
	web.wantRefusal("no revision is enforced", "pin", "--previous")
	broken := s.push("[[nonsense]]\n")
	neverRun := s.push(ringConfig("0"))
	s.repo.Git("tag", "v0")
	s.repo.Git("push", "-q", "--tags", s.repo.Bare)
	s.push(ringConfig("1") + ringCheck("unwell"))
	web.want("1", "")
	s.push(ringConfig("2"))
	web.want("2", "")

	web.wantRefusal("does not compile", "pin", broken)
	web.wantRefusal("no branch or tag", "pin", "v9")
	web.wantRefusal("either", "pin")
	for _, name := range []string{"v0", neverRun[:12]} {
		web.do("pin", name)
		web.want("0", "pinned")
	}

	web.do("unpin")
	web.want("2", "")

	t.Log("The run that goes back does not ask the source.")
	gittest.Write(t, s.dir, map[string]string{"down": ""})
	web.do("pin", "--previous")
	web.want("1", "pinned")
	web.wantFailure("1", "503")
	gittest.Write(t, web.home, map[string]string{"unwell": ""})
	if r := web.run(); r.Failed != 1 || r.Rollback != nil || web.version() != "1" {
		t.Errorf("with a check that fails, the host has %q:\n%s", web.version(), r.stdout)
	}

	t.Log("A damaged pin changes nothing until unpin, which needs no source either.")
	gittest.Write(t, web.home, map[string]string{"state/pin.json": "{"})
	if r := web.run(); !strings.Contains(r.Error, "hpt-agent unpin") || web.version() != "1" {
		t.Errorf("with a damaged pin, the host has %q:\n%s", web.version(), r.stdout)
	}
	web.do("unpin")
	if web.run(); web.version() != "2" || web.pin() != nil {
		t.Errorf("after unpin, the host has %q", web.version())
	}
}

func TestAnEndedPinDoesNotBringBackWhatWasReverted(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	canary, web := s.host("canary1", "canary"), s.host("web1", "main")
	for _, version := range []string{"1", "2"} {
		s.push(ringConfig(version))
		canary.want(version, "")
		web.want(version, "")
	}
	web.do("pin", "--previous")
	web.want("1", "pinned")
	web.do("pin", "--previous", "--for", "1s")
	for web.pin() != nil {
		time.Sleep(100 * time.Millisecond)
	}
	s.push(ringConfig("1"))
	web.want("1", "waiting")
	web.want("1", "waiting")
	canary.want("1", "")
	web.want("1", "")
}

func TestPinOfAFolder(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	s.source = filepath.Join(s.dir, "site")
	web := s.host("web1", "none")
	gittest.Write(t, web.home, map[string]string{"agent.toml": web.file("agent.toml") + fmt.Sprintf("metrics_textfile = %q\n", filepath.Join(web.home, "agent.prom"))})
	var revisions []string
	for _, version := range strings.Fields("1 2 3 4 5") {
		gittest.Write(t, s.source, map[string]string{
			"site.toml": ringConfig(version), "data/common.yaml": "hpt::probation: false\n", "hiera.yaml": "version: 5\nhierarchy:\n- {name: all, path: common.yaml}\n",
		})
		revisions = append(revisions, web.want(version, "").Revision)
	}
	web.want("5", "")
	web.wantRefusal("keeps no revision "+revisions[0][:12], "pin", revisions[0])
	web.do("pin", revisions[1][:12])
	web.want("2", "pinned")
	if metrics := web.file("agent.prom"); !strings.Contains(metrics, "\nhpt_agent_pinned 1\n") {
		t.Errorf("the metrics are:\n%s", metrics)
	}

	t.Log("Without its snapshot, the host takes nothing in its place.")
	web.dropSnapshots()
	if r := web.run(); !strings.Contains(r.Error, "cannot go to the pinned revision") || web.version() != "2" {
		t.Errorf("the host has %q:\n%s", web.version(), r.stdout)
	}
	web.do("unpin")
	web.want("5", "")
}

func TestAPasswordInAReasonDoesNotReachTheBucket(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	web, revision := s.host("web1", "none"), s.push(ringConfig("1"))
	web.want("1", "")
	const reason = "see https://ops:hunter2@graphs.example/web1"
	for _, args := range [][]string{{"pin", revision}, {"pause"}, {"fleet", "halt"}} {
		web.do(append(args, "--reason", reason)...)
	}
	web.run()
	if shown := web.finish(web.agent("fleet", "--json")).stdout; strings.Contains(shown, "hunter2") || strings.Count(shown, "@graphs.example") < 3 {
		t.Errorf("the bucket holds:\n%s", shown)
	}
}
