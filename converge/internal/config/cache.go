package config

import (
	"maps"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A cache holds what depends on the files alone, and not on the host. A Series
// keeps one from compile to compile.
type cache struct {
	kinds     *kindTable
	sources   *diag.Sources
	evaluator *eval.Evaluator
	// hiera is the repository's own hierarchy, for whichever scope opened it first.
	hiera *hieradata.Hiera

	prepared map[*syntax.Attribute]*eval.Expression
	// nested holds the nested blocks that are written out, once they are bound.
	nested map[*syntax.Attribute]*body

	configs   map[content.Ref]*source
	templates map[content.Ref]*template
	texts     map[content.Ref]result
	present   map[content.Ref]bool
	modules   map[content.Ref][]content.Ref
}

func newCache(options *Options) *cache {
	kinds := newKindTable(options.Kinds)
	return &cache{
		kinds:     kinds,
		sources:   diag.NewSources(options.Secrets, kinds.secretNames),
		evaluator: eval.New(options.Secrets),
		prepared:  map[*syntax.Attribute]*eval.Expression{},
		nested:    map[*syntax.Attribute]*body{},
		configs:   map[content.Ref]*source{},
		templates: map[content.Ref]*template{},
		texts:     map[content.Ref]result{},
		present:   map[content.Ref]bool{},
		modules:   map[content.Ref][]content.Ref{},
	}
}

// dropRemote is for the next host, on which a resolver may lead elsewhere.
func (c *cache) dropRemote() {
	deleteRemote(c.configs)
	deleteRemote(c.templates)
	deleteRemote(c.texts)
	deleteRemote(c.present)
	deleteRemote(c.modules)
}

func deleteRemote[T any](byRef map[content.Ref]T) {
	maps.DeleteFunc(byRef, func(ref content.Ref, _ T) bool { return ref.Remote() })
}
