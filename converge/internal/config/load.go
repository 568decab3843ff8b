package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

func (c *compiler) loadRoot() {
	if h := c.mainHierarchy(c.Offline); h.diags != nil {
		c.report(h.diags)
		c.excused.everything = true
	}
	for _, file := range c.Files {
		c.root.layer++
		c.load(c.root, c.hostRef(file), syntax.Pos{}, nil)
	}
	if len(c.Files) == 0 {
		c.loadSite()
		c.loadHieraConfigs()
		if len(c.root.loaded) == 0 && !c.diags.HasErrors() {
			c.report(syntax.Pos{}.Error("the repository has no config for this host",
				"Add site.toml, site.hcl or site.hcl.json at its root, or list files in the Hiera key hpt::configs."))
		}
	}
	c.checkVars()
}

func (c *compiler) loadSite() {
	var found []string
	for _, name := range []string{"site.toml", "site.hcl", "site.hcl.json"} {
		if c.inRepo(name) {
			found = append(found, name)
		}
	}
	if len(found) > 1 {
		c.report(syntax.Pos{File: found[1]}.Error("the repository has both "+strings.Join(found, " and "), "Keep one, and let it import the other under a new name."))
		c.excused.everything = true
	} else if len(found) == 1 {
		c.load(c.root, content.Ref{Origin: content.Repo, Path: found[0]}, syntax.Pos{}, nil)
	}
}

// inRepo is also true of a broken link or an unreadable file, which must fail
// the compile rather than pass for absent.
func (c *compiler) inRepo(name string) bool {
	_, err := fs.Lstat(c.Content.Repo, name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (c *compiler) loadHieraConfigs() {
	h := c.mainHierarchy(c.Offline)
	if h.diags != nil {
		return
	}
	items, err := h.Gather("hpt::configs")
	if err != nil {
		c.report(hieraFault(err))
		c.excused.everything = true
	}
	for i, item := range items {
		if i == 0 || item.Origin().Rank != items[i-1].Origin().Rank {
			c.root.layer++
		}
		at := posOf(item.Origin())
		if v := item.Value; v.IsMarked() || !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
			c.report(at.Error("hpt::configs must be a list of paths", "Give each as a plain string, from the repository's root."))
			c.excused.everything = true
			continue
		}
		c.loadReference(c.root, repoRoot(), item.Value.AsString(), at, nil)
	}
}

// loadReference loads the file, or the files of the glob, that from names.
func (c *compiler) loadReference(m *module, from content.Ref, text string, at syntax.Pos, chain []*source) {
	ref, err := c.Content.Resolve(from, text)
	refs := []content.Ref{ref}
	if err == nil {
		err = c.Content.Validate(ref)
	}
	if err == nil && !c.connect(ref) {
		c.excused.everything = true
		return
	}
	if err == nil && content.IsGlob(text) {
		refs, err = c.Content.Glob(c.ctx, ref)
		refs = slices.DeleteFunc(refs, func(match content.Ref) bool { return c.sameFile(match, from) })
	}
	if err != nil {
		c.report(at.Error("cannot import: "+err.Error(), ""))
		c.excused.everything = true
		return
	}
	if len(refs) == 0 {
		c.report(at.Warning(fmt.Sprintf("%q matches no file", text), "Check the pattern, or remove it."))
	}
	for _, ref := range refs {
		c.load(m, ref, at, chain)
	}
}

// load adds a file to m after its imports, unless m has it. Chain holds the
// files whose imports led here.
func (c *compiler) load(m *module, ref content.Ref, at syntax.Pos, chain []*source) {
	if start := slices.IndexFunc(chain, func(s *source) bool { return c.sameFile(s.ref, ref) }); start >= 0 {
		var names []string
		for _, s := range chain[start:] {
			names = append(names, s.name)
		}
		c.report(at.Error("imports form a cycle: "+strings.Join(append(names, names[0]), " -> "), "Remove one of these imports; a file need be imported only once."))
		return
	}
	if len(chain) > input.MaxDepth {
		c.report(at.Error(fmt.Sprintf("imports nest deeper than the limit of %d", input.MaxDepth), "Import the files from one place."))
		c.excused.everything = true
		return
	}
	file, loaded := m.loaded[c.identity(ref)]
	if !loaded {
		file = &loadedFile{layer: m.layer}
		m.loaded[c.identity(ref)] = file
	}
	if len(chain) > 0 {
		importer := m.loaded[chain[len(chain)-1].identity]
		importer.imports = append(importer.imports, file)
	}
	if loaded || c.halted() {
		return
	}
	s := c.source(ref, at)
	if s == nil {
		c.excused.everything = true
		return
	}
	c.declareResolvers(m, s)
	for _, text := range c.importsOf(s) {
		c.loadReference(m, ref, text, s.imports.Pos, append(slices.Clip(chain), s))
		// A file overrides its imports, their buckets too.
		c.declareResolvers(m, s)
	}
	quoted := c.quoted[s.name]
	if c.spend(&c.spent.declarations, 1, at) {
		quoted.order = min(quoted.order, c.spent.declarations-1)
		c.declare(m, s)
	}
}

func (c *compiler) importsOf(s *source) []string {
	if s.imports == nil {
		return nil
	}
	field := &schema.Field{Name: "imports", Type: schema.List}
	r := c.read(setting{s.imports, field}, frame{from: s.ref, online: true}, func() string { return s.name })
	if c.report(r.diags); r.failed() {
		c.excused.everything = true
		return nil
	}
	if r.value.IsNull() || !r.value.IsKnown() {
		return nil
	}
	return schema.Texts(r.value)
}

func (c *compiler) hostRef(typed string) content.Ref {
	if !path.IsAbs(typed) {
		typed = path.Join(c.WorkDir, typed)
	}
	return content.Ref{Origin: content.Host, Path: path.Clean(typed)}
}

// identity is the same for every way to name one file.
func (c *compiler) identity(ref content.Ref) content.Ref {
	if ref.Origin == content.Repo && len(c.Files) > 0 {
		return c.hostRef(path.Join(path.Dir(c.Files[0]), ref.Path))
	}
	ref.SHA256 = ""
	return ref
}

func (c *compiler) sameFile(a, b content.Ref) bool { return c.identity(a) == c.identity(b) }

// nameOf returns what messages call a file: its path from the repository's root,
// or a path in the manner of those that the user typed.
func (c *compiler) nameOf(ref content.Ref) string {
	ref = c.identity(ref)
	if ref.Origin != content.Host {
		return ref.String()
	}
	if i := slices.IndexFunc(c.Files, func(typed string) bool { return c.hostRef(typed) == ref }); i >= 0 {
		return c.Files[i]
	}
	for _, typed := range c.Files {
		if rest, beside := strings.CutPrefix(ref.Path, path.Dir(c.hostRef(typed).Path)+"/"); beside {
			return path.Join(path.Dir(typed), rest)
		}
	}
	return ref.Path
}

// repoRoot stands for a file at the root of the repository.
func repoRoot() content.Ref { return content.Ref{Origin: content.Repo, Path: "hiera.yaml"} }
