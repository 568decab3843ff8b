package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func TestEnrollRefusesARingThatDoesNotExist(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	gittest.Write(t, s.repo.Work, map[string]string{
		"hiera.yaml": ringHiera + "  - {name: common, path: common.yaml}\n", "data/common.yaml": "hpt::rollout: {ring: rest, after: main}\n",
	})
	s.push(ringConfig("1"))
	for ring, status := range map[string]int{"canry": 1, "canary": 0, "rest": 0} {
		config := filepath.Join(s.dir, ring+".toml")
		gittest.Write(t, s.dir, map[string]string{ring + ".toml": "host = 'web1'\n"})
		r := s.finish(s.command("enroll", s.source, "--set", "ring="+ring, "--config", config, "--state-dir", filepath.Join(s.dir, "state")))
		written, _ := os.ReadFile(config)
		if r.status != status || strings.Contains(string(written), ring) != (status == 0) ||
			status == 1 && (!strings.Contains(r.stderr, `has no ring "canry"`) || !strings.Contains(r.stderr, `"canary"`)) {
			t.Errorf("ring %s: status %d, and the config is %q\n%s", ring, r.status, written, r.stderr)
		}
	}
}

func TestValidateAndPreviewForReportedHosts(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	base := s.push(ringConfig("1"))
	s.host("canary1", "canary").want("1", "")
	s.host("web1", "main").want("1", "")
	ask := func(args ...string) string {
		t.Helper()
		r := s.finish(s.command(append(args, s.repo.Work, "--config", filepath.Join(s.dir, "empty.toml"),
			"--hosts", "s3://fleet/live", "--endpoint", s.s3.URL, "--region", s3test.Region)...))
		if r.status != 0 {
			t.Fatalf("%v: status %d\n%s%s", args, r.status, r.stdout, r.stderr)
		}
		return r.stdout + r.stderr
	}
	if printed := ask("validate"); !strings.Contains(printed, "Valid for 2 hosts") {
		t.Errorf("validate printed:\n%s", printed)
	}
	for when, warns := range map[string]bool{`ring == "main"`: true, `ring == "canary"`: false, "true": false} {
		when = strings.Replace(when, "ring", "scope.ring", 1)
		gittest.Write(t, s.repo.Work, map[string]string{"site.toml": ringConfig("1") + "[[exec]]\nname = 'migrate'\ncmd = 'true'\nwhen = '${{ " + when + " }}'\n"})
		if printed := ask("preview", "--base", base); strings.Contains(printed, "exec.migrate reaches no host of the first ring, canary") != warns {
			t.Errorf("with when = %s, preview printed:\n%s", when, printed)
		}
	}
}

func TestAFailureIsToldToEveryLaterRingUntilARetryMendsIt(t *testing.T) {
	t.Parallel()
	const soak = 200 * time.Millisecond
	s := newRingSite(t, map[string]string{
		"canary": "{ring: canary, soak: " + soak.String() + "}", "early": "{ring: early, after: canary}", "main": "{ring: main, after: early}",
	})
	canary, early, main := s.host("canary1", "canary"), s.host("early1", "early"), s.host("web1", "main")
	s.push(ringConfig("1"))
	for _, h := range []ringHost{main, early, canary} {
		h.want("1", "")
	}
	time.Sleep(soak)
	canary.want("1", "")

	gittest.Write(t, canary.home, map[string]string{"broken": ""})
	second := s.push(ringConfig("2") + ringCheck("broken"))
	canary.run()
	early.want("1", "failed")
	if main.want("1", "waiting"); !strings.Contains(main.do("status"), "it failed before it reached ring early") {
		t.Errorf("the third ring's status is:\n%s", main.do("status"))
	}
	s.wantFleet("", 0, "ring main is stalled: revision "+second[:12]+" failed in ring canary")

	if err := os.Remove(filepath.Join(canary.home, "broken")); err != nil {
		t.Fatal(err)
	}
	canary.do("run", "--once", "--retry")
	s.wantFleet("--timeout 3s --wait "+second, 1, "gave up waiting", "soak it again")
	wantWait := s.startFleet("--timeout 5m --wait " + second)
	for _, h := range []ringHost{canary, early, main} {
		h.want("2", "")
	}
	wantWait(0, "is on 3 hosts")
}

func TestARevertNeedsNoNewSoak(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	canary, web := s.host("canary1", "canary"), s.host("web1", "main")
	first := s.push(ringConfig("1"))
	canary.want("1", "")
	web.want("1", "")

	// The longer of two soaks applies, so only a commit that needs none gets past these hours.
	s.setPolicy("canary", "{ring: canary, soak: 9h}")
	s.push(ringConfig("2"), "Hpt-Rollout: now")
	canary.want("2", "")
	web.want("2", "")
	s.push(ringConfig("3"))
	canary.want("3", "")
	web.want("2", "waiting")

	s.repo.Git("checkout", first, "--", ".")
	s.push(ringConfig("1"))
	web.want("2", "waiting")
	canary.want("1", "")
	web.want("1", "")
}
