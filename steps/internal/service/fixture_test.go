package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const (
	// Vendor units can be masked, and those in etc cannot.
	vendor = "/usr/lib/systemd/system/"
	etc    = "/etc/systemd/system/"

	sleeper     = "[Service]\nExecStart=/bin/sleep infinity\n"
	installable = "[Install]\nWantedBy=multi-user.target\n"
)

// A fixture runs steps on this host in turns of the test's choosing.
type fixture struct {
	*testing.T
	*steptest.Host
}

func newFixture(t *testing.T) *fixture { return &fixture{t, steptest.NewHost(t)} }

// run returns the change that the step made, as text.
func (f *fixture) run(s Service, turn step.Turn) (string, error) {
	f.Helper()
	f.InvalidateCache()
	first := f.Turn(&s)
	turn.Memo, turn.Digest = first.Memo, first.Digest
	change, err := s.Check(f.Context(), f.Host.Host, turn)
	if err != nil || change.Apply == nil {
		return "", err
	}
	if err := change.Apply(f.Context()); err != nil {
		return "", err
	}
	f.InvalidateCache()
	turn.Applied, turn.Notified = true, false
	if again, err := s.Check(f.Context(), f.Host.Host, turn); err != nil || again.Apply != nil {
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

func (f *fixture) prints(script, want string) {
	f.Helper()
	f.Expect(script+" || true", want)
}

func (f *fixture) pid(unit string) string {
	f.Helper()
	return f.Sh("systemctl show --value -p MainPID " + unit)
}

func notified(causes ...string) step.Turn {
	turn := step.Turn{Notified: true}
	for _, path := range causes {
		turn.Causes = append(turn.Causes, step.Thing{Type: step.PathThing, Name: path})
	}
	return turn
}
