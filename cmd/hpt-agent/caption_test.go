package main

import (
	"encoding/json"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestRevisionsAreShownWithTheirCommits(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	canary, later := s.host("canary1", "canary"), s.host("main1", "main")
	first := s.push(ringConfig("1"))
	canary.want("1", "")
	later.want("1", "")
	gittest.Write(t, s.repo.Work, map[string]string{"site.toml": ringConfig("2") + ringCheck("version")})
	s.repo.Git("commit", "-qam", "Break \x1b[2Jit\n\nThe body is left out.", "--author", "A. Author <a@example.com>")
	s.repo.Push()
	second := s.repo.Git("rev-parse", "HEAD")
	good, bad := first[:12]+` Change the site \(`, second[:12]+` Break \\x1b\[2Jit \(A. Author, \d+\w ago\)`

	wantLines(t, canary.finish(canary.agent("plan")).stdout, `^commit  `+bad)
	wantLines(t, canary.finish(canary.agent("run", "--once")).stdout, `^commit  `+bad, `^commit  `+good)
	wantLines(t, later.do("run", "--once"), `^commit  `+bad, `^commit  `+good)
	wantLines(t, canary.do("status"), `^Commit +`+bad, `^Commit +`+good)
	wantLines(t, canary.do("history"), `rolled back `+bad)
	wantLines(t, later.do("fleet"), `^  `+bad, `^  `+good)
	for _, args := range [][]string{{"fleet"}, {"fleet", "canary1"}, {"run", "--once"}} {
		var printed struct{ Commits converge.Captions }
		text := canary.finish(canary.agent(append(args, "--json")...)).stdout
		if err := json.Unmarshal([]byte(text), &printed); err != nil || printed.Commits[second].Author != "A. Author" || printed.Commits[first].Subject != "Change the site" {
			t.Errorf("%s: %v\n%s", args, err, text)
		}
	}

	t.Log("A paused host pulls nothing, and still knows its commit.")
	later.do("pause")
	wantLines(t, later.do("run", "--once"), `^commit  `+good)
}
