package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The scripts in testdata drive the engine with real kinds. These tests cover
// what a real kind should never do, and orders that are hard to see from outside.

// A world is a host that logs what is done to it.
type world struct {
	t     *testing.T
	dir   state.Dir
	kinds []*step.Kind
	log   []string
	// options are those that every run starts from.
	options  Options
	fallback bool
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, dir: state.Dir(t.TempDir())}
	w.kinds = []*step.Kind{{Name: "plain"}, {Name: "unit", Trigger: &step.Trigger{
		TriggeredBy: func(thing step.Thing) bool { return strings.HasSuffix(thing.Name, ".unit") },
		Do:          func(context.Context, *step.Host) error { w.log = append(w.log, "chore"); return nil },
	}}}
	return w
}

// A thing is wrong until it is applied.
type thing struct {
	*world
	name, watches      string
	right, fresh       bool
	fails, ineffectual bool
	missing            bool
}

func (s *thing) Footprint() step.Footprint {
	return step.Footprint{Claims: step.Paths(s.name), Watches: func(other step.Thing) bool { return other.Name == s.watches }}
}
func (s *thing) Check(_ context.Context, _ *step.Host, turn step.Turn) (step.Change, error) {
	action := step.Update
	switch {
	case s.right && turn.Notified:
		action = step.Refresh
	case s.right:
		return step.Change{}, nil
	case s.missing:
		action = step.Create
	}
	return step.Change{Action: action, Fresh: s.fresh, Diffs: []step.Diff{{Field: "state"}}, Apply: func(context.Context) error {
		if s.fails {
			return errors.New("broken")
		}
		s.log, s.right = append(s.log, string(action)+" "+s.name), !s.ineffectual
		return nil
	}}, nil
}

func (w *world) step(kind int, impl thing, notify ...*desired.Step) *desired.Step {
	impl.world = w
	return &desired.Step{Address: desired.Address(impl.name), Kind: w.kinds[kind], Impl: &impl, Notify: notify, Timeout: time.Minute}
}

func (w *world) run(steps ...*desired.Step) (outcome Outcome) {
	w.with(func(options Options) { outcome = Run(w.t.Context(), options) }, steps...)
	return outcome
}

func (w *world) with(work func(Options), steps ...*desired.Step) {
	store, err := w.dir.Open()
	if err != nil {
		w.t.Fatal(err)
	}
	defer store.Close()
	host := &step.Host{FS: &hostfs.FS{}, Secrets: &secret.Known{}, Fallback: w.fallback}
	options := w.options
	options.Steps, options.Kinds, options.Host, options.Store, options.Owner = steps, w.kinds, host, store, state.Configured
	work(options)
}

func (w *world) wantLog(want ...string) {
	w.t.Helper()
	if !slices.Equal(w.log, want) {
		w.t.Errorf("got %q, want %q", w.log, want)
	}
}

func (w *world) wantCreated(want map[string]bool) {
	w.t.Helper()
	store, err := w.dir.OpenDryRun()
	if err != nil {
		w.t.Fatal(err)
	}
	defer store.Close()
	for name, created := range want {
		if got := store.Ledger(state.Configured).Created(step.Thing{Type: step.PathThing, Name: name}); got != created {
			w.t.Errorf("created %s: got %t, want %t", name, got, created)
		}
	}
}

func TestAFailedCreateOwnsNothing(t *testing.T) {
	w := newWorld(t)
	w.run(w.step(0, thing{name: "made", missing: true}), w.step(0, thing{name: "failed", missing: true, fails: true}))
	w.wantCreated(map[string]bool{"made": true, "failed": false})
}

func TestAChangeThatDoesNotTakeFails(t *testing.T) {
	w := newWorld(t)
	got := w.run(w.step(0, thing{name: "a", ineffectual: true})).Steps[0]
	if got.Result != Failed || !strings.Contains(got.Error, "still different: state") {
		t.Errorf("got %+v", got)
	}
	w.wantLog("update a")
}

func TestATriggerComesBeforeItsKindAndAWatcherIsNotified(t *testing.T) {
	w := newWorld(t)
	w.run(w.step(0, thing{name: "a.unit"}), w.step(0, thing{name: "b.unit"}), w.step(1, thing{name: "a", right: true, watches: "a.unit"}))
	w.wantLog("update a.unit", "update b.unit", "chore", "refresh a")
}

// A tree touches a unit's file, which it does not claim.
type tree struct{ *thing }

func (s tree) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	change, err := s.thing.Check(ctx, host, turn)
	change.Touches = []step.Thing{{Type: step.PathThing, Name: "a.unit"}}
	return change, err
}

func TestWhatAChangeTouchesCallsForTriggersAndRefreshes(t *testing.T) {
	w := newWorld(t)
	folder := w.step(0, thing{name: "folder"})
	folder.Impl = tree{folder.Impl.(*thing)}
	w.run(folder, w.step(1, thing{name: "a", right: true, watches: "a.unit"}), w.step(1, thing{name: "b", right: true, watches: "b.unit"}))
	w.wantLog("update folder", "chore", "refresh a")
}

func TestATriggerOutlivesAFailureAndNeedsNoStep(t *testing.T) {
	w := newWorld(t)
	w.run(w.step(0, thing{name: "a.unit"}), w.step(0, thing{name: "b", fails: true}))
	w.wantLog("update a.unit")
	w.run()
	w.run()
	w.wantLog("update a.unit", "chore")
}

func TestAStartSettlesOnlyEarlierNotifications(t *testing.T) {
	for _, laterIsRight := range []bool{true, false} {
		w := newWorld(t)
		service := w.step(0, thing{name: "service", fresh: true})
		w.run(w.step(0, thing{name: "early"}, service), service, w.step(0, thing{name: "late", right: laterIsRight}, service))
		if laterIsRight {
			w.wantLog("update early", "update service")
		} else {
			w.wantLog("update early", "update service", "update late", "refresh service")
		}
	}
}

func TestRenamingAStepLosesNoRefresh(t *testing.T) {
	w := newWorld(t)
	service := w.step(0, thing{name: "service", right: true})
	w.run(w.step(0, thing{name: "conf"}, service), w.step(0, thing{name: "between", fails: true}), service)
	service.Address = "renamed"
	w.run(service)
	w.wantLog("update conf", "refresh service")
}

func TestAFailedRefreshIsTriedAgain(t *testing.T) {
	w := newWorld(t)
	service := w.step(0, thing{name: "service", right: true, fails: true})
	w.run(w.step(0, thing{name: "conf"}, service), service)
	w.run(w.step(0, thing{name: "service", right: true}))
	w.wantLog("update conf", "refresh service")
}

func TestAStepThatIsAlwaysUndoneFailsByName(t *testing.T) {
	w := newWorld(t)
	service := w.step(0, thing{name: "service", right: true})
	a, b := w.step(0, thing{name: "a"}, service), w.step(0, thing{name: "b"})
	first, second := a.Impl.(*thing), b.Impl.(*thing)
	a.Impl, b.Impl = rival{first, second}, rival{second, first}
	got := w.run(a, service, b).Steps[0]
	if got.Result != Failed || !strings.Contains(got.Error, "b keep undoing each other") {
		t.Errorf("got %+v", got)
	}
	w.wantLog("update a", "refresh service", "update b", "update a", "update b")
}

// A rival is right only while the other is wrong.
type rival struct{ self, other *thing }

func (r rival) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if turn.Applied && r.self.right && r.log()[len(r.log())-1] == "update "+r.self.name {
		r.other.right = false
	}
	return r.self.Check(ctx, host, turn)
}

func (r rival) log() []string { return r.self.log }
