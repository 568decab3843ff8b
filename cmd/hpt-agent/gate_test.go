package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func twoRings(t *testing.T) *ringSite {
	return newRingSite(t, map[string]string{"canary": "{ring: canary}", "main": "{ring: main, after: canary}"})
}

func bucketOutage(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestGateTakesOnlyWhatTheRingBeforePassed(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	canary, web := s.host("canary1", "canary"), s.host("web1", "main")
	s.push(ringConfig("1"))
	web.want("1", "") // the fleet is new
	canary.want("1", "")

	t.Log("A commit cannot lift its own gate, and status says why it is held.")
	s.setPolicy("main", "{ring: main}")
	s.push(ringConfig("2"))
	web.want("1", "waiting")
	if status := web.do("status"); !strings.Contains(status, "needs a pass from 1 of ring canary's hosts") {
		t.Error(status)
	}
	if plan := web.do("plan", "--json"); !strings.Contains(plan, `"changed": 0`) || !strings.Contains(plan, `"kind": "waiting"`) {
		t.Error(plan)
	}
	if plan := web.do("plan", "--json", "--ref", s.repo.Git("rev-parse", "HEAD")); !strings.Contains(plan, `"changed": 1`) {
		t.Errorf("another ref was not planned:\n%s", plan)
	}
	s.setPolicy("main", "{ring: main, after: canary}")

	t.Log("The newest passed revision is taken, also by a new host, at a constant cost.")
	s.push(ringConfig("3"))
	canary.want("3", "")
	for i := range 5 {
		s.push(ringConfig(fmt.Sprint("unproven", i)))
	}
	s.host("web2", "main").want("3", "waiting")
	web.want("3", "waiting")
	web.want("3", "waiting")
	s.s3.Requests()
	web.want("3", "waiting")
	if got := s.s3.Requests(); !slices.Equal(got, []string{"GET /fleet/live/rings/canary/stamp"}) {
		t.Errorf("a waiting host asked %q", got)
	}

	t.Log("A reverted revision is not taken, although it passed.")
	reverted := s.push(ringConfig("4"))
	canary.want("4", "")
	s.push(ringConfig("5"), "This reverts commit "+reverted+".")
	web.want("3", "waiting")

	t.Log("A revision that does not compile is marked failed.")
	broken := s.push("[[file]]\nprems = 1\n")
	if r := canary.run(); r.status != 1 || canary.version() != "4" {
		t.Fatal(r.stdout)
	}
	web.want("3", "failed")
	s.wantFleet("--wait "+broken, 1, "does not compile", "failed on canary1")

	t.Log("With the bucket down a host stays where it is, and a mark is made up later.")
	s.s3.Fail(bucketOutage)
	base := s.push(ringConfig("6"))
	canary.want("6", "")
	web.want("3", "bucket")
	if r := s.host("web3", "main").run(); r.status != 1 || !strings.Contains(r.Error, "no revision yet") {
		t.Fatal(r.stdout)
	}
	s.s3.Fail(nil)
	canary.want("6", "")
	web.want("6", "")

	t.Log("After a force-push, old marks lead nowhere and the new tip is gated.")
	s.push(ringConfig("7"))
	canary.want("7", "")
	web.want("7", "")
	s.repo.Git("reset", "-q", "--hard", base)
	s.push(ringConfig("8"))
	web.want("7", "waiting")
	canary.want("8", "")
	web.want("8", "")

	t.Log("An urgent commit needs no bucket, and does not carry the next one with it.")
	s.s3.Fail(bucketOutage)
	s.push(ringConfig("9"), "Hpt-Rollout: now")
	s.push(ringConfig("10"))
	web.want("9", "bucket")
}

func TestSoakSpansProcessesAndLeavesPausesOut(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, map[string]string{"canary": "{ring: canary, soak: 2s}"})
	canary := s.host("canary1", "canary")
	first := s.push(ringConfig("1"))
	canary.want("1", "")
	canary.do("pause")
	s.setPolicy("canary", "{ring: canary, soak: 1h}")
	s.push(ringConfig("2"))
	time.Sleep(2 * time.Second) // the time that must not count
	canary.do("resume")
	canary.want("1", "soak")
	if marks := s.s3.Keys("fleet", "live/rings/canary/"+first+"/passed/"); len(marks) > 0 {
		t.Fatalf("marked after a soak that was all pause: %q", marks)
	}
	time.Sleep(2 * time.Second)
	canary.want("1", "soak")
	s.s3.Get("fleet", "live/rings/canary/"+first+"/passed/canary1")
	canary.want("2", "")

	s.push(ringConfig("3") + ringCheck("ill"))
	canary.want("2", "soak")
	s.push(ringConfig("4")+ringCheck("ill"), "Hpt-Rollout: now")
	canary.want("4", "")
	s.push(ringConfig("5") + ringCheck("ill"))
	canary.want("5", "")

	t.Log("A host that stops passing is free to take the fix, and blames no revision.")
	gittest.Write(t, canary.home, map[string]string{"ill": ""})
	canary.run()
	s.push(ringConfig("6") + ringCheck("ill"))
	if r := canary.run(); r.status != 1 || canary.version() != "6" {
		t.Fatal(r.stdout)
	}
	if marks := strings.Join(s.s3.Keys("fleet", "live/rings/"), "\n"); strings.Contains(marks, "/failed/") {
		t.Error(marks)
	}
}

func TestRingsWithABucketSource(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	s.source = "s3://fleet/site.tar.gz"
	upload := func(version string) {
		s.push(ringConfig(version))
		archive := filepath.Join(s.dir, "site.tar.gz")
		s.repo.Git("archive", "-o", archive, "HEAD")
		data, err := os.ReadFile(archive)
		if err != nil {
			t.Fatal(err)
		}
		s.s3.Put("fleet", "site.tar.gz", string(data))
	}
	canary, web := s.host("canary1", "canary"), s.host("web1", "main")
	upload("1")
	canary.want("1", "")
	web.want("1", "")
	upload("2")
	web.want("1", "waiting")
	canary.want("2", "")
	upload("3")
	web.want("2", "waiting") // which is no longer in the bucket
	gittest.Write(t, s.repo.Work, map[string]string{".hpt-rollout": "Hpt-Rollout: now\n"})
	upload("4")
	s.wantFleet("--ring main --wait "+web.want("4", "").Revision, 0)

	// A file that is left behind lifts the gate no more, until its text changes.
	upload("5")
	web.want("4", "waiting")
	upload("6")
	web.want("4", "waiting")
	if late := s.host("web2", "main"); late.run().status == 0 {
		t.Errorf("a new host has taken version %q past its gate", late.version())
	}
	gittest.Write(t, s.repo.Work, map[string]string{".hpt-rollout": "Close another port\n\nHpt-Rollout: now\n"})
	upload("7")
	web.want("7", "")
}

func TestNoMarkOrTrailerAdmitsAnUnsignedRevision(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "ssh-keygen")
	s := twoRings(t)
	key := filepath.Join(s.dir, "key")
	shell(t, fmt.Sprintf(`ssh-keygen -q -t ed25519 -N '' -f %[1]s; echo "test@example.com $(cat %[1]s.pub)" > %[1]s.signers`, key))
	s.repo.Git("config", "gpg.format", "ssh")
	s.repo.Git("config", "user.signingkey", key)
	sign := func(on string) { s.repo.Git("config", "commit.gpgsign", on) }
	canary, web := s.host("canary1", "canary"), s.host("web1", "main", fmt.Sprintf("verify.allowed_signers = %q", key+".signers"))
	sign("true")
	s.push(ringConfig("1"))
	web.want("1", "")
	s.push(ringConfig("2"))
	canary.want("2", "")
	sign("false")
	s.push(ringConfig("unsigned"), "Hpt-Rollout: now")
	canary.want("unsigned", "")
	sign("true")
	s.push(ringConfig("3"))
	web.want("2", "waiting")
}

func TestRingWithoutABucketIsAnError(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	web := s.host("web1", "main")
	s.push(ringConfig("1"))
	web.want("1", "")
	shell(t, "sed -i '/^bucket/d' "+filepath.Join(web.home, "agent.toml"))
	s.push(ringConfig("2"))
	if r := web.run(); r.status != 1 || web.version() != "1" || !strings.Contains(r.Error, "under [report]") || r.Held.Kind != "unconfigured" {
		t.Fatal(r.stdout)
	}
	s.setPolicy("main", "null")
	s.push(ringConfig("3"), "Hpt-Rollout: now")
	web.want("3", "")
	if _, err := os.Stat(filepath.Join(web.home, "state", "ring.json")); err == nil {
		t.Error("a host outside any fleet keeps a rollout's state")
	}
}
