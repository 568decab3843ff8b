package converge

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A tree is the configs to compile: a repository, or files with the folder of
// the first as their root.
type tree struct {
	fs       fs.FS
	dir      string
	files    []string
	revision string
}

// localTree opens what a user named: config files, or one repository.
func (j *job) localTree(paths []string) (tree, error) {
	local := tree{dir: filepath.Dir(paths[0]), files: paths}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return tree{}, fmt.Errorf("cannot read the config: %w", err)
		case info.IsDir() && len(paths) > 1:
			return tree{}, fmt.Errorf("%s is a folder; name either config files or one repository", path)
		case info.IsDir():
			local = tree{dir: path}
		}
	}
	var err error
	if local.dir, err = filepath.Abs(local.dir); err == nil {
		local.fs, err = j.openRoot(local.dir)
	}
	return local, err
}

// A compiledTree is a tree, compiled for this host.
type compiledTree struct {
	*desired.State
	tree     tree
	content  *content.Store
	declarer state.Declarer
	// source is the URL that a revision came from.
	source string
}

// A purpose says what a compile is for.
type purpose int

const (
	toRun purpose = iota
	// toShow and toExplain need no keys, and leave secrets unknown.
	toShow
	toExplain
)

// compile returns nil if the tree has any error.
func (j *job) compile(ctx context.Context, from tree, why purpose) (*compiledTree, config.Diagnostics) {
	return compileTree(ctx, from, j.compileOptions(from, why))
}

func (j *job) compileOptions(from tree, why purpose) config.Options {
	store := &content.Store{Repo: from.fs, Host: &j.host, LookupEnv: j.settings.LookupEnv, Warn: j.warn, Secrets: &j.secrets}
	store.MustPin = from.revision != "" && j.settings.Verifies()
	if j.locked {
		store.CacheDir = j.state.ContentCache()
	}
	j.atEnd(func() { _ = store.Close() })
	workDir, _ := os.Getwd() // without one, relative paths are refused
	options := config.Options{
		Kinds:     j.kinds,
		Content:   store,
		Files:     from.files,
		WorkDir:   workDir,
		Scope:     j.scope,
		Keys:      j.settings.Keys,
		Vars:      j.Vars,
		LookupEnv: j.settings.LookupEnv,
		Offline:   why != toRun,
		Explain:   why == toExplain,
		Secrets:   &j.secrets,
	}
	if j.daemon != nil {
		options.Parsed = &j.daemon.parsed
	}
	return options
}

func compileTree(ctx context.Context, from tree, options config.Options) (*compiledTree, config.Diagnostics) {
	compiled, diagnostics := config.Compile(ctx, options)
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	return &compiledTree{State: compiled, tree: from, content: options.Content}, diagnostics
}

// addNew appends the diagnostics that an earlier compile has not already given.
func addNew(known, more []Diagnostic) []Diagnostic {
	for _, d := range more {
		if !slices.Contains(known, d) {
			known = append(known, d)
		}
	}
	return known
}

// firstError sums up diagnostics in one line, for those who read no further.
func firstError(diagnostics config.Diagnostics) string {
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
