// Package runenv holds what every command works with: the agent config, the state
// directory and its lock, the host's files and the secrets seen so far. It also reads
// the scope and compiles a tree. It knows nothing of the stages of a run.
package runenv

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps"
)

// ServiceStateDir is the state directory of the packaged service.
const ServiceStateDir = "/var/lib/hpt-agent"

// Options are what the caller chose. converge.Agent has the same fields, and explains them.
type Options struct {
	ConfigFile           string
	StateDir             string
	Source, Ref          string
	FactsFile, ScopeFile string
	Set                  map[string]string
	Vars                 map[string]string
	Only                 []string
	Prune                bool
	Retry                bool
	Full                 bool
	Diff                 bool
	Version              string

	Progress func(engine.Progress)
	Notice   func(message string)
	Restart  func(remembered bool)
}

// Notify tells the caller something that is no part of a result.
func (o Options) Notify(message string) {
	if o.Notice != nil {
		o.Notice(message)
	}
}

// Announce tells the caller of work that is no step's, and of how long it may take.
func (o Options) Announce(work string, limit time.Duration) {
	if o.Progress != nil {
		o.Progress(engine.Progress{Address: work, Pass: 1, Step: 1, Steps: 1, Limit: limit})
	}
}

// State returns the state directory.
func (o Options) State() (state.Dir, error) {
	dir, err := filepath.Abs(cmp.Or(o.StateDir, settings.DefaultStateDir()))
	return state.Dir(dir), err
}

// HostState is State for the commands that show or pause the host's runs. A user
// who forgets sudo would otherwise pause a state of their own that nothing reads.
func (o Options) HostState() (state.Dir, error) {
	dir, err := o.State()
	if err != nil || o.StateDir != "" || os.Geteuid() == 0 {
		return dir, err
	}
	if tally, err := dir.Tally(); err == nil && len(tally.Runs) == 0 && !dir.Running() {
		if _, err := os.Stat(ServiceStateDir); err == nil {
			return "", fmt.Errorf("this host's agent keeps its state in %s, which only root may use; run this as root, or pass --state-dir", ServiceStateDir)
		}
	}
	return dir, nil
}

// An Env lasts for one command, and must be closed.
type Env struct {
	Options  Options
	Settings *settings.Settings
	State    state.Dir
	Kinds    []*step.Kind
	FS       *hostfs.FS
	Secrets  *secret.Known
	// Enforcing says that the command changes the host, and so may make its key.
	Enforcing bool
	// Upgrading is config.Options.Upgrading, for every compile. It is set once the state is read.
	Upgrading bool
	// Daemon says that Options hold for run after run, so that they are no trial.
	Daemon bool

	// Exports is config.Options.Exports, for every compile.
	Exports func(ctx context.Context, asker, name string) (exports.Values, error)

	// Reporting says that the state has this command down as a run that is under way.
	Reporting bool

	// beside says that another Env of this process holds the lock.
	locked, beside bool
	cleanups       []func()
	// statCacheExpired says that the last full run no longer counts.
	statCacheExpired bool

	mu       sync.Mutex
	warnings []string
	// Monitor is step.Host.Monitor. Only the daemon sets it.
	Monitor func(key string, intact func() bool)
}

// Open reads the agent config.
func Open(options Options) (*Env, error) {
	dir, err := options.State()
	if err != nil {
		return nil, err
	}
	loaded, err := settings.Load(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	return New(options, loaded, dir), nil
}

// New is Open for a caller that has chosen the agent config.
func New(options Options, loaded *settings.Settings, dir state.Dir) *Env {
	return &Env{Options: options, Settings: loaded, State: dir, Kinds: steps.Kinds(), FS: &hostfs.FS{WrittenDir: dir.Written()}, Secrets: &secret.Known{}}
}

// Beside returns an Env for a goroutine that only looks, while this one's run goes on.
func (e *Env) Beside() *Env {
	other := New(e.Options, e.Settings, e.State)
	other.Upgrading, other.Daemon, other.statCacheExpired = e.Upgrading, e.Daemon, e.statCacheExpired
	other.beside, other.Options.Progress = e.locked, nil
	return other
}

// OnClose adds a cleanup. They run last first.
func (e *Env) OnClose(cleanup func()) { e.cleanups = append(e.cleanups, cleanup) }

// Close releases all that the command has opened, and the lock.
func (e *Env) Close() {
	e.FS.InvalidateCache()
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}

// Warn adds a warning that belongs to no step and no line.
func (e *Env) Warn(message string) {
	message = e.Secrets.Redact(message)
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.warnings, message) {
		e.warnings = append(e.warnings, message)
	}
}

// Warnings returns those so far, each once.
func (e *Env) Warnings() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.warnings)
}

// Lock waits for any other run to end, and holds the lock until Close.
func (e *Env) Lock(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unlock, err := e.State.Lock(ctx, func() {
		if e.State.InsideRun() {
			cancel(fmt.Errorf("a step cannot start another run on %s, since its own run holds the lock; pass another --state-dir", e.State))
		} else {
			e.Options.Notify("Waiting for another run to end.")
		}
	})
	if err != nil {
		return err
	}
	e.locked, e.FS.BackupDir = true, e.State.Backups()
	e.OnClose(unlock)
	return nil
}

// Locked reports whether the command holds the lock, and so may use the caches.
func (e *Env) Locked() bool { return e.locked }

// OpenStore takes the lock and opens the state, until Close.
func (e *Env) OpenStore(ctx context.Context) (*state.Store, error) {
	if err := e.Lock(ctx); err != nil {
		return nil, err
	}
	if err := e.CheckMachine(); err != nil {
		return nil, err
	}
	e.OnClose(e.FS.BeginRun(e.State.TempIndex()))
	store, err := e.State.Open()
	if err == nil {
		e.OnClose(store.Close)
		e.openStatCache(store)
		e.saveStatCacheOnClose(store)
	}
	return store, err
}

// OpenDryRun is OpenStore for a plan. On a host that has no state it creates none.
func (e *Env) OpenDryRun(ctx context.Context) (*state.Store, error) {
	if e.State.Exists() {
		if err := e.Lock(ctx); err != nil {
			return nil, err
		}
	}
	store, err := e.State.OpenDryRun()
	if err == nil {
		e.openStatCache(store)
	}
	return store, err
}
