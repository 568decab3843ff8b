package clone

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const victimArgument = "be-killed"

func beVictim(c *Clone) int {
	if _, err := run(context.Background(), c, newHost(func(string) {})); err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

// commitAtRandom replaces the whole tree, so that paths keep changing type.
func commitAtRandom(t *testing.T, repo *gittest.Repo, random *rand.Rand) string {
	t.Helper()
	for i := range 60 {
		name := fmt.Sprint("p", i)
		must(t, os.RemoveAll(filepath.Join(repo.Work, name)))
		text := fmt.Sprint(random.IntN(3))
		switch random.IntN(6) {
		case 0:
			must(t, os.Symlink("p"+text, filepath.Join(repo.Work, name)))
		case 1:
			gittest.Write(t, repo.Work, files{name: text})
		case 2:
			gittest.Write(t, repo.Work, files{name: "#!" + text})
		case 3:
			gittest.Write(t, repo.Work, files{name + "/a": text})
		case 4:
			gittest.Write(t, repo.Work, files{name + "/a/b": text, name + "/c": text})
		}
	}
	return repo.Commit(nil)
}

// kill runs the step in a process, and kills it delay after ready says so.
func (s *site) kill(ready func() bool, delay time.Duration) {
	s.t.Helper()
	self, err := os.Executable()
	must(s.t, err)
	var output strings.Builder
	cmd := exec.Command(self, victimArgument, s.URL, s.Dest, s.Ref)
	cmd.Stdout = &output
	must(s.t, cmd.Start())
	ended := make(chan bool, 1)
	go func() { ended <- cmd.Wait() == nil }()
	for len(ended) == 0 && !ready() {
		time.Sleep(100 * time.Microsecond)
	}
	time.Sleep(delay)
	_ = cmd.Process.Kill()
	<-ended
	if output.Len() > 0 {
		s.t.Fatal(output.String())
	}
}

func (s *site) has(pattern string) func() bool {
	return func() bool {
		found, _ := filepath.Glob(filepath.Join(s.Dest, pattern))
		return len(found) > 0
	}
}

func TestTheNextRunFinishesAKilledOne(t *testing.T) {
	s := newSite(t)
	s.Depth = 1
	random := rand.New(rand.NewPCG(1, 2))
	inMove, interrupted := s.has(".git/"+moveFile), 0
	for round := range testhost.Rounds(24) {
		if round%4 == 0 {
			must(t, os.RemoveAll(s.Dest))
		}
		s.Ref = fmt.Sprint("b", round%3)
		s.repo.Git("switch", "-qC", s.Ref)
		commit := commitAtRandom(t, s.repo, random)
		ready := []func() bool{inMove, s.has(".git/tmp_*"), inMove, s.has("*"), inMove}[round%5]
		s.kill(ready, time.Duration(random.IntN(8000))*time.Microsecond)
		if inMove() {
			interrupted++
		}
		if round%2 == 0 {
			commit = commitAtRandom(t, s.repo, random)
		}
		_, err := run(t.Context(), s.Clone, s.host)
		must(t, err)
		s.converges("")
		s.isHealthyAt(commit)
		s.gitSays(fmt.Sprintf("## %[1]s...origin/%[1]s", s.Ref), "status", "-sb")
		if s.has(".git/tmp_*")() || inMove() {
			t.Fatal("leftovers remain")
		}
	}
	if interrupted == 0 && !testing.Short() {
		t.Fatal("no kill fell between two commits")
	}
}

func TestAnEditAfterAKillIsStillAnEdit(t *testing.T) {
	s := newSite(t)
	first := s.repo.Commit(files{"a": "1", "b": "1"})
	second := s.repo.Commit(files{"a": "2", "b": "2"})
	s.converges(step.Create)
	s.git("reset", "-q", "--hard", first)
	gittest.Write(t, s.Dest, files{".git/" + moveFile: first + "\n" + second + "\nrefs/heads/main\ntrue\n", "a": "2", "b": "mine"})
	s.fails("local edits to b;")
	gittest.Write(t, s.Dest, files{"b": "1"})
	must(t, os.RemoveAll(s.repo.Bare))
	s.converges(step.Update)
	s.isHealthyAt(second)
}
