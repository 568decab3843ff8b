package clone

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

type files = map[string]string

func TestMain(m *testing.M) {
	if handled, exit := Child(os.Args[1:]); handled {
		os.Exit(exit)
	}
	if len(os.Args) == 5 && os.Args[1] == victimArgument {
		os.Exit(beVictim(&Clone{URL: os.Args[2], Dest: os.Args[3], Ref: os.Args[4], Depth: 1}))
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is one clone step on a host, with the repository that it follows.
type site struct {
	*Clone
	t        *testing.T
	repo     *gittest.Repo
	host     *step.Host
	memo     memo
	warnings []string
}

type memo map[string]string

func (m memo) Get(key string) string { return m[key] }

func (m memo) Set(key, value string) error {
	m[key] = value
	return nil
}

func newHost(warn func(string)) *step.Host {
	disk := &hostfs.FS{}
	return &step.Host{
		FS: disk, Proc: &proc.Runner{}, Content: &content.Store{Host: disk}, Secrets: &secret.Known{}, Warn: warn,
		Declared: func() []step.Thing { return nil },
	}
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, repo: gittest.New(t), memo: memo{}}
	s.Clone = &Clone{URL: s.repo.Bare, Dest: filepath.Join(t.TempDir(), "opt", "app")}
	s.host = newHost(func(message string) { s.warnings = append(s.warnings, message) })
	s.host.FS.BackupDir = t.TempDir()
	return s
}

func eachTransport(t *testing.T, test func(*testing.T, *site)) {
	for _, name := range []string{"path", "http"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			if name == "http" {
				s.URL = gittest.HTTP(t, s.repo).URL
			}
			test(t, s)
		})
	}
}

func run(ctx context.Context, c *Clone, host *step.Host) (step.Action, error) {
	defer host.InvalidateCache()
	change, err := c.Check(ctx, host, step.Turn{Memo: memo{}})
	if err != nil || change.Apply == nil {
		return "", err
	}
	return change.Action, change.Apply(ctx)
}

// check also proves that checking writes nothing.
func (s *site) check(turn step.Turn) (step.Change, error) {
	s.t.Helper()
	defer s.host.InvalidateCache()
	around := filepath.Dir(filepath.Dir(s.Dest))
	before := gittest.State(s.t, around)
	turn.Memo = s.memo
	change, err := s.Check(s.t.Context(), s.host, turn)
	if gittest.State(s.t, around) != before {
		s.t.Fatal("Check wrote something")
	}
	return change, err
}

func (s *site) converges(want step.Action) {
	s.t.Helper()
	change, err := s.check(step.Turn{})
	must(s.t, err)
	if change.Action != want {
		s.t.Fatalf("got %q %v, want %q", change.Action, change.Diffs, want)
	}
	if want == "" {
		if change.Record != nil {
			must(s.t, change.Record())
		}
		return
	}
	must(s.t, change.Apply(s.t.Context()))
	s.host.InvalidateCache()
	for _, turn := range []step.Turn{{Applied: true}, {}} {
		if change, err := s.check(turn); err != nil || change.Action != "" {
			s.t.Fatalf("after applying: %v, %v", change.Diffs, err)
		}
	}
}

func (s *site) fails(want string) {
	s.t.Helper()
	_ = s.failure(want)
}

// isPending fails with an error that a plan may put down to an earlier step.
func (s *site) isPending(want string) {
	s.t.Helper()
	if err := s.failure(want); !errors.Is(err, step.ErrMissing) {
		s.t.Fatalf("a plan could not call %q pending", err)
	}
}

func (s *site) failure(want string) error {
	s.t.Helper()
	change, err := s.Check(s.t.Context(), s.host, step.Turn{Memo: s.memo})
	if err == nil && change.Apply != nil {
		err = change.Apply(s.t.Context())
	}
	s.host.InvalidateCache()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("got error %v, want one with %q", err, want)
	}
	return err
}

func (s *site) git(args ...string) string {
	s.t.Helper()
	return gittest.Git(s.t, s.Dest, args...)
}

func (s *site) gitSays(want string, args ...string) {
	s.t.Helper()
	if got := s.git(args...); got != want {
		s.t.Fatalf("git %v says %q, want %q", args, got, want)
	}
}

// isHealthyAt asks real git.
func (s *site) isHealthyAt(commit string) {
	s.t.Helper()
	s.gitSays(commit, "rev-parse", "HEAD")
	s.gitSays("", "diff-index", "HEAD")
	s.gitSays("", "status", "--porcelain", "--untracked-files=no")
	s.gitSays("", "fsck", "--strict", "--no-dangling")
}

func (s *site) holds(want files) {
	s.t.Helper()
	for name, text := range want {
		if got, err := os.ReadFile(filepath.Join(s.Dest, name)); err != nil || string(got) != text {
			s.t.Fatalf("%s holds %q (%v), want %q", name, got, err, text)
		}
	}
}

func TestFollowsABranchAndKeepsUntrackedFiles(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		long := strings.Repeat("a line\n", 200)
		s.repo.Commit(files{".gitignore": "build\n", "d/é f": long, "gone/f": "x", "run": "#!/bin/sh\n"})
		s.repo.Git("tag", "-a", "-m", "release", "v1")
		must(t, os.Symlink("run", s.repo.Work+"/link"))
		first := s.repo.Commit(files{"d/é f": long + "1"})
		s.converges(step.Create)
		s.isHealthyAt(first)
		s.gitSays("## main...origin/main", "status", "-sb")
		s.gitSays("v1", "describe", "--abbrev=0")

		mine := files{"build/out": "ignored", "gone/mine": "untracked"}
		gittest.Write(t, s.Dest, mine)
		s.repo.Git("rm", "-qr", "gone")
		second := s.repo.Commit(files{"d/é f": long + "2", "run": "no longer a program"})
		s.converges(step.Update)
		s.isHealthyAt(second)
		s.git("gc", "-q")

		s.repo.Git("reset", "-q", "--hard", first)
		rewritten := s.repo.Commit(files{"new": "x"})
		s.converges(step.Update)
		s.isHealthyAt(rewritten)
		s.holds(mine)
		s.git("pull", "-q")
	})
}

func TestAShallowCloneChangesBranch(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		buried := s.repo.Commit(files{"f": "0"})
		s.repo.Commit(files{"f": "1"})
		s.repo.Git("switch", "-qc", "dev")
		dev := s.repo.Commit(files{"f": "dev"})
		s.repo.Git("switch", "-q", "main")
		s.Depth, s.Ref = 1, "main"
		s.converges(step.Create)
		gittest.Write(t, s.Dest, files{"mine": "kept"})
		s.Ref = "dev"
		s.converges(step.Update)
		s.isHealthyAt(dev)
		s.gitSays("dev", "branch", "--show-current")

		s.repo.Commit(nil)
		s.repo.Commit(nil)
		main := s.repo.Commit(files{"f": "main"})
		s.Ref = "main"
		s.converges(step.Update)
		s.isHealthyAt(main)
		s.gitSays("1", "rev-list", "--count", "HEAD")

		s.Ref = buried[:10]
		s.converges(step.Update)
		s.isHealthyAt(buried)
		s.holds(files{"mine": "kept", "f": "0"})
	})
}

func TestAChangedURLIsFollowed(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	s.converges(step.Create)
	fork := s.repo.Sibling("fork")
	fork.Git("pull", "-q", s.repo.Bare, "main")
	tagged := fork.Commit(files{"f": "fork"})
	fork.Git("tag", "-a", "-m", "x", "only-here")
	fork.Commit(nil)
	s.URL, s.Ref = gittest.HTTP(t, fork).URL, "only-here"
	s.converges(step.Update)
	s.isHealthyAt(tagged)
	s.gitSays(s.URL, "remote", "get-url", "origin")
	s.gitSays("only-here", "describe")

	fork.Git("tag", "-f", "only-here")
	fork.Push()
	s.converges(step.Update)
	s.isHealthyAt(fork.Git("rev-parse", "HEAD"))
}

func TestABranchReplacedByOneBelowItsName(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"f": "1"})
	s.converges(step.Create)
	for _, s.Ref = range []string{"release", "release/2", "release"} {
		gittest.Git(t, s.repo.Bare, "branch", s.Ref, "main")
		s.git("pack-refs", "--all")
		s.converges(step.Update)
		s.isHealthyAt(commit)
		s.gitSays("main\n"+s.Ref, "branch", "--format=%(refname:short)")
		gittest.Git(t, s.repo.Bare, "branch", "-D", s.Ref)
	}
}

func TestAdoptsClonesMadeByGit(t *testing.T) {
	for _, flags := range []string{"--quiet", "--depth=1", "--depth=1 --branch=v1"} {
		s := newSite(t)
		s.repo.Commit(files{"f": "0"})
		s.repo.Git("tag", "v1")
		s.repo.Commit(files{"f": "1"})
		s.URL, s.Depth = "file://"+s.repo.Bare, 1
		s.repo.Git(append([]string{"clone", s.URL, s.Dest}, strings.Fields(flags)...)...)
		latest := s.repo.Commit(files{"f": "2"})
		s.converges(step.Update)
		s.isHealthyAt(latest)
		s.gitSays("## main...origin/main", "status", "-sb")
		s.gitSays(map[bool]string{true: "3", false: "1"}[flags == "--quiet"], "rev-list", "--count", "HEAD")
	}
}

func TestValidate(t *testing.T) {
	for _, c := range []struct {
		clone     Clone
		attribute string
	}{
		{Clone{URL: "example.com/a", Dest: "/a"}, "url"},
		{Clone{URL: "ftp://example.com/a", Dest: "/a"}, "url"},
		{Clone{URL: "/a", Dest: "/a"}, "dest"},
		{Clone{URL: "/b", Dest: "/a", Ref: "../x"}, "ref"},
		{Clone{URL: "/b", Dest: "/a", Depth: -1}, "depth"},
	} {
		if blamed, ok := errors.AsType[*step.AttributeError](c.clone.Validate()); !ok || blamed.Attribute != c.attribute {
			t.Errorf("%+v: got %v, want %s blamed", c.clone, blamed, c.attribute)
		}
	}
	must(t, (&Clone{URL: "git@example.com:a.git", Dest: "/a", Ref: "release/1.0"}).Validate())
}
