package clone

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestTheOwnersSettingsSurvive(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	s.converges(step.Create)
	s.git("remote", "set-url", "--add", "origin", "/srv/mirror.git")
	before, err := os.ReadFile(s.Dest + "/.git/config")
	must(t, err)
	const mine = "# by hand\n[pull]\n\trebase\n[alias]\n\tlast = log \\\n-1\n[branch.old] remote = origin\n"
	gittest.Write(t, s.Dest, files{".git/config": string(before) + mine})
	s.converges("")

	gittest.Git(t, s.repo.Bare, "branch", "dev", "main")
	s.URL, s.Ref = gittest.HTTP(t, s.repo).URL, "dev"
	s.converges(step.Update)
	s.gitSays(s.URL+"\n/srv/mirror.git", "remote", "get-url", "--all", "origin")
	s.gitSays("## dev...origin/dev", "status", "-sb")
	if after, err := os.ReadFile(s.Dest + "/.git/config"); err != nil || !strings.Contains(string(after), mine) {
		t.Errorf("the config is now (%v):\n%s", err, after)
	}
}
