package hierarchy

import (
	"github.com/lyraproj/dgo/dgo"
	"github.com/lyraproj/hiera/api"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/merge"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// Merge walks the levels and their files, and merges what find gives for each
// file. It returns nil if none gives anything. find may call Merge again.
func (h *Hierarchy) Merge(strategy merge.Strategy, find func(*File) (*tree.Value, error)) (*tree.Value, error) {
	if len(h.providers) == 0 {
		return nil, nil
	}
	w := &walk{strategy: strategy, find: find}
	v := unbox(h.invocation.MergeHierarchy(w, h.providers, w))
	if w.err != nil || v == nil {
		return nil, w.err
	}
	// Puppet also folds over its global and module layers, which are empty here.
	return strategy.FoldFirst(v), nil
}

// A walk is one search. The library passes it back both as the key, to the
// providers, and as the merge strategy; it calls no other method of either.
type walk struct {
	api.Key
	api.MergeStrategy
	strategy merge.Strategy
	find     func(*File) (*tree.Value, error)
	err      error
}

func (w *walk) MergeLookup(variants any, _ api.Invocation, lookup func(any) dgo.Value) dgo.Value {
	if providers, ok := variants.([]api.DataProvider); ok {
		return fold(w, providers, lookup)
	}
	locations, _ := variants.([]api.Location)
	return fold(w, locations, lookup)
}

func fold[T any](w *walk, variants []T, lookup func(any) dgo.Value) dgo.Value {
	var v *tree.Value
	v, w.err = w.strategy.Fold(len(variants), func(i int) (*tree.Value, error) {
		found := unbox(lookup(variants[i]))
		return found, w.err
	})
	return box(v)
}

// A provider is a level as the library sees it.
type provider struct {
	api.Entry
	locations []api.Location
}

func newProvider(entry api.Entry, level *Level) *provider {
	p := &provider{Entry: entry, locations: make([]api.Location, len(level.Files))}
	for i, file := range level.Files {
		p.locations[i] = &location{file: file}
	}
	return p
}

func (p *provider) Hierarchy() api.Entry      { return p }
func (p *provider) FullName() string          { return p.Name() }
func (p *provider) Locations() []api.Location { return p.locations }

func (p *provider) LookupKey(key api.Key, _ api.Invocation, at api.Location) dgo.Value {
	w, _ := key.(*walk)
	place, _ := at.(*location)
	var v *tree.Value
	if v, w.err = w.find(place.file); v != nil && len(p.locations) == 1 {
		// The library bypasses the strategy for a level with one file.
		v = w.strategy.FoldOnly(v)
	}
	return box(v)
}

type location struct {
	api.Location
	file *File
}

// Exists is left to File.Data, which can tell a missing file from an unreadable one.
func (*location) Exists() bool { return true }

// boxed carries a value through the library, which does not look inside.
type boxed struct {
	dgo.Value
	tree *tree.Value
}

func box(v *tree.Value) dgo.Value {
	if v == nil {
		return nil
	}
	return boxed{tree: v}
}

func unbox(v dgo.Value) *tree.Value {
	b, _ := v.(boxed)
	return b.tree
}
