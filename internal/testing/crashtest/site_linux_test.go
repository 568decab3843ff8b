package crashtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A site is where a story plays.
type site struct {
	story
	// host is managed, state is the agent's, and out has its config and what commands write.
	host, state, out string
	// repo is the source's folder.
	repo  string
	start image
}

func siteIn(dir string, s story) *site {
	return &site{story: s, host: dir + "/host", state: dir + "/state", out: dir + "/out"}
}

// memoryDir returns a folder on a tmpfs, where a run takes the least time.
func memoryDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "hpt-crash-")
	must(t, err)
	t.Cleanup(func() { must(t, wipe(dir)) })
	return dir
}

// open publishes the story on a git server, and plays it up to the run that is stopped.
func (s *site) open(t *testing.T) *site {
	repo := s.publish(t, strings.NewReplacer("HOST", s.host, "OUT", s.out, "; SYNC", ""))
	s.repo = repo.Bare
	t.Cleanup(func() { must(t, wipe(s.host, s.state, s.out)) })
	s.begin(t, s.serve(t, gittest.Backend(t, repo)))
	var err error
	s.start, err = takeImage(s.host, s.state, s.out)
	must(t, err)
	return s
}

// serve has git answer each request once, since hundreds of runs ask the same.
func (s *site) serve(t *testing.T, git http.Handler) (url string) {
	var mu sync.Mutex
	replies := map[string]*httptest.ResponseRecorder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the agent was killed
		}
		mu.Lock()
		defer mu.Unlock()
		tip, _ := os.ReadFile(s.repo + "/refs/heads/main")
		key := string(tip) + r.URL.String() + string(body)
		if replies[key] == nil {
			replies[key], r.Body = httptest.NewRecorder(), io.NopCloser(strings.NewReader(string(body)))
			git.ServeHTTP(replies[key], r)
		}
		maps.Copy(w.Header(), replies[key].Header())
		w.WriteHeader(replies[key].Code)
		_, _ = w.Write(replies[key].Body.Bytes())
	}))
	t.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(s.repo)
}

func (s *site) begin(t *testing.T, source string) {
	gittest.Write(t, s.out, map[string]string{"agent.toml": fmt.Sprintf("source = %q", source), "hosts": bareHost["hosts"][len("644 "):]})
	must(t, os.MkdirAll(s.state, 0o700))
	must(t, os.MkdirAll(s.host, 0o755))
	var bare image
	for _, name := range slices.Sorted(maps.Keys(bareHost)) {
		entry := imaged{path: s.host + "/" + name, mode: os.ModeDir | 0o755}
		if target, isLink := strings.CutPrefix(bareHost[name], "-> "); isLink {
			entry.mode, entry.content = os.ModeSymlink, target
		} else if mode, content, isFile := strings.Cut(bareHost[name], " "); isFile {
			perms, _ := strconv.ParseUint(mode, 8, 32)
			entry.mode, entry.content = os.FileMode(perms), content
		}
		bare = append(bare, entry)
	}
	must(t, bare.restore())
	if s.before != "" {
		s.offer(t, s.before)
		if r := s.run(t, nil); r.Status != "converged" {
			t.Fatalf("the story cannot begin: %s", r.text)
		}
	}
	s.offer(t, s.during)
	if s.name == lateRollback.name {
		s.sicken(t)
	}
}

// sicken lets the revision "late" converge, and then has its check fail.
func (s *site) sicken(t *testing.T) {
	if r := s.run(t, nil); r.Status != "converged" {
		t.Fatalf("the revision fails too early: %s", r.text)
	}
	must(t, os.WriteFile(s.out+"/sick", nil, 0o644))
}

// rewind goes back to where open left off.
func (s *site) rewind(t *testing.T) {
	must(t, wipe(s.host, s.state, s.out))
	must(t, s.start.restore())
	s.offer(t, s.during)
}

func (s *site) offer(t *testing.T, revision string) {
	commit, err := os.ReadFile(s.repo + "/refs/tags/" + revision)
	must(t, err)
	must(t, os.WriteFile(s.repo+"/main", commit, 0o644))
	must(t, os.Rename(s.repo+"/main", s.repo+"/refs/heads/main"))
}

// A report has no status if the agent was killed.
type report struct {
	Status   string
	Warnings []string
	Rollback struct {
		Cause     string
		NotUndone []string `json:"not_undone"`
	}
	text string
}

func (s *site) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(testhost.Binary(t), append([]string{"--config", s.out + "/agent.toml", "--state-dir", s.state}, args...)...)
	// These save the time that many short runs would spend on waking threads, and on garbage.
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "GOMAXPROCS=1", "GOGC=400")
	return cmd
}

// run runs the agent once. judge, if set, is asked about each call in the site's folders.
func (s *site) run(t *testing.T, judge func(call) verdict, flags ...string) (r report) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(t, append([]string{"run", "--once", "--json"}, flags...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var err error
	if judge == nil {
		err = cmd.Run()
	} else {
		err = trace(cmd, func(c call) verdict {
			if c.in(s.host) || c.in(s.state) || c.in(s.out) {
				return judge(c)
			}
			return proceed
		})
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() > 1) {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	if r.text = stdout.String(); r.text != "" {
		must(t, json.Unmarshal(stdout.Bytes(), &r))
	}
	return r
}
