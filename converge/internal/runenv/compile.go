package runenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// Compiled is a tree, compiled for one scope.
type Compiled struct {
	Tree  Tree
	Scope hieradata.Scope
	// Desired is nil if the tree has any error.
	Desired     *desired.State
	Diagnostics config.Diagnostics
	// Content resolves what the steps refer to.
	Content *content.Store
	// Abandoned is Guarded.Abandoned.
	Abandoned bool
}

// Err sums up why the tree does not compile, or returns nil.
func (c Compiled) Err() error {
	if c.Desired != nil {
		return nil
	}
	return errors.New("cannot compile the config: " + FirstError(c.Diagnostics))
}

// A Purpose says what a compile is for.
type Purpose int

// Only ToRun needs keys. The others leave secrets unknown.
const (
	ToRun Purpose = iota
	ToShow
	ToExplain
)

// Compile changes nothing, and runs no command.
func (e *Env) Compile(ctx context.Context, tree Tree, scope hieradata.Scope, purpose Purpose) Compiled {
	options := e.compileOptions(tree, scope, purpose)
	return e.compile(ctx, tree, options, func(ctx context.Context) (*desired.State, config.Diagnostics) { return config.Compile(ctx, options) })
}

func (e *Env) compileOptions(tree Tree, scope hieradata.Scope, purpose Purpose) config.Options {
	store := &content.Store{Repo: tree.FS, Host: e.FS, LookupEnv: e.Settings.LookupEnv, Warn: e.Warn, Secrets: e.Secrets}
	store.ConfigDirs = tree.configDirs()
	store.MustPin = tree.Revision != "" && e.Settings.Verifies()
	if e.locked {
		store.CacheDir = e.State.ContentCache()
	}
	e.OnClose(func() { _ = store.Close() })
	workDir, _ := os.Getwd() // without one, relative paths are refused
	return config.Options{
		Kinds:     e.Kinds,
		Content:   store,
		Files:     tree.Files,
		WorkDir:   workDir,
		Scope:     scope,
		Keys:      e.Settings.Keys,
		HostKey:   e.hostKey,
		Exports:   e.Exports,
		Vars:      e.Options.Vars,
		LookupEnv: e.Settings.LookupEnv,
		Offline:   purpose != ToRun,
		Explain:   purpose == ToExplain,
		Secrets:   e.Secrets,
		Upgrading: e.Upgrading,
		Place:     &config.Place{},
	}
}

func (e *Env) compile(ctx context.Context, tree Tree, options config.Options, compile CompileFunc) Compiled {
	var result Guarded
	if tree.Revision != "" && (e.locked || e.beside) {
		result = e.guardRevision(ctx, tree, options, compile)
	} else {
		result = Guard(ctx, options.Place, compile)
	}
	compiled := Compiled{
		Tree: tree, Scope: options.Scope, Content: options.Content,
		Desired: result.Desired, Diagnostics: result.Diagnostics, Abandoned: result.Abandoned,
	}
	if compiled.Diagnostics.HasErrors() {
		compiled.Desired = nil
	}
	return compiled
}

// AddDiagnostics appends the diagnostics that an earlier compile has not already given.
func AddDiagnostics(known, more []config.Diagnostic) []config.Diagnostic {
	for _, d := range more {
		if !slices.Contains(known, d) {
			known = append(known, d)
		}
	}
	return known
}

// FirstError sums up diagnostics in one line, for those who read no further.
func FirstError(diagnostics config.Diagnostics) string {
	first, count := "", 0
	for _, d := range diagnostics {
		if d.Severity != config.SeverityError {
			continue
		}
		if count++; count > 1 {
			continue
		}
		first = d.Summary
		if d.Line > 0 {
			first = fmt.Sprintf("%s:%d: %s", d.File, d.Line, d.Summary)
		} else if d.File != "" {
			first = d.File + ": " + d.Summary
		}
	}
	if count > 1 {
		first += fmt.Sprintf(" (and %d more)", count-1)
	}
	return first
}
