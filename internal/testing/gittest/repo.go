// Package gittest gives tests real repositories, made with the git program, and
// real servers for them on loopback. Only tests import it, and it knows nothing
// of how the agent reads git.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A Repo is a bare repository and a working copy that pushes to it. Both start
// empty, on the branch main.
type Repo struct {
	Bare, Work string

	t testing.TB
}

// New makes a repository that every user may read.
func New(t testing.TB) *Repo {
	t.Helper()
	testhost.Need(t, "git")
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	return create(t, filepath.Join(dir, "repo"))
}

// Sibling makes another repository, which r's servers serve as ../NAME.git.
func (r *Repo) Sibling(name string) *Repo {
	r.t.Helper()
	return create(r.t, filepath.Join(filepath.Dir(r.Bare), name))
}

func create(t testing.TB, work string) *Repo {
	t.Helper()
	repo := &Repo{Bare: work + ".git", Work: work, t: t}
	Git(t, filepath.Dir(work), "init", "-q", "--template=", "-b", "main", "--bare", repo.Bare)
	Git(t, filepath.Dir(work), "init", "-q", "--template=", "-b", "main", repo.Work)
	return repo
}

// Commit writes files, by path, commits all that has changed in Work, and
// pushes. It returns the commit.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	Write(r.t, r.Work, files)
	r.Git("add", "--all", "--force")
	r.Git("commit", "-q", "--allow-empty", "-m", "Change something")
	r.Push()
	return r.Git("rev-parse", "HEAD")
}

// Push makes Bare's branches and tags those of Work, by force.
func (r *Repo) Push() {
	r.t.Helper()
	r.Git("push", "-q", "--prune", r.Bare, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
}

// Git runs git in Work.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return Git(r.t, r.Work, args...)
}

// Write writes files below dir. One that starts with #! is made executable.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), mode))
		must(t, os.Chmod(path, mode))
	}
}

// Git runs git in dir, free of the machine's settings, and returns its trimmed
// output. A failure ends the test.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return GitWithInput(t, dir, "", args...)
}

// GitWithInput is Git with something on standard input.
func GitWithInput(t testing.TB, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "protocol.file.allow=always", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "safe.directory=*"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, environment(), strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
