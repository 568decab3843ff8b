// Package steptest drives single steps as the engine does, for the tests of
// their kinds. Only tests import it.
package steptest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Host is this machine, with a repository and a state of the test's own.
type Host struct {
	*step.Host
	// Repo is the folder in which repository references start.
	Repo     string
	Memo     step.Memo
	Warnings []string

	t testing.TB
}

// NewHost returns a host that remembers nothing yet.
func NewHost(t testing.TB) *Host {
	t.Helper()
	h := &Host{Repo: t.TempDir(), Memo: memo{}, t: t}
	files := &hostfs.FS{StatCache: statcache.New()}
	h.Host = &step.Host{
		FS:        files,
		Proc:      &proc.Runner{StatusDir: t.TempDir()},
		Content:   &content.Store{Repo: os.DirFS(h.Repo), Host: files, ConfigDirs: []string{h.Repo}},
		Secrets:   &secret.Known{},
		Declared:  func() []step.Thing { return nil },
		ClaimedBy: func(step.Thing) step.Step { return nil },
		Steps:     func() []step.Step { return nil },
		Enforced:  func() []step.Step { return nil },
		StepAt:    func(string) step.Step { return nil },
		Orphans:   func() []string { return nil },
		Warn:      func(message string) { h.Warnings = append(h.Warnings, message) },
	}
	t.Cleanup(h.InvalidateCache)
	return h
}

// KeepBackups has the host keep backups, and records of what it writes, as the agent does.
func (h *Host) KeepBackups() { h.FS.BackupDir, h.FS.WrittenDir = h.t.TempDir(), h.t.TempDir() }

// NextRun ends a run, after which the host knows of its files only what is on disk.
func (h *Host) NextRun() {
	h.FS.EndRun()
	h.InvalidateCache()
	*h.FS = hostfs.FS{BackupDir: h.FS.BackupDir, WrittenDir: h.FS.WrittenDir, StatCache: h.FS.StatCache}
}

// Declare makes steps the config that the host tells other steps about.
func (h *Host) Declare(steps ...step.Step) {
	claims := map[step.Thing]step.Step{}
	for _, s := range steps {
		for _, thing := range step.FootprintOf(s).Claims {
			claims[thing] = s
		}
	}
	h.Declared = func() []step.Thing { return slices.Collect(maps.Keys(claims)) }
	h.Steps = func() []step.Step { return steps }
	h.Enforced = h.Steps
	h.ClaimedBy = func(thing step.Thing) step.Step { return claims[thing] }
}

type memo map[string]string

func (m memo) Get(key string) string { return m[key] }

func (m memo) Set(key, value string) error {
	m[key] = value
	return nil
}

// Turn returns the first turn that s has in a run.
func (h *Host) Turn(s step.Step) step.Turn {
	h.t.Helper()
	turn := step.Turn{Memo: h.Memo}
	if definer, ok := s.(step.Definer); ok {
		parts, err := definer.Definition(h.t.Context(), h.Host)
		if err != nil {
			h.t.Fatal(err)
		}
		turn.Digest = secret.Key("test").Digest(parts...)
	}
	return turn
}

// Plan checks s as a new run would.
func (h *Host) Plan(s step.Step) (step.Change, error) {
	h.t.Helper()
	h.InvalidateCache()
	return s.Check(h.t.Context(), h.Host, h.Turn(s))
}

// Take gives s a turn: it checks, applies and checks again. It returns the
// change as Describe words it.
func (h *Host) Take(ctx context.Context, s step.Step, turn step.Turn) (string, error) {
	h.InvalidateCache()
	if validator, ok := s.(step.Validator); ok {
		if err := validator.Validate(); err != nil {
			return "", err
		}
	}
	change, err := s.Check(ctx, h.Host, turn)
	if err == nil && change.Action == "" && change.Record != nil {
		err = change.Record()
	}
	if err != nil || change.Action == "" {
		return "", err
	}
	err = change.Apply(ctx)
	h.InvalidateCache()
	if err != nil {
		return "", err
	}
	left, err := s.Check(ctx, h.Host, step.Turn{Address: turn.Address, Digest: turn.Digest, Applied: true, Settled: true, Memo: turn.Memo})
	if err == nil && left.Action != "" {
		err = fmt.Errorf("the change did not take: %s", Describe(left))
	}
	return Describe(change), err
}

// Converge runs s, and fails the test unless it makes the change described.
func (h *Host) Converge(s step.Step, want string) {
	h.t.Helper()
	if got, err := h.Take(h.t.Context(), s, h.Turn(s)); err != nil || got != want {
		h.t.Fatalf("got change %q and error %v, want change %q", got, err, want)
	}
}

// Fails runs s, and fails the test unless that gives an error that holds want.
func (h *Host) Fails(s step.Step, want string) {
	h.t.Helper()
	if got, err := h.Take(h.t.Context(), s, h.Turn(s)); err == nil || !strings.Contains(err.Error(), want) {
		h.t.Fatalf("got change %q and error %v, want an error with %q", got, err, want)
	}
}

// Orphan returns the step that prunes what s leaves behind.
func (h *Host) Orphan(kind *step.Kind, s step.Declared, created bool) step.Step {
	orphan := step.Orphan{Thing: s.Footprint().Claims[0], Created: created}
	if noter, ok := s.(step.Noter); ok {
		orphan.Note = noter.Note(h.Host)
	}
	return kind.Prune(orphan)
}

// Warned fails the test unless the one warning since the last call holds want.
func (h *Host) Warned(want string) {
	h.t.Helper()
	if got := slices.Compact(h.Warnings); len(got) != 1 || !strings.Contains(got[0], want) {
		h.t.Fatalf("got warnings %q, want one with %q", got, want)
	}
	h.Warnings = nil
}

// Describe words a change as "update; perms 600>644", and none as "".
func Describe(change step.Change) string {
	parts := []string{string(change.Action)}
	for _, diff := range change.Diffs {
		parts = append(parts, diff.Field+" "+diff.From+">"+diff.To)
	}
	return strings.Join(parts, "; ")
}
