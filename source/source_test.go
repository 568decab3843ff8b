package source_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

type files = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryPull(t testing.TB, options source.Options) (*source.Snapshot, error) {
	t.Helper()
	opened, err := source.Open(options)
	if err != nil {
		return nil, err
	}
	return opened.Pull(t.Context())
}

func pull(t testing.TB, options source.Options) *source.Snapshot {
	t.Helper()
	snapshot, err := tryPull(t, options)
	must(t, err)
	t.Cleanup(func() { _ = snapshot.Close() })
	return snapshot
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func wantPullError(t *testing.T, options source.Options, want string) {
	t.Helper()
	_, err := tryPull(t, options)
	wantError(t, err, want)
}

func wantFile(t *testing.T, snapshot *source.Snapshot, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(snapshot.FS(), name); err != nil || string(got) != want {
		t.Fatalf("%s holds %.40q (%v), want %.40q", name, got, err, want)
	}
}

func wantRevision(t *testing.T, options source.Options, want string) *source.Snapshot {
	t.Helper()
	snapshot := pull(t, options)
	if snapshot.Revision() != want {
		t.Fatalf("ref %q gave revision %s, want %s", options.Ref, snapshot.Revision(), want)
	}
	return snapshot
}

func eachTransport(t *testing.T, names string, test func(*testing.T, *gittest.Repo, source.Options)) {
	for name := range strings.FieldsSeq(names) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.New(t)
			options := source.Options{CacheDir: filepath.Join(t.TempDir(), "cache")}
			switch name {
			case "bare":
				options.URL = repo.Bare
			case "file":
				options.URL = "file://" + repo.Bare
			case "worktree":
				options.URL = repo.Work
			case "http", "http-v0":
				server := gittest.HTTP(t, repo)
				server.OnlyV0(name == "http-v0")
				options.URL = server.URL
			case "https":
				server := gittest.HTTPS(t, repo)
				options.URL, options.Auth = server.URL, source.Auth{TokenFile: server.TokenFile, CAFile: server.CAFile}
			case "ssh", "ssh-v0":
				server := gittest.SSH(t, repo)
				if name == "ssh-v0" {
					server.OnlyV0()
				}
				options.URL, options.Auth = server.URL, source.Auth{SSHKey: server.Key, KnownHosts: server.KnownHosts}
			}
			test(t, repo, options)
		})
	}
}

func TestPullFollowsABranch(t *testing.T) {
	eachTransport(t, "bare file worktree http http-v0 https ssh ssh-v0", func(t *testing.T, repo *gittest.Repo, options source.Options) {
		wantPullError(t, options, "repository is empty")
		must(t, os.Symlink("dir/é b", filepath.Join(repo.Work, "link")))
		first := repo.Commit(files{"dir/é b": "one", "run": "#!/bin/sh\n"})
		old := wantRevision(t, options, first)
		wantFile(t, old, "link", "one")
		for name, want := range map[string]fs.FileMode{"run": 0o555, "dir/é b": 0o444, "link": fs.ModeSymlink | 0o777} {
			if info, err := os.Lstat(filepath.Join(old.Dir(), name)); err != nil || info.Mode() != want {
				t.Fatalf("%s: got %v, %v; want mode %v", name, info, err, want)
			}
		}

		repo.Commit(files{"dir/é b": "two"})
		repo.Commit(nil)
		latest := repo.Commit(files{"dir/é b": "three"})
		wantFile(t, wantRevision(t, options, latest), "link", "three")
		wantFile(t, old, "link", "one")

		must(t, source.Trim(options.CacheDir, latest))
		before := gittest.State(t, options.CacheDir)
		wantRevision(t, options, latest)
		must(t, source.Trim(options.CacheDir, latest))
		if gittest.State(t, options.CacheDir) != before {
			t.Fatal("a poll with nothing new wrote to the cache")
		}

		repo.Git("reset", "-q", "--hard", first)
		rewritten := repo.Commit(files{"dir/é b": "forced"})
		wantFile(t, wantRevision(t, options, rewritten), "link", "forced")
		repo.Git("reset", "-q", "--hard", first)
		repo.Push()
		wantRevision(t, options, first)
	})
}

func TestEverySortOfRef(t *testing.T) {
	eachTransport(t, "bare http http-v0 ssh", func(t *testing.T, repo *gittest.Repo, options source.Options) {
		buried := repo.Commit(files{"f": "buried"})
		tagged := repo.Commit(files{"f": "tagged"})
		repo.Git("tag", "light")
		repo.Git("tag", "-a", "-m", "release", "v1")
		repo.Git("tag", "both")
		dev := repo.Commit(files{"f": "dev"})
		repo.Git("branch", "team/dev")
		repo.Git("branch", "both")
		main := repo.Commit(files{"f": "main"})
		for ref, want := range map[string]string{
			"": main, "team/dev": dev, "light": tagged, "v1": tagged, "refs/tags/both": tagged, buried: buried, buried[:9]: buried,
		} {
			options.Ref, options.CacheDir = ref, t.TempDir()
			wantRevision(t, options, want)
			before := gittest.State(t, options.CacheDir)
			wantRevision(t, options, want)
			if gittest.State(t, options.CacheDir) != before {
				t.Fatalf("polling ref %q wrote to the cache", ref)
			}
		}
		repo.Git("branch", "-D", "team/dev")
		repo.Push()
		for ref, want := range map[string]string{
			"team/dev": `no branch or tag "team/dev"`, "both": "ambiguous", strings.Repeat("a", 40): "no commit aaaa", "abcdef12": "no branch, tag or commit",
		} {
			options.Ref = ref
			wantPullError(t, options, want)
		}
	})
}

func TestLocalRepositoriesNeedNoGitAndShowOnlyCommits(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"f": strings.Repeat("line\n", 500)})
	main := repo.Commit(files{"f": strings.Repeat("line\n", 400)})
	linked, shared, shallow := filepath.Join(t.TempDir(), "linked"), t.TempDir(), t.TempDir()
	repo.Git("worktree", "add", "-q", "-b", "side", linked, "HEAD~")
	side := repo.Git("rev-parse", "side")
	repo.Git("gc", "-q")
	repo.Git("clone", "-q", "--shared", repo.Work, shared)
	repo.Git("clone", "-q", "--depth=1", "file://"+repo.Work, shallow)
	gittest.Write(t, repo.Work, files{"f": "not committed"})
	t.Setenv("PATH", "")
	for url, want := range map[string]string{repo.Work: main, repo.Work + "/.git": main, linked: side, shared: main, shallow: main} {
		lines := map[string]int{main: 400, side: 500}[want]
		wantFile(t, wantRevision(t, source.Options{URL: url, CacheDir: t.TempDir()}, want), "f", strings.Repeat("line\n", lines))
	}
}

func TestRepositoriesThatCannotBePulled(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"f": "x"})
	gittest.Git(t, repo.Bare, "symbolic-ref", "HEAD", "refs/heads/master")
	wide := filepath.Join(filepath.Dir(repo.Bare), "wide")
	repo.Git("init", "-q", "--object-format=sha256", wide)
	gittest.Git(t, wide, "commit", "-q", "--allow-empty", "-m", "x")
	served := gittest.HTTP(t, repo).URL
	for url, want := range map[string]string{
		repo.Bare: "HEAD names a branch that does not exist", served: "HEAD names a branch that does not exist",
		wide: "sha256 is not supported", strings.Replace(served, "repo.git", "wide", 1): "SHA-256",
		repo.Bare + "x": "no such file", served + "x": "no such repository",
		"s3://a/prefix": "is not the name of a bucket",
	} {
		wantPullError(t, source.Options{URL: url, CacheDir: t.TempDir()}, want)
	}
}

func BenchmarkPoll(b *testing.B) {
	repo := gittest.New(b)
	content := files{}
	for i := range 1000 {
		content[fmt.Sprintf("d%d/f%d", i%20, i)] = fmt.Sprint(i)
	}
	repo.Commit(content)
	folder := b.TempDir()
	gittest.Write(b, folder, content)
	for name, url := range map[string]string{"git": repo.Bare, "folder": folder} {
		b.Run(name, func(b *testing.B) {
			options := source.Options{URL: url, CacheDir: b.TempDir()}
			pull(b, options)
			for b.Loop() {
				snapshot, err := tryPull(b, options)
				must(b, err)
				must(b, source.Trim(options.CacheDir, snapshot.Revision()))
				must(b, snapshot.Close())
			}
		})
	}
}
