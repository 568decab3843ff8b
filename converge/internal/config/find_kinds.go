package config

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// findKinds returns, by name, every kind that some host might have. So it looks in all of the
// repository's files, and not only in those that this host loads. Nothing tells a config
// from content that looks like one, so what is wrong with a file is only a warning.
func findKinds(ctx context.Context, options *Options) (map[string][]*kind, Diagnostics) {
	cached, diags := newCache(options), diag.NewCollector()
	kinds := map[string][]*kind{}
	add := func(k *kind) {
		if !slices.ContainsFunc(kinds[k.Name], func(known *kind) bool { return known.block == nil || known.block.Pos == k.block.Pos }) {
			kinds[k.Name] = append(kinds[k.Name], k)
		}
	}
	var files []content.Ref
	if options.Content != nil {
		// Only a compile finds the kinds that come from a bucket or another repository.
		if state, _ := compile(ctx, options, cached, nil); state == nil {
			diags.Report(syntax.Pos{}.Warning("the config does not compile for this host", "Kinds that it imports from outside the repository may be missing. Run validate for the cause."))
		}
		files = possibleConfigs(options.Content.Repo, diags)
	}
	for _, k := range cached.kinds.byName {
		add(k)
	}
	for _, name := range cached.kinds.libraryImports() {
		files = append(files, content.Ref{Origin: libraryOrigin, Path: strings.TrimPrefix(name, libraryScheme)})
	}
	l := newEvaluator(ctx, options, cached, nil, diags).loader
	for _, ref := range files {
		for _, k := range l.kindsIn(ref) {
			add(k)
		}
	}
	diagnostics := diags.Diagnostics(cached.sources)
	for i, d := range diagnostics {
		if d.Severity == SeverityError {
			diagnostics[i].Severity, diagnostics[i].Summary = diag.SeverityWarning, "the schema may lack a kind: "+d.Summary
		}
	}
	return kinds, diagnostics
}

// possibleConfigs lists the files that are named like configs, outside hidden folders.
func possibleConfigs(repo fs.FS, diags *diag.Collector) (files []content.Ref) {
	_ = fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error { // it reports its errors itself
		switch {
		case err != nil:
			diags.Report(syntax.Pos{}.FromError(err))
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.Type().IsRegular() && slices.Contains([]string{".toml", ".hcl", ".tf", ".json"}, strings.ToLower(path.Ext(name))):
			files = append(files, content.Ref{Origin: content.Repo, Path: name})
		}
		return nil
	})
	return files
}

// kindsIn returns the kinds that one file defines, and reads nothing else of it.
func (l *loader) kindsIn(ref content.Ref) (kinds []*kind) {
	text, ext, diags := l.readConfig(ref, syntax.Pos{})
	if diags != nil || !bytes.Contains(bytes.ToLower(text), []byte("kind")) {
		return nil
	}
	name := l.files.nameOf(ref)
	file, diags := syntax.Parse(name, ext, text)
	if file == nil {
		if regexp.MustCompile(`(?m)^\s*(\[kind\.|kind\s+")`).Match(text) {
			l.diags.Report(diags)
		}
		return nil
	}
	from := &source{ref: ref, name: name, foldCase: file.FoldCase}
	for _, block := range file.Blocks {
		if block.Type != "kind" || slices.Contains(slices.Concat(blockTypes(), l.cached.kinds.topLevelNames()), block.Labels[0]) {
			continue
		}
		if k := l.defineKind(l.binder.bindBlock(&body{Block: block, source: from})); k != nil {
			kinds = append(kinds, k)
		}
	}
	return kinds
}
