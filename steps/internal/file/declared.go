package file

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// declaredPaths are the paths that the config's steps rely on, with the links
// among their parents resolved, as a tree's own paths are.
type declaredPaths struct {
	exact map[string]bool
	// above holds every folder and link on the way to one.
	above map[string]bool
	// real holds where each folder leads.
	real map[string]string
}

// declared resolves every declared path, so it is called only for an entry that differs
// or is not in src.
func (t *tree) declared() *declaredPaths {
	paths, _ := step.Table(t.host, func() (*declaredPaths, error) { // which cannot fail
		paths := &declaredPaths{exact: map[string]bool{}, above: map[string]bool{}, real: map[string]string{"/": "/"}}
		for _, thing := range t.host.Declared() {
			if thing.Type == step.PathThing {
				paths.add(t.host.FS, thing.Name)
			}
		}
		for _, own := range ownPaths(t.host) {
			if path.IsAbs(own) {
				paths.add(t.host.FS, path.Clean(own))
			}
		}
		return paths, nil
	})
	return paths
}

// ownPaths returns the agent's own files, which the next run needs. The caller skips
// those that are not absolute, such as the URL of a remote source.
func ownPaths(host *step.Host) []string {
	program, _ := os.Executable() // without /proc, it cannot be known
	return append([]string{host.StateDir, program, strings.TrimPrefix(host.Source.URL, "file://")}, host.OwnFiles...)
}

func (p *declaredPaths) add(files *hostfs.FS, name string) {
	name = path.Join(p.folder(files, path.Dir(name)), path.Base(name))
	p.exact[name] = true
	// A link stands for the folder that it leads to, if a directory step names it.
	if info, err := files.Stat(name); err == nil && info.Type == fs.ModeDir {
		if target, err := files.RealPath(name); err == nil {
			p.exact[target] = true
			p.addAncestors(path.Dir(target))
		}
	}
}

// folder returns the real path of name, as far as it exists, and adds it and its parents to above.
func (p *declaredPaths) folder(files *hostfs.FS, name string) string {
	if known, ok := p.real[name]; ok {
		return known
	}
	at := path.Join(p.folder(files, path.Dir(name)), path.Base(name))
	p.addAncestors(at)
	if target, err := files.RealPath(at); err == nil {
		at = target
		p.addAncestors(at)
	}
	p.real[name] = at
	return at
}

func (p *declaredPaths) addAncestors(name string) {
	for ; !p.above[name]; name = path.Dir(name) {
		p.above[name] = true
	}
}
