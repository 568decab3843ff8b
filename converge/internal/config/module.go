package config

import (
	"fmt"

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

func (c *compiler) newModule(prefix string, from *call) *module {
	m := &module{
		prefix:      prefix,
		call:        from,
		loaded:      map[content.Ref]*loadedFile{},
		named:       map[string][]*declaration{},
		dynamic:     map[*kind][]*declaration{},
		expanding:   map[*kind]int{},
		calls:       map[string]*call{},
		definitions: map[string]*definition{},
	}
	c.modules = append(c.modules, m)
	return m
}

// caller returns the module that calls m, or nil for the root.
func (m *module) caller() *module {
	if m.call == nil {
		return nil
	}
	return m.call.module
}

// declare adds the blocks of s to m.
func (c *compiler) declare(m *module, s *source) {
	m.files++
	for _, b := range s.bodies {
		if !c.spend(&c.spent.declarations, 1, b.Pos) {
			return
		}
		switch b.Type {
		case "resource":
			m.declareStep(b)
		case "module":
			c.declareCall(m, b)
		case "provider":
			if m.provider != nil {
				c.declaredTwice(b.title(), m.provider.Pos, b.Pos)
			}
			m.provider = b
		case "locals":
			c.declareLocals(m, b)
		case "variable":
			c.define(m, "var."+b.Labels[0], b, func() result { return c.variable(m, b) })
		case "output":
			c.define(m, b.title(), b, func() result { return c.output(m, b) })
		case "data":
			c.declareData(m, b)
		case "substrate":
			c.declareSubstrate(m, b)
		}
	}
}

func (m *module) append(b *body) *declaration {
	d := &declaration{body: b, module: m, file: m.loaded[b.source.identity], rank: m.files, order: len(m.declarations)}
	m.declarations = append(m.declarations, d)
	return d
}

func (m *module) declareStep(b *body) {
	d := m.append(b)
	if name := b.staticName(); name != "" {
		key := b.kind.Name + "." + withoutIndex(name)
		m.named[key] = append(m.named[key], d)
	} else if b.namingIndex() >= 0 {
		m.dynamic[b.kind] = append(m.dynamic[b.kind], d)
	}
}

func (c *compiler) declaredTwice(name string, first, second syntax.Pos) {
	c.report(second.Error(name+" is declared twice", fmt.Sprintf("It is also declared at %s. Rename or remove one; only steps override each other.", first)))
}
