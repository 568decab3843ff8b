package converge

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/source"
	"github.com/hpt-agent/hpt-agent/steps"
)

// A job is one command in progress: what it has read, and must release.
type job struct {
	*Agent
	settings *settings.Settings
	state    state.Dir
	// locked says that the job holds the run lock, and so may use the caches.
	locked   bool
	scope    hieradata.Scope
	kinds    []*step.Kind
	host     hostfs.FS
	secrets  secret.Known
	pauses   *state.PauseWatch
	warnings []string
	cleanups []func()

	// pausesRead is when pauses was last refreshed.
	pausesRead time.Time

	// upstream is the source, once the job has opened it.
	upstream *source.Source
	// sourceCache is where that keeps its files.
	sourceCache string
	// early is a compile that no one has claimed yet.
	early *headStart
	// ring is the host's part in a rollout, once the job has read it.
	ring *member
}

// begin reads the agent config, unless the daemon has chosen one.
func (a *Agent) begin() (*job, error) {
	dir, err := a.stateDir()
	if err != nil {
		return nil, err
	}
	if a.daemon != nil {
		j := a.newJob(a.daemon.settings, dir)
		j.warnings = slices.Clone(a.daemon.warnings)
		return j, nil
	}
	loaded, err := settings.Load(a.ConfigFile)
	if err != nil {
		return nil, err
	}
	return a.newJob(loaded, dir), nil
}

func (a *Agent) newJob(loaded *settings.Settings, dir state.Dir) *job {
	return &job{Agent: a, settings: loaded, state: dir, kinds: steps.Kinds(), host: hostfs.FS{WrittenDir: dir.Written()}}
}

func (a *Agent) stateDir() (state.Dir, error) {
	dir, err := filepath.Abs(cmp.Or(a.StateDir, settings.DefaultStateDir()))
	return state.Dir(dir), err
}

// runsDir is stateDir for the commands that show or pause the host's runs. A user
// who forgets sudo would otherwise pause a state of their own that nothing reads.
func (a *Agent) runsDir() (state.Dir, error) {
	dir, err := a.stateDir()
	if err != nil || a.StateDir != "" || os.Geteuid() == 0 {
		return dir, err
	}
	if tally, err := dir.Tally(); err == nil && len(tally.Runs) == 0 && !dir.Running() {
		if _, err := os.Stat(serviceState); err == nil {
			return "", fmt.Errorf("this host's agent keeps its state in %s, which only root may use; run this as root, or pass --state-dir", serviceState)
		}
	}
	return dir, nil
}

func (j *job) atEnd(cleanup func()) { j.cleanups = append(j.cleanups, cleanup) }

func (j *job) end() {
	j.host.InvalidateCache()
	for _, cleanup := range slices.Backward(j.cleanups) {
		cleanup()
	}
}

func (j *job) warn(message string) {
	if message = j.secrets.Redact(message); !slices.Contains(j.warnings, message) {
		j.warnings = append(j.warnings, message)
	}
}

func (j *job) lock(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unlock, err := j.state.Lock(ctx, func() {
		if j.state.InsideRun() {
			cancel(fmt.Errorf("a step cannot start another run on %s, since its own run holds the lock; pass another --state-dir", j.state))
		} else {
			j.notice("Waiting for another run to end.")
		}
	})
	if err != nil {
		return err
	}
	j.locked, j.host.BackupDir = true, j.state.Backups()
	j.atEnd(unlock)
	return nil
}

// readScope gathers what the config and Hiera may know about the host.
func (j *job) readScope(ctx context.Context) (err error) {
	j.scope = hieradata.Scope{Host: j.settings.Host, Vars: maps.Clone(j.settings.Scope)}
	if j.FactsFile == "" {
		j.scope.Facts, err = hieradata.GatherFacts(ctx, j.settings.FactsDir())
	} else {
		j.scope.Facts, err = readObject(j.FactsFile)
	}
	if err != nil {
		return fmt.Errorf("cannot read the facts: %w", err)
	}
	if j.ScopeFile != "" {
		extra, err := readObject(j.ScopeFile)
		if err != nil {
			return fmt.Errorf("cannot read the scope: %w", err)
		}
		maps.Copy(j.scope.Vars, extra.AsValueMap())
	}
	return nil
}

// openRoot returns a folder that no link leads out of.
func (j *job) openRoot(dir string) (fs.FS, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	j.atEnd(func() { _ = root.Close() })
	return root.FS(), nil
}
