package hierarchy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/lyraproj/dgo/dgo"
	"github.com/lyraproj/dgo/vf"
	"github.com/lyraproj/hiera/api"
	lyra "github.com/lyraproj/hiera/config"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// libraryMu guards the types that lyraproj/hiera checks a config against. They
// are its globals, and it writes to them as it checks.
var libraryMu sync.Mutex

// resolve has the library apply the defaults and the scope to each level of c. It
// also returns any doubt about a variable that went into a path.
func resolve(c config, loaded api.Config, base api.Invocation, scope Scope) (entries []api.Entry, _ *doubt.Doubt, err error) {
	in := &resolver{invocation: base, scope: scope, at: c.defaults.at}
	defer func() {
		if failure := recover(); failure != nil {
			if err, _ = failure.(error); !errors.As(err, new(*input.Error)) {
				err = in.at.Errorf("%v", failure)
			}
		}
	}()
	defaults := loaded.Defaults().Resolve(in, nil)
	for i, entry := range loaded.Hierarchy() {
		in.level, in.at = c.levels[i], c.levels[i].at
		entries = append(entries, entry.Resolve(in, defaults))
	}
	return entries, in.doubt, nil
}

// load passes c, from the absolute folder dir, to the library. The library reads
// a config only from a path on the host, so c goes through a pipe, which has a
// path and works on a full disk.
func load(c config, dir string) (_ api.Config, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = c.defaults.at.Errorf("%v", failure)
		} else if err != nil {
			err = fmt.Errorf("cannot load the hierarchy: %w", err)
		}
	}()
	c.defaults.datadir = cmp.Or(c.defaults.datadir, "data")
	levels := make([]map[string]any, len(c.levels))
	for i, level := range c.levels {
		levels[i] = level.settings(dir)
	}
	text, err := json.Marshal(map[string]any{"version": 5, "defaults": c.defaults.settings(dir), "hierarchy": levels})
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	go func() {
		defer w.Close()
		_, _ = w.Write(text) // a short text fails the parse
	}()
	descriptors := "/proc/self/fd"
	if runtime.GOOS != "linux" {
		descriptors = "/dev/fd"
	}
	libraryMu.Lock()
	defer libraryMu.Unlock()
	loaded := lyra.New(fmt.Sprintf("%s/%d", descriptors, r.Fd()))
	if loaded.Path() == "" {
		return nil, fmt.Errorf("%s is missing; mount it", descriptors)
	}
	return loaded, nil
}

// settings returns s for the library. Globs go as paths, since the library
// would match them on the host and in another order.
func (s section) settings(dir string) map[string]any {
	settings := map[string]any{}
	if s.name != "" {
		settings["name"] = s.name
	}
	if s.function != "" {
		settings[s.functionKind] = s.function
	}
	if path.IsAbs(s.datadir) {
		settings["datadir"] = s.datadir
	} else if s.datadir != "" {
		settings["datadir"] = dir + "/" + s.datadir
	}
	var texts []string
	for _, location := range s.locations {
		texts = append(texts, location.Text)
	}
	if s.locationKey == "mapped_paths" {
		settings[s.locationKey] = texts
	} else if texts != nil {
		settings["paths"] = texts
	}
	return settings
}

// The alias lets the interface be embedded beside its own method Invocation.
type invocation = api.Invocation

// A resolver gives the library Puppet's interpolation in place of its own. Like
// the library, it reports errors by panicking.
type resolver struct {
	invocation
	scope  Scope
	level  section
	at     tree.Place
	locals *tree.Value
	doubt  *doubt.Doubt
}

func (r *resolver) InterpolateString(text string, _ bool) (dgo.Value, bool) {
	at := r.at
	for _, location := range r.level.locations {
		if location.Text == text {
			at = location.Place
		}
	}
	v, err := r.scope.Expand(tree.Text(text).At(at), r.locals)
	if err != nil {
		panic(err)
	}
	if v.Secret || !v.Known() {
		panic(at.Errorf("a secret cannot be part of a path in the hierarchy"))
	}
	r.doubt = cmp.Or(r.doubt, v.Doubt)
	if path.IsAbs(v.Text) {
		// The library appends even an absolute path to its folder; in Puppet it replaces it.
		return vf.String(strings.Repeat("../", input.MaxDepth) + v.Text), true
	}
	return vf.String(v.Text), true
}

// InterpolateInScope returns the items that mapped_paths maps.
func (r *resolver) InterpolateInScope(name string, _ bool) dgo.Value {
	v, err := r.scope.Variable(name)
	if err != nil {
		panic(err)
	}
	if v != nil {
		r.doubt = cmp.Or(r.doubt, v.Doubt)
	}
	var items []dgo.Value
	switch {
	case v == nil || v.Kind == tree.Null:
	case v.Kind == tree.String:
		if v.Text != "" {
			items = append(items, boxed{tree: v})
		}
	case v.Kind == tree.List:
		for i := range v.Items {
			items = append(items, boxed{tree: v.Item(i)})
		}
	case v.Kind == tree.Hash:
		for i, key := range v.Keys {
			items = append(items, boxed{tree: v.WithItems([]*tree.Value{key, v.Item(i)})})
		}
	default:
		panic(fmt.Errorf("mapped_paths needs a list or a string, and %s is %s", name, v.Kind))
	}
	return vf.WrapSlice(items)
}

// DoWithScope runs do with the variable that mapped_paths has set in scope.
func (r *resolver) DoWithScope(scope dgo.Keyed, do dgo.Doer) {
	name := r.level.locations[1].Text
	r.locals = &tree.Value{Kind: tree.Hash}
	r.locals.Set(tree.Text(name), unbox(scope.Get(name)))
	do()
	r.locals = nil
}
