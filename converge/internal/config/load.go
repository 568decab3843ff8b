package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A loader reads config files, after their imports, and declares their blocks in a
// module. It evaluates only what must be known first: imports, resolvers and aliases.
type loader struct {
	options   *Options
	diags     *diag.Collector
	limits    *limits
	files     *fileReader
	binder    *binder
	exprs     *interpreter
	resolvers *resolverSet
	catalog   *catalog
	cached    *cache
}

func (l *loader) loadRoot(data *hierarchy) {
	if data.diags != nil {
		l.diags.Report(data.diags)
		l.diags.SuppressAll()
	}
	for _, file := range l.options.Files {
		l.catalog.root.layer++
		l.load(l.catalog.root, l.files.hostRef(file), syntax.Pos{}, nil)
	}
	if len(l.options.Files) == 0 {
		l.loadSite()
		l.loadHieraConfigs(data)
		if len(l.catalog.root.loaded) == 0 && !l.diags.HasErrors() {
			l.diags.Report(syntax.Pos{}.Error("the repository has no config for this host",
				"Add site.toml, site.hcl or site.hcl.json at its root, or list files in the Hiera key hpt::configs."))
		}
	}
	l.bindDefined(l.catalog.root)
	l.checkVars()
}

func (l *loader) loadSite() {
	var found []string
	for _, name := range []string{"site.toml", "site.hcl", "site.hcl.json"} {
		if l.files.inRepo(name) {
			found = append(found, name)
		}
	}
	if len(found) > 1 {
		l.diags.Report(syntax.Pos{File: found[1]}.Error("the repository has both "+strings.Join(found, " and "), "Keep one, and let it import the other under a new name."))
		l.diags.SuppressAll()
	} else if len(found) == 1 {
		l.load(l.catalog.root, content.Ref{Origin: content.Repo, Path: found[0]}, syntax.Pos{}, nil)
	}
}

func (l *loader) loadHieraConfigs(h *hierarchy) {
	if h.diags != nil {
		return
	}
	items, err := h.Gather("hpt::configs")
	h.inputs.addHieraKey("hpt::configs", len(items) > 0)
	if err != nil {
		l.diags.Report(hieraError(err))
		l.diags.SuppressAll()
	}
	for i, item := range items {
		if i == 0 || item.Origin().Rank != items[i-1].Origin().Rank {
			l.catalog.root.layer++
		}
		at := posOf(item.Origin())
		if v := item.Value; v.IsMarked() || !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
			l.diags.Report(at.Error("hpt::configs must be a list of paths", "Give each as a plain string, from the repository's root."))
			l.diags.SuppressAll()
			continue
		}
		l.loadReference(l.catalog.root, repoRoot(), item.Value.AsString(), at, nil)
	}
}

// loadReference loads the file, or the files of the glob, that from names.
func (l *loader) loadReference(m *module, from content.Ref, text string, at syntax.Pos, chain []*source) {
	if name, ok := strings.CutPrefix(text, libraryScheme); ok && l.resolvers.blocks[libraryResolver] == nil {
		l.load(m, content.Ref{Origin: libraryOrigin, Path: name}, at, chain)
		return
	}
	ref, err := l.options.Content.Resolve(from, text)
	refs := []content.Ref{ref}
	if err == nil {
		err = l.options.Content.Validate(ref)
	}
	if err == nil && !l.resolvers.connect(ref) {
		l.diags.SuppressAll()
		return
	}
	if err == nil && content.IsGlob(text) {
		refs, err = l.files.glob(ref)
		refs = slices.DeleteFunc(refs, func(match content.Ref) bool { return l.files.sameFile(match, from) })
	}
	if err != nil {
		l.diags.Report(at.Error("cannot import: "+err.Error(), ""))
		l.diags.SuppressAll()
		return
	}
	if len(refs) == 0 {
		l.diags.Report(at.Warning(fmt.Sprintf("%q matches no file", text), "Check the pattern, or remove it."))
	}
	for _, ref := range refs {
		l.load(m, ref, at, chain)
	}
}

// load adds a file to m after its imports, unless m has it. Chain holds the
// files whose imports led here.
func (l *loader) load(m *module, ref content.Ref, at syntax.Pos, chain []*source) {
	if start := slices.IndexFunc(chain, func(s *source) bool { return l.files.sameFile(s.ref, ref) }); start >= 0 {
		var names []string
		for _, s := range chain[start:] {
			names = append(names, s.name)
		}
		l.diags.Report(at.Error("imports form a cycle: "+strings.Join(append(names, names[0]), " -> "), "Remove one of these imports; a file need be imported only once."))
		return
	}
	if len(chain) > input.MaxDepth {
		l.diags.Report(at.Error(fmt.Sprintf("imports nest deeper than the limit of %d", input.MaxDepth), "Import the files from one place."))
		l.diags.SuppressAll()
		return
	}
	file, loaded := m.loaded[l.files.identity(ref)]
	if !loaded {
		file = &loadedFile{layer: m.layer}
		m.loaded[l.files.identity(ref)] = file
	}
	if len(chain) > 0 {
		importer := m.loaded[chain[len(chain)-1].identity]
		importer.imports = append(importer.imports, file)
	}
	if loaded || l.diags.Halted() {
		return
	}
	s := l.source(ref, at)
	if s == nil {
		l.diags.SuppressAll()
		return
	}
	l.resolvers.add(m, s)
	for _, text := range l.importsOf(s) {
		l.loadReference(m, ref, text, s.imports.Pos, append(slices.Clip(chain), s))
		// A file overrides its imports, their buckets too.
		l.resolvers.add(m, s)
	}
	if l.limits.addDeclarations(1, at) {
		l.cached.sources.MarkLoaded(s.name)
		l.declare(m, s)
	}
}

func (l *loader) importsOf(s *source) []string {
	if s.imports == nil {
		return nil
	}
	field := &schema.Field{Name: "imports", Type: schema.List}
	r := l.exprs.read(setting{s.imports, field}, frame{from: s.ref, toml: s.foldCase, online: true}, func() string { return s.name })
	if l.diags.Report(r.diags); r.failed() {
		l.diags.SuppressAll()
		return nil
	}
	if r.value.IsNull() || !r.value.IsKnown() {
		return nil
	}
	return schema.Texts(r.value)
}

// source returns the config at ref, or nil if it cannot be used.
func (l *loader) source(ref content.Ref, at syntax.Pos) *source {
	if s, ok := l.cached.configs[ref]; ok {
		return s
	}
	l.cached.configs[ref] = nil
	text, ext, diags := l.readConfig(ref, at)
	if l.diags.Report(diags); diags != nil {
		return nil
	}
	s := &source{ref: ref, identity: l.files.identity(ref), name: l.files.nameOf(ref)}
	l.cached.sources.Add(s.name, text)
	l.options.Place.moveTo(syntax.Pos{File: s.name})
	file, diags := syntax.Parse(s.name, ext, text)
	if l.diags.Report(diags); file == nil {
		l.cached.sources.MarkUnparsed(s.name)
		return nil
	}
	l.binder.bindFile(s, file)
	l.cached.configs[ref] = s
	return s
}

// readConfig returns the text of a config, and the extension that tells its syntax.
func (l *loader) readConfig(ref content.Ref, at syntax.Pos) (text []byte, ext string, diags hcl.Diagnostics) {
	if ref.Origin == libraryOrigin {
		text, diags = l.cached.kinds.readLibrary(ref.Path, at)
		return text, libraryExt, diags
	}
	text, diags = l.files.readText(ref, at)
	withoutQuery, _, _ := strings.Cut(path.Base(ref.String()), "?")
	return text, path.Ext(withoutQuery), diags
}

// checkVars refuses a --var that no root file declares.
func (l *loader) checkVars() {
	for _, name := range slices.Sorted(maps.Keys(l.options.Vars)) {
		if l.catalog.root.definitions["var."+name] == nil && !l.diags.SuppressesAll() {
			l.diags.Report(syntax.Pos{}.Error(fmt.Sprintf("--var %s names no variable", name), suggest.Among(name, l.catalog.root.names("var."))))
		}
	}
}
