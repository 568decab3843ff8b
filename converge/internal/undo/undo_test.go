package undo

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A tunable is a file and a live value, as a kernel setting is. With no value it is absent.
type tunable struct {
	live       map[string]string
	path, want string
	onlyLive   bool
}

func (s tunable) Footprint() step.Footprint { return step.Footprint{Claims: step.Paths(s.path)} }

func (s tunable) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	change := step.Change{Action: step.Create, Undo: "was " + s.live[s.path]}
	switch {
	case s.live[s.path] == s.want:
		return step.Change{}, nil
	case s.onlyLive:
		change.Action = step.Update
	case s.want == "":
		change.Action = step.Remove
	}
	change.Apply = func(context.Context) error {
		s.live[s.path] = s.want
		switch {
		case s.onlyLive:
			return nil
		case s.want == "":
			return host.Remove(s.path)
		}
		return host.WriteFile(s.path, strings.NewReader(s.want), step.WriteOptions{})
	}
	return change, nil
}

func TestAKindWithFilesAndLiveStateIsTakenBackWhole(t *testing.T) {
	dir, live := t.TempDir(), map[string]string{}
	first, second := dir+"/first", dir+"/second"
	kind := &step.Kind{Name: "tunable", Rollback: step.Rollback{Policy: step.Reverts, Revert: func(thing step.Thing, records []string) step.Reversal {
		return step.Reversal{After: tunable{live, thing.Name, strings.TrimPrefix(records[0], "was "), true}}
	}}}
	env := runenv.New(runenv.Options{FactsFile: dir + "/none"}, &settings.Settings{}, state.Dir(dir+"/state"))
	defer env.Close()
	env.Kinds = []*step.Kind{kind}
	store, err := env.OpenStore(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	undoer := Undoer{Env: env, Store: store, Owner: state.Configured, Compiler: env.NewCompiler(hieradata.Scope{}, nil), Interrupts: env.WatchInterrupts(nil)}
	run := func(path, want string, undoable bool) {
		t.Helper()
		options := env.EngineOptions(t.Context(), store, state.Configured, runenv.Compiled{})
		options.Steps = []*desired.Step{{Address: "tunable.a", Kind: kind, Impl: tunable{live, path, want, false}, Timeout: timeout}}
		if undoable {
			options.Undoable, options.Journal = true, undoer.Journal(state.RollbackState{})
		}
		if outcome := engine.Run(t.Context(), options); outcome.Count(engine.Changed, engine.Removed) != 1 {
			t.Fatalf("%+v", outcome)
		}
	}
	run(first, "good", false)
	// Revisions that fail remove the thing, and then give its address to another.
	run(first, "", true)
	run(second, "bad", true)

	ledger := store.Ledger(state.Configured)
	if err := ledger.SaveRollbackState(state.RollbackState{History: rollback.History{Phase: rollback.Undoing}}); err != nil {
		t.Fatal(err)
	}
	if _, err := undoer.Run(t.Context(), runenv.Compiled{}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(first)
	if _, err := os.Stat(second); err == nil || string(text) != "good" || live[first] != "good" || live[second] != "" {
		t.Errorf("the first file holds %q, the second gives %v, and the live values are %q", text, err, live)
	}
	if !ledger.Created(step.Paths(first)[0]) {
		t.Error("the file that is back would never be pruned")
	}
	if summary := ledger.RollbackState().Summary; len(summary.NotReverted) > 0 || !slices.Contains(summary.Undone, first) {
		t.Errorf("%+v", summary)
	}
}
