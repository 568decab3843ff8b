package runenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// EngineOptions gives the engine this host, for steps from compiled. The caller
// adds the steps, and says how to run them.
func (e *Env) EngineOptions(ctx context.Context, store *state.Store, owner state.Owner, compiled Compiled) engine.Options {
	return engine.Options{
		Kinds: e.Kinds, Host: e.stepHost(ctx, compiled), Store: store, Owner: owner,
		Patches: e.Options.Diff, Progress: e.Options.Progress,
	}
}

// HostOutsideRun returns a host with no config and no key, for a command that runs no steps.
func (e *Env) HostOutsideRun(ctx context.Context) *step.Host {
	host := e.stepHost(ctx, Compiled{})
	host.Warn = e.Options.Notify
	return host
}

func (e *Env) stepHost(ctx context.Context, compiled Compiled) *step.Host {
	auth := e.Settings.Auth
	return &step.Host{
		FS: e.FS,
		Proc: &proc.Runner{
			Env:       []string{"HPT_REPO=" + compiled.Tree.Dir, "HPT_REVISION=" + compiled.Tree.Revision},
			Getenv:    e.Settings.Getenv,
			StatusDir: e.State.CommandStatus(),
		},
		Content:  compiled.Content,
		Secrets:  e.Secrets,
		StateDir: string(e.State),
		Revision: compiled.Tree.Revision,
		Retry:    e.Options.Retry,
		Monitor:  e.Monitor,
		OwnFiles: e.Settings.Paths(),
		Source: step.SourceAccess{
			URL: cmp.Or(e.Settings.Source, e.Options.Source), Username: auth.Username, TokenFile: auth.TokenFile,
			SSHKey: auth.SSHKey, KnownHosts: auth.KnownHosts, CAFile: auth.CAFile,
		},
		Vet: func(dest, staged string) error { return e.vet(ctx, dest, staged) },
	}
}

// vet keeps a step from breaking the files that every later run needs: with
// one of them broken, the host could not even take the push that mends it.
func (e *Env) vet(ctx context.Context, dest, staged string) error {
	err := e.Settings.Vet(dest, staged)
	if err == nil && filepath.Dir(dest) == e.Settings.FactsDir() {
		err = e.tryFacts(ctx, dest, staged)
	}
	if err != nil {
		return fmt.Errorf("the new content would stop every later run, so it was not written: %w", err)
	}
	return nil
}

// tryFacts gathers facts from a folder that holds only the new file, under its
// real name and mode, since those decide how it is read.
func (e *Env) tryFacts(ctx context.Context, dest, staged string) error {
	info, err := os.Stat(staged)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(staged)
	if err != nil {
		return err
	}
	dir, err := e.State.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(dest)), data, info.Mode().Perm()); err != nil {
		return err
	}
	if _, err := hieradata.GatherFacts(ctx, dir); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), dir, filepath.Dir(dest)))
	}
	return nil
}
