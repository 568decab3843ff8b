package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// A sandbox is a folder with an agent config, a state directory and room for
// the files that steps manage.
type sandbox struct {
	t   *testing.T
	dir string
}

func newSandbox(t *testing.T, files map[string]string) sandbox {
	t.Helper()
	s := sandbox{t: t, dir: t.TempDir()}
	s.write(map[string]string{"etc/agent.toml": ""})
	s.write(files)
	return s
}

func (s sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s sandbox) write(files map[string]string) {
	s.t.Helper()
	gittest.Write(s.t, s.dir, files)
}

func (s sandbox) confine(args ...string) []string {
	return append(args, "--config", s.path("etc/agent.toml"), "--state-dir", s.path("state"))
}

func (s sandbox) wantFile(name, want string) {
	s.t.Helper()
	if got, err := os.ReadFile(s.path(name)); string(got) != want {
		s.t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (s sandbox) copyIn(name, from string) {
	s.t.Helper()
	data, err := os.ReadFile(from)
	if err != nil {
		s.t.Fatal(err)
	}
	s.write(map[string]string{name: string(data)})
}
