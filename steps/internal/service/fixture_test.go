package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	// Vendor units can be masked, and those in etc cannot.
	vendor = "/usr/lib/systemd/system/"
	etc    = "/etc/systemd/system/"

	sleeper     = "[Service]\nExecStart=/bin/sleep infinity\n"
	installable = "[Install]\nWantedBy=multi-user.target\n"
)

type memo map[string]string

func (m memo) Get(key string) string       { return m[key] }
func (m memo) Set(key, value string) error { m[key] = value; return nil }

// A fixture runs steps on this host as the engine would.
type fixture struct {
	*testing.T
	host     *step.Host
	memo     memo
	warnings []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, memo: memo{}}
	f.host = &step.Host{FS: &hostfs.FS{}, Proc: &proc.Runner{}, Warn: func(w string) { f.warnings = append(f.warnings, w) }}
	t.Cleanup(f.host.Forget)
	return f
}

// run returns the change that the step made, as text.
func (f *fixture) run(s Service, turn step.Turn) (string, error) {
	f.Helper()
	f.host.Forget()
	turn.Memo = f.memo
	definition, err := s.Definition(f.Context(), f.host)
	if err != nil {
		return "", err
	}
	turn.Digest = strings.Join(definition, ",")
	change, err := s.Check(f.Context(), f.host, turn)
	if err != nil || change.Apply == nil {
		return "", err
	}
	if err := change.Apply(f.Context()); err != nil {
		return "", err
	}
	f.host.Forget()
	turn.Applied, turn.Notified = true, false
	if again, err := s.Check(f.Context(), f.host, turn); err != nil || again.Apply != nil {
		f.Fatalf("%s did not settle: %+v, %v", s.Name, again.Diffs, err)
	}
	var diffs []string
	for _, diff := range change.Diffs {
		diffs = append(diffs, fmt.Sprintf("%s: %s -> %s", diff.Field, diff.From, diff.To))
	}
	return strings.Join(diffs, ", "), nil
}

func (f *fixture) changes(s Service, turn step.Turn, want string) {
	f.Helper()
	if got, err := f.run(s, turn); err != nil || got != want {
		f.Fatalf("%s: got %q, %v; want %q\n%s", s.Name, got, err, want, outputOf(err))
	}
}

// converges also wants the next run to change nothing.
func (f *fixture) converges(s Service, want string) {
	f.Helper()
	f.changes(s, step.Turn{}, want)
	f.changes(s, step.Turn{}, "")
}

func (f *fixture) fails(s Service, turn step.Turn, want string) error {
	f.Helper()
	_, err := f.run(s, turn)
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("%s: got the error %v; want one with %q", s.Name, err, want)
	}
	return err
}

func outputOf(err error) string {
	var withOutput interface{ Output() string }
	if errors.As(err, &withOutput) {
		return withOutput.Output()
	}
	return ""
}

func (f *fixture) write(path, text string) {
	f.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) sh(script string) string {
	f.Helper()
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (f *fixture) prints(script, want string) {
	f.Helper()
	if got := f.sh(script + " || true"); got != want {
		f.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

func (f *fixture) pid(unit string) string {
	f.Helper()
	return f.sh("systemctl show --value -p MainPID " + unit)
}

func notified(causes ...string) step.Turn {
	turn := step.Turn{Notified: true}
	for _, path := range causes {
		turn.Causes = append(turn.Causes, step.Thing{Type: step.PathThing, Name: path})
	}
	return turn
}
