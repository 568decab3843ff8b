package hierarchy

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/lyraproj/hiera/api"
	"github.com/lyraproj/hiera/session"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/decode"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// A Scope gives the variables that a hiera.yaml may use.
type Scope interface {
	// Variable returns the value of a dotted name, or nil.
	Variable(name string) (*tree.Value, error)
	// Expand interpolates v, with the entries of the hash locals, if any, as further variables.
	Expand(v, locals *tree.Value) (*tree.Value, error)
}

// A Hierarchy is the levels of one hiera.yaml for one scope, most specific first.
type Hierarchy struct {
	Levels []*Level
	// Doubt is set if these may not be the files that were meant.
	Doubt *doubt.Doubt

	files      store
	cache      *Cache
	invocation api.Invocation
	providers  []api.DataProvider
}

// A Level is one entry of the hierarchy.
type Level struct {
	Name      string
	Encrypted bool        // its values may be ENC[...]
	Options   *tree.Value // a hash
	Files     []*File
}

// Open reads the hiera.yaml called name in fsys. dir is the root of fsys on the
// host, or empty if no file outside fsys may be read.
func Open(fsys fs.FS, name, dir string, cache *Cache, scope Scope, observer Observer) (*Hierarchy, error) {
	files, err := newStore(fsys, dir, observer)
	if err != nil {
		return nil, err
	}
	name = files.name(files.absolute(name))
	cache.once.Do(func() {
		if cache.config, cache.err = readConfig(files, name); cache.err == nil {
			cache.loaded, cache.err = load(cache.config, path.Dir(files.absolute(name)))
		}
	})
	if cache.err != nil {
		return nil, cache.err
	}
	c := cache.config
	h := &Hierarchy{files: files, cache: cache, invocation: newInvocation()}
	entries, doubtful, err := resolve(c, cache.loaded, h.invocation, scope)
	if err != nil {
		return nil, err
	}
	h.Doubt = cmp.Or(c.doubt, doubtful)
	rank := 0
	for i, entry := range entries {
		written := c.levels[i]
		level := &Level{Name: written.name, Encrypted: entry.Function().Name() == eyamlData}
		if level.Options, err = scope.Expand(cmp.Or(written.options, c.defaults.options, &tree.Value{Kind: tree.Hash}), nil); err != nil {
			return nil, err
		}
		if level.Files, err = files.expand(entry, written, cmp.Or(written.datadir, c.defaults.datadir)); err != nil {
			return nil, err
		}
		for _, file := range level.Files {
			file.Level, file.Rank, file.cache = level, rank, cache
			rank++
		}
		h.Levels = append(h.Levels, level)
		h.providers = append(h.providers, newProvider(entry, level))
	}
	h.Doubt = cmp.Or(h.Doubt, h.checkExtensions())
	return h, nil
}

// checkExtensions returns a doubt about a file that is saved as .yml where the
// hierarchy looks for .yaml, or the other way round.
func (h *Hierarchy) checkExtensions() *doubt.Doubt {
	otherExtension := map[string]string{".yaml": ".yml", ".yml": ".yaml"}
	for _, level := range h.Levels {
		for _, file := range level.Files {
			extension := path.Ext(file.path)
			if otherExtension[extension] == "" {
				continue
			}
			other := Pattern{Path: strings.TrimSuffix(file.path, extension) + otherExtension[extension], files: h.files}
			if other.Matches() != nil && !h.Reads(other) && (Pattern{Path: file.path, files: h.files}).Matches() == nil {
				at := tree.Place{File: &tree.File{Name: other.String()}}
				return at.Misread("the file is never read, because the hierarchy looks for "+path.Base(file.path), "Rename it, or remove it.")
			}
		}
	}
	return nil
}

func newInvocation() api.Invocation {
	// Naming a config keeps the library from looking for one; it never reads this.
	options := map[string]any{api.HieraConfig: repositoryRoot}
	return session.New(context.Background(), nil, options, nil).Invocation(nil, nil)
}

func readConfig(files store, name string) (config, error) {
	if files.isOutside(name) {
		return config{}, fmt.Errorf("cannot read %s: it is outside the repository", path.Base(name))
	}
	text, exists, err := files.read(name)
	if err != nil {
		return config{}, err
	}
	if !exists {
		return config{}, fmt.Errorf("cannot read %s: %w", files.display(name), fs.ErrNotExist)
	}
	root, err := decode.YAML(&tree.File{Name: files.display(name)}, text)
	if err != nil {
		return config{}, err
	}
	return parseConfig(root)
}

// expand returns the files of a resolved level.
func (s store) expand(entry api.Entry, written section, datadir string) ([]*File, error) {
	json := entry.Function().Name() == jsonData
	var files []*File
	for _, location := range entry.Locations() {
		names := []string{s.name(location.Resolved())}
		pattern := location.Original()
		// An unset fact at the start of "%{role}/x.yaml" also leads outside, and is just no file.
		if s.isOutside(names[0]) && (pointsOutside(pattern) || pointsOutside(datadir)) {
			return nil, written.at.Errorf("level %q reads outside the repository; keep its datadir and paths inside", written.name)
		}
		if strings.HasPrefix(written.locationKey, "glob") {
			var err error
			if names, err = s.glob(names[0]); err != nil {
				return nil, written.at.Errorf("cannot expand the glob %q: %v", pattern, err)
			}
		}
		for _, name := range names {
			files = append(files, &File{File: tree.File{Name: s.display(name)}, Pattern: pattern, store: s, path: name, json: json})
		}
	}
	return files, nil
}

func pointsOutside(pattern string) bool {
	return path.IsAbs(pattern) || strings.Contains("/"+pattern+"/", "/../")
}
