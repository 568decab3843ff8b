package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// configs are the agent configs that the daemon knows. A mistake in the one on
// disk must not cut the host off from the push that fixes it.
type configs struct {
	options runenv.Options
	state   state.Dir
	// current is that of the last run, last the latest to be taken from the disk,
	// and proven the latest that pulled, if any.
	current, last, proven *settings.Settings
	refused               refusedConfig
}

// A refusedConfig is one that was tried and did not pull.
type refusedConfig struct {
	settings *settings.Settings
	failure  sourceFailure
}

// loadConfigs changes nothing. It fails if there is no config at all to go by.
func loadConfigs(options runenv.Options, dir state.Dir) (*configs, error) {
	file, err := settings.Locate(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	c := &configs{options: options, state: dir}
	kept, err := dir.KeptConfig()
	if err == nil && kept.File == file {
		c.proven, err = settings.Restore(file, []byte(kept.Text))
	}
	if err != nil {
		options.Notify("Cannot use the last agent config that pulled: " + err.Error())
	}
	c.current, err = c.read()
	if err != nil && c.proven != nil {
		c.current, err = c.proven, nil
	}
	return c, err
}

func (c *configs) read() (*settings.Settings, error) {
	loaded, err := settings.Load(c.options.ConfigFile)
	if err == nil && loaded.Source == "" && c.options.Source == "" {
		return nil, revision.NoSource(loaded.File)
	}
	return loaded, err
}

// A choice says how the current config was come by.
type choice struct {
	// err says why it is not the one on disk.
	err error
	// changed says that it is on disk, and new since the last run.
	changed bool
}

// choose makes the config on disk the current one, unless that cannot be read, or leads
// to the source in a new way that does not work. pulling is called before a pull.
func (c *configs) choose(ctx context.Context, now time.Time, pulling func()) choice {
	onDisk, err := c.read()
	if err != nil {
		if c.proven != nil {
			c.current = c.proven.InPlaceOf(c.current)
		}
		return choice{err: err}
	}
	if c.proven != nil && !c.proven.SameAccess(onDisk) {
		if err := c.try(ctx, onDisk, now, pulling); err != nil {
			c.current = c.proven.InPlaceOf(onDisk)
			return choice{err: err}
		}
	}
	changed := !onDisk.Same(c.last)
	c.current, c.last = onDisk, onDisk
	return choice{changed: changed}
}

// try pulls, and applies nothing. A run with a config that does not pull would enforce
// the old revision in the new scope, and the next would undo that.
func (c *configs) try(ctx context.Context, candidate *settings.Settings, now time.Time, pulling func()) error {
	if !candidate.Same(c.refused.settings) {
		c.refused = refusedConfig{settings: candidate}
	}
	failure := &c.refused.failure
	if !failure.Due(now) {
		return failure.err
	}
	env := runenv.New(c.options, candidate, c.state)
	defer env.Close()
	store, err := env.OpenDryRun(ctx)
	if err == nil {
		pulling()
		_, err = revision.NewSource(env, store.Revisions()).Pull(ctx)
	}
	if err != nil {
		failure.failed(fmt.Errorf("cannot pull with %s: %w", candidate.File, err), now, candidate.Schedule)
		return failure.err
	}
	c.refused = refusedConfig{}
	return nil
}

// keep records that the current config, which is the one on disk, has pulled. It
// writes only if the record differs, or is damaged.
func (c *configs) keep() error {
	var kept state.KeptConfig
	if text, ok := c.current.Text(); ok {
		kept = state.KeptConfig{File: c.current.File, Text: text}
	}
	if err := c.state.KeepConfig(kept); err != nil {
		return fmt.Errorf("cannot keep a copy of the agent config: %w", err)
	}
	c.proven = c.current
	return nil
}
