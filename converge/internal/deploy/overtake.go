package deploy

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	// slowStep is how long a step runs before a newer revision may end it.
	slowStep    = 10 * time.Second
	lookoutPoll = time.Second
)

// work is what the run is doing. A compile has no step.
type work struct {
	step     *desired.Step
	changing bool
	since    time.Time
}

// A lookout watches the source while a step is slow, so that a step that hangs does not
// keep its own fix waiting. It works beside the run, and shares nothing with it that changes.
type lookout struct {
	memory Memory
	taken  rollback.Revision
	// pinned is the revision of the pin with which the run began, if any.
	pinned string
	scope  hieradata.Scope
	// open is called for the first look, and makes env and source.
	open   func() *runenv.Env
	env    *runenv.Env
	source *revision.Source

	mu   sync.Mutex
	work work
}

// yieldToNewer returns a context for the engine, which ends if the step that holds up the
// run should give way to a newer revision.
func (d *deployment) yieldToNewer(ctx context.Context, options *engine.Options, taken rollback.Revision) (_ context.Context, stop func()) {
	if d.mode != Enforce || d.memory.RunDue == nil {
		return ctx, func() {}
	}
	l := &lookout{memory: d.memory, taken: taken, pinned: pinnedRevision(d.pin), scope: d.compiler.Scope(), open: d.env.Beside}
	options.Working = l.note
	return l.start(ctx)
}

// yieldCompile is yieldToNewer for a compile, which gives way once the source has moved from
// tip. Its limit on CPU time may take minutes to reach on a busy host, and does not
// end a wait for a server or a mount.
func (d *deployment) yieldCompile(ctx context.Context, tip string) (_ context.Context, stop func()) {
	if d.memory.RunDue == nil {
		return ctx, func() {}
	}
	l := &lookout{memory: d.memory, taken: rollback.Revision{ID: tip}, pinned: pinnedRevision(d.pin), open: d.env.Beside}
	l.note(nil, false)
	return l.start(ctx)
}

func (l *lookout) start(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go l.watch(ctx, cancel)
	return ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		cancel(nil)
	}
}

func (l *lookout) note(s *desired.Step, changing bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.work = work{s, changing, time.Now()}
}

func (l *lookout) watch(ctx context.Context, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			if l.env != nil {
				l.env.Close()
			}
			return
		case <-time.After(lookoutPoll):
		}
		slow, due := l.slowWork(ctx)
		if !due {
			continue
		}
		// A compile that is cancelled may never end, while one that is left to its limits does.
		yields := l.mustYield(context.WithoutCancel(ctx), slow)
		l.mu.Lock()
		if yields && l.work == slow {
			cancel(runenv.ErrOvertaken)
		}
		l.mu.Unlock()
	}
}

// slowWork returns the work that keeps a run from beginning on time, if any does.
func (l *lookout) slowWork(ctx context.Context) (slow work, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil || l.work.since.IsZero() || time.Since(l.work.since) < slowStep || !l.memory.RunDue() {
		return work{}, false
	}
	if l.env == nil {
		l.env = l.open()
	}
	return l.work, true
}

// mustYield reports whether slow is to give way to a newer revision. For a step, that must be
// one that the next run would take: it is pinned, or is signed, admitted to the ring and not rejected, and it compiles.
func (l *lookout) mustYield(ctx context.Context, slow work) bool {
	store, err := l.env.State.Peek()
	if err != nil {
		return false
	}
	if l.source == nil {
		l.source = revision.NewSource(l.env, store.Revisions())
	}
	pin, err := l.env.State.ReadPin(time.Now())
	if l.source.Foreign() {
		pin = nil
	} else if err != nil {
		return false
	}
	if moved := pinnedRevision(pin) != l.pinned || pin == nil && l.source.MovedFrom(ctx, l.taken.ID); !moved || slow.step == nil {
		return moved
	}
	d := &deployment{
		env: l.env, mode: Plan, store: store, ledger: store.Ledger(l.source.Identity().Owner), source: l.source, pin: pin,
		compiler: l.env.NewCompiler(l.scope, nil), member: fleet.Join(l.env, l.scope, store.Rollout()),
	}
	d.member.ReadExports(d.ledger)
	candidate := d.resolve(ctx)
	if !candidate.Take || candidate.Offer.Tree.Revision == l.taken.ID {
		return false
	}
	newer := d.compiler.Compile(ctx, candidate.Offer.Tree)
	if newer.Desired == nil {
		return false
	}
	// Looking is safe to end. If that were done in run after run, though, a slow step would
	// never finish in a busy repository.
	return !slow.changing && !l.memory.Overtaken || d.concerns(ctx, newer, l.taken, slow)
}

// concerns reports whether a newer revision drops the slow step, asks something else of it,
// or gives it less time than it has had. In doubt it does not.
func (d *deployment) concerns(ctx context.Context, newer runenv.Compiled, taken rollback.Revision, slow work) bool {
	tree, err := revision.Cached(d.env, taken)
	if err != nil {
		return false
	}
	// The engine's own steps and content are not for two goroutines.
	older := d.compiler.Compile(ctx, tree)
	if older.Desired == nil {
		return false
	}
	i := slices.IndexFunc(older.Desired.Steps, func(s *desired.Step) bool { return s.Address == slow.step.Address })
	if i < 0 {
		return false // it removes what no step declares
	}
	was := older.Desired.Steps[i]
	definition, err := d.definition(ctx, older, was)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(newer.Desired.Steps, func(s *desired.Step) bool {
		if s.Kind.Name != was.Kind.Name || s.Timeout < min(was.Timeout, time.Since(slow.since)) {
			return false
		}
		if definition == nil || !slow.changing {
			return sameWork(s, was)
		}
		// A command that is running is the same under another name or guard.
		now, err := d.definition(ctx, newer, s)
		return err != nil || slices.Equal(now, definition)
	})
}

// definition returns nil for a step that remembers none.
func (d *deployment) definition(ctx context.Context, compiled runenv.Compiled, s *desired.Step) ([]string, error) {
	definer, ok := s.Impl.(step.Definer)
	if !ok {
		return nil, nil
	}
	return definer.Definition(ctx, d.env.EngineOptions(ctx, d.store, d.owner(), compiled).Host)
}

// sameWork compares two steps' attributes, but for those that only say when and how often they run.
func sameWork(a, b *desired.Step) bool {
	work := func(s *desired.Step) []desired.Attribute {
		return slices.DeleteFunc(slices.Clone(s.Attributes), func(a desired.Attribute) bool {
			return slices.Contains([]string{"when", "depends_on", "notify", "watch", "on_failure", "retries", "retry_delay", "timeout", "prune", "disruptive"}, a.Name)
		})
	}
	return slices.EqualFunc(work(a), work(b), func(a, b desired.Attribute) bool { return a.Name == b.Name && a.Value.RawEquals(b.Value) })
}
