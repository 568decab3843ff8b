package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func wantLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("want %s in:\n%s", pattern, text)
		}
	}
}

func TestRepairedDriftIsToldFromADeployment(t *testing.T) {
	t.Parallel()
	s := newRingSite(t, nil)
	web, app := s.host("web1.example.com", "none"), s.repo.Sibling("app")
	app.Commit(map[string]string{"a": "1"})
	config := func(version string) string {
		return "[resource.file.version]\ndest = \"${{ facts.home }}/version\"\ncontent = \"" + version + "\"\n" +
			"[resource.file.motd]\ndest = \"${{ facts.home }}/motd\"\ncontent = \"hello\"\nnotify = [\"exec.tell\"]\n" +
			"[resource.exec.tell]\ncmd = \"true\"\nrefresh_only = true\n" +
			"[resource.clone.app]\ndest = \"${{ facts.home }}/app\"\nurl = \"" + s.source[:strings.LastIndex(s.source, "/")] + "/app.git\"\n"
	}
	wantDrift := func(changed int, want string) {
		t.Helper()
		r := web.run()
		var drifted []string
		for _, step := range r.Steps {
			if step.Drift {
				drifted = append(drifted, step.Address)
			}
		}
		if r.status != 0 || r.Changed != changed || strings.Join(drifted, " ") != want {
			t.Fatalf("want %d changes, with drift in %q:\n%s", changed, want, r.stdout)
		}
	}
	s.push(config("1"))
	wantDrift(4, "")

	t.Log("A clone that follows its branch has not drifted.")
	app.Commit(map[string]string{"a": "2"})
	wantDrift(1, "")

	t.Log("One run can both deploy and repair.")
	second := s.push(config("2"))
	gittest.Write(t, web.home, map[string]string{"motd": "edited"})
	wantDrift(3, "file.motd")

	t.Log("A host that goes on drifting does not go on writing.")
	s.s3.Requests()
	for range 2 {
		gittest.Write(t, web.home, map[string]string{"motd": "edited"})
		wantDrift(2, "file.motd")
	}
	wantDrift(0, "")
	if got := s.s3.Requests(); len(got) > 0 {
		t.Errorf("it made %q", got)
	}

	commit := second[:12] + ` Change the site \(.+, \d+\w ago\)`
	wantLines(t, web.do("history"), `2 changed, 0 failed, drift repaired \(2 runs`, `3 changed, 0 failed, deployed and drift repaired$`,
		`4 changed, 0 failed, deployed$`, `^  changed file.motd  \(drift\)$`, `^  changed file.version$`, `^  commit  Change the site \(`)
	wantLines(t, web.do("fleet"), commit, `^Drift\n  file.motd: drift repaired once, \d+\w ago\n    1 host: web1`, `^Deployed\n  file.version: changed under `+second[:12])
	wantLines(t, web.do("fleet", "web1"), `^Host +web1.example.com`, `^Reported .*, \d+\w ago`, `^Revision +`+commit, `^Repaired +file.motd`, `^Deployed .* ago: file.version$`)
	s.wantFleet("web2", 1, "neither a host that has reported nor a command")
}
