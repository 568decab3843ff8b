// Package hieradata answers what a host is and which data applies to it: it
// owns facts, the scope made from them, Hiera 5 lookups as Puppet performs
// them, and encrypted values. It knows nothing of steps, configs or sources.
//
// Values are objects, tuples and primitives, with secrets marked. An error in a
// file is an error that names the file and line.
package hieradata

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/lookup"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Options say which data to read, and for whom.
type Options struct {
	FS      fs.FS
	Config  string // path of hiera.yaml in FS; if empty, no key is found
	Dir     string // FS's root on the host; empty for a repository, which data may not leave
	Scope   Scope
	Keys    Keys
	Offline bool // read no keys: an encrypted value is a marked unknown
	// Fingerprints, with Offline, makes an encrypted value a marked text that
	// differs whenever the ciphertext does.
	Fingerprints bool
	OnSecret     func(string)    // called with each secret as it is read
	OnKey        func(KeySource) // called with each place that may hold a key, before one is read
	Observer     Observer        // may be nil
	// Strict leaves misread data out of Warnings. The caller then refuses it itself,
	// using Hiera.Doubt and Result.Marked.
	Strict bool
	// Upgrading takes a variable for misread if its text, or the file that it selects, is
	// not what it was in the first release.
	Upgrading bool
}

// Hiera is one hierarchy, resolved for one scope. It reads each file at most
// once, and is safe for concurrent use.
type Hiera struct {
	options Options
	cache   *hierarchy.Cache

	mu       sync.Mutex
	engine   lookup.Engine
	searched []string
	results  map[resultKey]Result
	warnings []error
	warned   map[input.Error]bool
}

type resultKey struct {
	key   string
	merge Merge
}

// Open reads the configuration. Data files are read when first needed.
func Open(options Options) (*Hiera, error) { return open(options, &hierarchy.Cache{}) }

// For returns the same data for another scope, without reading a file again.
func (h *Hiera) For(scope Scope) (*Hiera, error) {
	options := h.options
	options.Scope = scope
	return open(options, h.cache)
}

func open(options Options, cache *hierarchy.Cache) (*Hiera, error) {
	h := &Hiera{options: options, cache: cache, results: map[resultKey]Result{}, warned: map[input.Error]bool{}}
	h.engine = lookup.Engine{Hierarchy: &hierarchy.Hierarchy{}, Fingerprints: options.Fingerprints, OnSecret: options.OnSecret}
	if options.Config == "" {
		return h, nil
	}
	h.engine.Variables = options.Scope.variables(strings.ToLower)
	if options.Upgrading {
		h.engine.Former = options.Scope.formerVariables()
	}
	if options.Observer != nil {
		h.engine.OnVariable = func(path []string) { options.Scope.observe(options.Observer, path) }
	}
	if !options.Offline {
		h.engine.Keyring = keyrings(options)
	}
	var err error
	if h.engine.Hierarchy, err = hierarchy.Open(options.FS, options.Config, options.Dir, cache, &h.engine, options.Observer); err != nil {
		return nil, err
	}
	for _, level := range h.engine.Hierarchy.Levels {
		for _, file := range level.Files {
			h.searched = append(h.searched, file.Name)
		}
	}
	h.searched = slices.Clip(h.searched)
	if h.engine.Hierarchy.Doubt == nil {
		h.engine.Hierarchy.Doubt = cmp.Or(h.checkCase(), h.checkUpgrade())
	}
	return h, nil
}

// Lookup returns the value of key, which may dig with dots. A key that no file
// has is not an error.
func (h *Hiera) Lookup(key string, merge Merge) (Result, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if result, ok := h.results[resultKey{key, merge}]; ok {
		return result, nil
	}
	v, lost, err := h.engine.Lookup(key, merge.strategy, nil)
	if err != nil {
		return Result{}, err
	}
	result, err := h.result(v, lost)
	if err == nil {
		h.results[resultKey{key, merge}] = result
	}
	return result, err
}

// Gather returns the items of the list key from every file, most general file
// first, each in written order. A single value counts as a list of one, and
// null as none. The key is not split at dots, and lookup_options do not apply.
func (h *Hiera) Gather(key string) ([]Result, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	lists, err := h.engine.Each(key)
	if err != nil {
		return nil, err
	}
	if d := h.engine.Hierarchy.Skipped(key); d != nil && h.options.Strict {
		return nil, d.Explain(false)
	}
	var results []Result
	for _, list := range slices.Backward(lists) {
		if d := list.FirstDoubt(); d != nil && h.options.Strict {
			return nil, d.Explain(list.Secret)
		}
		switch list.Kind {
		case tree.Hash:
			return nil, list.Errorf(`%s must be a list, not a hash; start each item with "- "`, key)
		case tree.List, tree.Null:
		default:
			list = list.WithItems([]*tree.Value{list})
		}
		for i := range list.Items {
			result, err := h.result(list.Item(i), nil)
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
	}
	return results, nil
}

// Warnings returns the warnings of the lookups so far: text that had to be
// normalized and, unless Strict is set, doubtful data and what CheckScope finds.
// Each names its file and line.
func (h *Hiera) Warnings() []error {
	var warnings []error
	if !h.options.Strict {
		if warnings = h.CheckScope(); h.Doubt() != nil {
			warnings = append(warnings, h.Doubt())
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return append(warnings, h.warnings...)
}

func (h *Hiera) warnOfDoubts(v cty.Value) {
	if h.options.Strict {
		return
	}
	for _, found := range doubt.Check(v) {
		h.warn(&input.Error{File: found.File, Line: found.Line, Cause: found.Cause + ". " + found.Advice})
	}
}

func (h *Hiera) warn(warning *input.Error) {
	if !h.warned[*warning] {
		h.warned[*warning] = true
		h.warnings = append(h.warnings, warning)
	}
}
