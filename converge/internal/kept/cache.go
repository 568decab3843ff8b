// Package kept keeps the steps of a compile for later runs, and gives them back only while
// all that the compile read is as it was. The daemon keeps them in memory, and single runs
// in a sealed file. Whatever goes wrong here ends in a compile, never in an error.
package kept

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// maxAge bounds the harm of an input that no list knows of.
const maxAge = time.Hour

// A Cache holds the result of one compile. The zero value holds it in memory.
type Cache struct {
	// file, if set, is used instead, and key seals it.
	file string
	key  secret.Key
	// last is atomic for a Lookup that was abandoned, and may yet go on.
	last atomic.Pointer[entry]
}

// InFile returns a Cache for a process that makes one run. The caller holds the state's lock.
func InFile(path string, key secret.Key) *Cache { return &Cache{file: path, key: key} }

// An entry is a result, with all that the compile did besides returning it.
type entry struct {
	made time.Time
	// given and facts are the digests of what the compile was given, and of the facts that it read.
	given, facts string

	state       *desired.State
	diagnostics config.Diagnostics
	secrets     []string
	content     content.Setup
}

// A Lookup is one request for the steps of a revision.
type Lookup struct {
	cache   *Cache
	options config.Options
	given   string
	// fresh is what Compile has compiled, if it had to and that may be kept.
	fresh *entry
}

// Lookup prepares a compile. tree names content that never changes.
func (c *Cache) Lookup(tree string, options config.Options) *Lookup {
	return &Lookup{cache: c, options: options, given: givenDigest(tree, options)}
}

// Compile is config.Compile, which it calls only if the kept steps will not do. Either way
// it leaves the same in the options' Content and Secrets.
func (l *Lookup) Compile(ctx context.Context) (*desired.State, config.Diagnostics) {
	if l.given == "" {
		return config.Compile(ctx, l.options)
	}
	unused, _ := l.options.Content.Setup()
	if found := l.find(ctx); found != nil {
		return found.state, found.diagnostics
	}
	l.options.Content.Restore(unused)

	options, started := l.options, time.Now()
	options.Secrets = options.Secrets.Tee()
	state, diagnostics := config.Compile(ctx, options)
	setup, repeatable := options.Content.Setup()
	if state != nil && repeatable && canAskAgain(state.Inputs) {
		l.fresh = &entry{
			made: started.Round(0), given: l.given, facts: factsDigest(options.Scope.Facts, state.Inputs),
			state: state, diagnostics: diagnostics, secrets: options.Secrets.Added(), content: setup,
		}
	}
	return state, diagnostics
}

// find returns the kept entry if its inputs are unchanged. It asks no remote until all else agrees.
func (l *Lookup) find(ctx context.Context) *entry {
	found := l.cache.last.Load()
	if l.cache.file != "" {
		found = l.read(ctx)
	} else if found != nil && (found.given != l.given || !isRecent(found.made) || !privateOf(found.state.Inputs).unchanged(ctx, l.options)) {
		return nil
	}
	if found == nil || found.facts != factsDigest(l.options.Scope.Facts, found.state.Inputs) {
		return nil
	}
	for _, text := range found.secrets {
		l.options.Secrets.Add(text)
	}
	l.options.Content.Restore(found.content)
	if !otherFilesUnchanged(ctx, l.options, found.state.Inputs) || !exportsUnchanged(ctx, l.options, found.state.Inputs) {
		return nil
	}
	return found
}

// isRecent goes by the wall clock, which also counts a suspend, and distrusts one that was set back.
func isRecent(made time.Time) bool {
	age := time.Since(made)
	return 0 <= age && age < maxAge
}

// IsFresh reports whether Compile has had to compile, and the result can be kept.
func (l *Lookup) IsFresh() bool { return l.fresh != nil && l.fresh.facts != "" }

// HoldsFor reports whether a fresh result would be the same for other facts, doubts aside.
func (l *Lookup) HoldsFor(facts cty.Value) bool {
	inputs := l.fresh.state.Inputs
	return factsDigest(doubt.Strip(facts), inputs) == factsDigest(doubt.Strip(l.options.Scope.Facts), inputs)
}

// Keep puts what Compile has compiled in the place of what the cache held. It must be
// called before any of the steps run.
func (l *Lookup) Keep() {
	switch {
	case !l.IsFresh():
	case l.cache.file != "":
		l.write(l.fresh)
	default:
		l.cache.last.Store(l.fresh)
	}
}

// Forget has the next Lookup compile afresh.
func (c *Cache) Forget() {
	c.last.Store(nil)
	c.removeFile()
}
