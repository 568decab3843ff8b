package clone

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// outageSite has the tag v1 on main's first commit, v2 on its last, and a branch dev.
func outageSite(t *testing.T) (*site, *gittest.HTTPServer) {
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	s.repo.Git("tag", "-a", "-m", "release", "v1")
	s.repo.Git("branch", "dev")
	s.repo.Commit(files{"f": "2"})
	s.repo.Git("tag", "v2")
	s.repo.Push()
	server := gittest.HTTP(t, s.repo)
	s.URL = server.URL
	return s, server
}

func (s *site) onlyWarns() {
	s.t.Helper()
	s.warnings = nil
	s.converges("")
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "cannot reach the server") {
		s.t.Fatalf("got warnings %q", s.warnings)
	}
}

func TestANewRefOrURLThatCannotBeReachedFails(t *testing.T) {
	const unknownCommit = "0123456789abcdef0123456789abcdef01234567"
	for _, test := range []struct{ name, from, to string }{
		{"tag to tag", "v1", "v2"},
		{"tag to a tag that the clone has", "v2", "v1"},
		{"tag to branch", "v1", "main"},
		{"tag to default", "v1", ""},
		{"branch to branch", "refs/heads/dev", "main"},
		{"branch to default", "dev", ""},
		{"default to branch", "", "dev"},
		{"branch to commit", "dev", unknownCommit},
		{"branch to short commit", "dev", unknownCommit[:9]},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s, server := outageSite(t)
			s.Ref = test.from
			s.converges(step.Create)
			head := s.git("rev-parse", "HEAD")
			server.Close()

			s.Ref = test.to
			s.isPending("not what the step asks for")
			s.Ref, s.URL = test.from, server.URL+"-moved"
			s.fails("not what the step asks for")
			s.gitSays(server.URL, "remote", "get-url", "origin")

			s.URL = server.URL
			s.onlyWarns()
			clear(s.memo) // as for a clone that git or an earlier release made
			s.onlyWarns()
			s.isHealthyAt(head)
		})
	}
}

func TestARefThatNeededNoCheckoutSurvivesAnOutage(t *testing.T) {
	s, server := outageSite(t)
	s.Ref = "v2"
	s.converges(step.Create)
	s.repo.Git("tag", "final")
	s.repo.Push()
	s.Ref = "final"
	s.converges("")
	server.Close()
	s.onlyWarns()
}

func TestAnOutageBetweenCheckAndApplyFailsANewRef(t *testing.T) {
	s, server := outageSite(t)
	s.Ref = "v1"
	s.converges(step.Create)
	s.Ref = "v2"
	change, err := s.check(step.Turn{})
	must(t, err)
	server.Close()
	if err := change.Apply(t.Context()); err == nil {
		t.Fatal("the step succeeded at v1")
	}
	s.holds(files{"f": "1"})
}
