package config

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A module is the root files together, or one instance of a module call. Its
// files share their variables, locals and step names.
type module struct {
	// prefix starts the addresses of its steps: "" or "module.NAME.".
	prefix string
	call   *call
	each   *instance
	// after holds the steps that decided whether this instance exists.
	after  []*node
	loaded map[content.Ref]*loadedFile
	// layer is that of the files which load next, and files counts those so far.
	layer, files int

	// declarations are its steps and module calls, in written order.
	declarations []*declaration
	// named holds the steps whose KIND.NAME is plain to see, and dynamic the
	// others until they are expanded.
	named     map[string][]*declaration
	dynamic   map[*kind][]*declaration
	expanding map[*kind]int
	calls     map[string]*call
	provider  *body
	// substrates holds the blocks of each substrate.TYPE.ALIAS, earliest first.
	substrates map[string][]*body

	definitions map[string]*definition
	defined     []*definition // in written order

	// kinds are those that its files define. One whose block has errors is nil.
	kinds map[string]*kind
	// These wait for all of its kinds to be known.
	unbound       []*declaration
	unknownBlocks []*body
	emptyLists    []*syntax.Attribute
}

// A declaration is a step's block or a module call, in one module.
type declaration struct {
	*body
	module *module
	file   *loadedFile
	// rank is the place of its file in the module, and order its own.
	rank, order int
	state       progress
	parts       []*part
	call        *call
}

// caller returns the module that calls m, or nil for the root.
func (m *module) caller() *module {
	if m.call == nil {
		return nil
	}
	return m.call.module
}

func (m *module) append(b *body) *declaration {
	d := &declaration{body: b, module: m, file: m.loaded[b.source.identity], rank: m.files, order: len(m.declarations)}
	m.declarations = append(m.declarations, d)
	return d
}

func (m *module) declareStep(b *body) {
	if d := m.append(b); b.kind == nil {
		m.unbound = append(m.unbound, d)
	} else {
		m.index(d)
	}
}

// index lets references find a step.
func (m *module) index(d *declaration) {
	b := d.body
	if name := b.staticName(); name != "" {
		key := b.kind.Name + "." + withoutIndex(name)
		m.named[key] = append(m.named[key], d)
	} else if b.namingIndex() >= 0 {
		m.dynamic[b.kind] = append(m.dynamic[b.kind], d)
	}
}
