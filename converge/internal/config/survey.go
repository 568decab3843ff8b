package config

import (
	"context"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// An Unjudged is a file of which a survey cannot say that it is right.
type Unjudged struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Findings are what a survey has beside its diagnostics.
type Findings struct {
	Unjudged []Unjudged
	// Mistyped has an error for each near miss of one of the agent's Hiera keys, and each policy
	// that cannot be read. A compile may not see those, so they count in a file that has compiled too.
	Mistyped Diagnostics
}

// A surveyor reads the configs of all hosts, and finds what is wrong for any host.
type surveyor struct {
	*loader
	sources  []*source
	unjudged []Unjudged
	// incomplete says that a config was not read, which may define any kind.
	incomplete bool
}

// Survey checks every data file that a level of the hierarchy can select, and every
// config that those name: syntax, kinds, attributes and literal values. It knows no host,
// so it evaluates no step and lists each config as unjudged.
func Survey(ctx context.Context, options Options) (Findings, Diagnostics) {
	s := &surveyor{loader: newStandaloneLoader(ctx, &options)}
	data := s.exprs.hiera.main(true)
	if data.Hiera == nil {
		return Findings{}, nil // a compile reports that
	}
	for _, name := range []string{"site.toml", "site.hcl", "site.hcl.json"} {
		if s.files.inRepo(name) {
			s.visit(content.Ref{Origin: content.Repo, Path: name}, syntax.Pos{})
		}
	}
	files, err := data.Survey("hpt::configs")
	if err != nil {
		s.skip("hiera.yaml", err.Error())
	}
	for _, file := range files {
		s.visitData(file)
	}
	s.checkSteps()
	mistyped := mistypedKeys(files)
	checkPolicies(files, mistyped)
	return Findings{s.unjudged, mistyped.Diagnostics(s.cached.sources)}, s.diags.Diagnostics(s.cached.sources)
}

func (s *surveyor) skip(file, reason string) {
	s.incomplete = true
	if entry := (Unjudged{file, reason}); !slices.Contains(s.unjudged, entry) {
		s.unjudged = append(s.unjudged, entry)
	}
}

func (s *surveyor) visitData(file hieradata.SurveyedFile) {
	switch {
	case file.Err != nil && file.Loose:
		s.skip(file.Name, "a Hiera level could select it, but it does not read as data")
	case file.Err != nil:
		s.incomplete = true
		s.diags.Report(hieraError(file.Err))
	}
	for _, path := range file.Paths {
		if at := posOf(path.Origin); path.Loose || strings.Contains(path.Text, "ENC[") {
			s.skip(at.String(), "only a host can tell which config this names")
		} else {
			s.follow(repoRoot(), path.Text, at)
		}
	}
}

// follow visits the file, or the files of the glob, that from names.
func (s *surveyor) follow(from content.Ref, text string, at syntax.Pos) {
	if name, ok := strings.CutPrefix(text, libraryScheme); ok && !content.IsGlob(name) {
		s.visit(content.Ref{Origin: libraryOrigin, Path: name}, at)
		return
	}
	ref, ok := s.locate(from, text, at)
	if !ok {
		return
	}
	if !content.IsGlob(text) {
		s.visit(ref, at)
		return
	}
	matches, err := s.files.glob(ref)
	if err != nil {
		s.skip(at.String(), "cannot list what this names: "+err.Error())
	}
	for _, match := range matches {
		s.visit(match, at)
	}
}

// locate resolves a reference, if that stays in the repository.
func (s *surveyor) locate(from content.Ref, text string, at syntax.Pos) (content.Ref, bool) {
	ref, err := s.options.Content.Resolve(from, text)
	if err != nil || ref.Origin != content.Repo {
		s.skip(at.String(), "it names a config outside the repository")
		return ref, false
	}
	return ref, true
}

func (s *surveyor) visit(ref content.Ref, at syntax.Pos) {
	if _, seen := s.cached.configs[ref]; seen {
		return
	}
	file := s.source(ref, at)
	if file == nil {
		s.incomplete = true
		return
	}
	s.sources = append(s.sources, file)
	if ref.Origin == content.Repo {
		s.unjudged = append(s.unjudged, Unjudged{file.name, "its expressions were not evaluated"})
	}
	if file.imports != nil && file.imports.Expr != nil && !isConstant(file.imports) {
		s.skip(file.imports.String(), "only a host can tell what this imports")
	} else {
		for _, text := range s.importsOf(file) {
			s.follow(ref, text, file.imports.Pos)
		}
	}
	for _, b := range file.bodies {
		if b.Type == "module" {
			s.visitModule(b)
		}
	}
}

// isConstant reports whether an expression uses no name and no function.
func isConstant(attribute *syntax.Attribute) bool {
	_, diags := attribute.Expr.Value(nil)
	return !diags.HasErrors()
}

func (s *surveyor) visitModule(b *body) {
	from, ok := b.setting("source")
	if !ok {
		return
	}
	if !from.isPlainText() {
		s.skip(from.String(), "only a host can tell which module this names")
		return
	}
	ref, ok := s.locate(b.source.ref, schema.Text(from.Value), from.Pos)
	if !ok {
		return
	}
	files, err := s.listModule(ref)
	if err != nil {
		s.diags.Report(s.files.unreadable(ref, err, from.Pos))
	}
	for _, file := range files {
		s.visit(file, from.Pos)
	}
}

func (s *surveyor) checkSteps() {
	defined := s.definedKinds()
	for _, file := range s.sources {
		for _, b := range file.bodies {
			if b.isUnknown {
				s.binder.refuseBlockType(b)
			} else if b.Type == "resource" {
				s.checkStep(b, defined)
			}
		}
	}
}

// definedKinds returns the kinds of all kind blocks. One is nil if it differs from host
// to host: two files define it, or its block cannot be read without a host.
func (s *surveyor) definedKinds() map[string]*kind {
	quiet := *s.loader
	defined := map[string]*kind{}
	for _, file := range s.sources {
		for _, b := range file.bodies {
			if b.Type != "kind" || b.isUnknown {
				continue
			}
			if _, twice := defined[b.Labels[0]]; twice {
				defined[b.Labels[0]] = nil
				continue
			}
			quiet.diags = diag.NewCollector()
			defined[b.Labels[0]] = quiet.defineKind(b)
		}
	}
	return defined
}

func (s *surveyor) checkStep(b *body, defined map[string]*kind) {
	if b.kind == nil {
		k, known := defined[b.Labels[0]]
		if !known && !s.incomplete {
			s.binder.refuseKind(b)
		}
		if k == nil {
			return
		}
		b = s.binder.bind(&body{Block: b.Block, source: b.source, kind: k}, k.all)
	}
	for _, written := range b.settings {
		if written.Expr == nil && written.field.Type != schema.Block {
			s.diags.Report(s.exprs.read(written, b.frame(), b.title).diags)
		}
	}
}
