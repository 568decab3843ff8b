package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A catalog holds all that has been declared so far, by address.
type catalog struct {
	diags   *diag.Collector
	root    *module
	modules []*module
	nodes   map[desired.Address]*node
	// byFullAddress holds the nodes that have one.
	byFullAddress map[desired.Address]*node
	groups        map[desired.Address]*instanceGroup
	// targets holds substrates and the data sources of kinds, and ids the ids of
	// those data sources that have their own.
	targets map[string]*target
	ids     map[string]string
	// shown holds the settings of the targets that are used, for State.Blocks.
	shown []desired.Output
}

func newCatalog(diags *diag.Collector) *catalog {
	c := &catalog{
		diags:         diags,
		nodes:         map[desired.Address]*node{},
		byFullAddress: map[desired.Address]*node{},
		groups:        map[desired.Address]*instanceGroup{},
		targets:       map[string]*target{},
		ids:           map[string]string{},
	}
	c.root = c.newModule("", nil)
	return c
}

func (c *catalog) newModule(prefix string, from *call) *module {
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

func (c *catalog) instanceGroup(d *declaration, counted bool) *instanceGroup {
	address := d.module.address(d.kind, d.label())
	f := c.groups[address]
	if f == nil {
		f = &instanceGroup{address: address, rank: d.rank, counted: counted}
		c.groups[address] = f
	}
	f.rank = min(f.rank, d.rank)
	return f
}

// join adds p to the node called name, or to one of its own if name is "".
func (c *catalog) join(p *part, name string, group *instanceGroup) {
	var address desired.Address
	if name != "" {
		if address = p.module.address(p.kind, name); group != nil {
			address += desired.Address(p.each.index())
		}
	}
	n := c.nodes[address]
	if n == nil {
		n = &node{address: address, name: name, kind: p.kind, module: p.module}
		if address != "" {
			c.nodes[address] = n
		}
	}
	if group != nil && n.group == nil {
		n.name, n.group, n.each, group.nodes = name, group, p.each, append(group.nodes, n)
	}
	if n.merged != nil {
		c.diags.Report(diag.About("late", p.Error(fmt.Sprintf("%s is declared here after another step's name has read it", address), "Write the name or dest of this block without an expression.")))
	}
	p.node, n.parts = n, append(n.parts, p)
}

// onlyOverrides reports whether n only overrides the instances of its label.
func (c *catalog) onlyOverrides(n *node) bool {
	f := c.groups[n.address]
	return f != nil && n.nameErrors == nil && !slices.ContainsFunc(n.parts, func(p *part) bool { return p.rank <= f.rank })
}

// targetAt returns the target that has an address, with or without an index.
func (c *catalog) targetAt(address string) *target {
	for i := range address {
		// A module's index, and the key itself, may hold brackets too.
		if address[i] == '[' && strings.HasSuffix(address, "]") && c.targets[address[:i]] != nil {
			return c.targets[address[:i]]
		}
	}
	return c.targets[address]
}

// classOf returns the kind or class of what has an address, or "".
func (c *catalog) classOf(address string) string {
	if n := c.nodes[desired.Address(address)]; n != nil && !c.onlyOverrides(n) {
		return n.kind.Name
	}
	if t := c.targetAt(address); t != nil {
		return t.class
	}
	return ""
}

// defaultSubstrate returns the address of the substrate that a bare type means
// when no block has that type.
func (c *catalog) defaultSubstrate(name string, asked choice) string {
	address := "substrate." + name + ".default"
	if c.targets[address] == nil {
		empty := &body{Block: &syntax.Block{Pos: asked.Pos, Type: "substrate", Labels: []string{name}}, source: asked.part.source}
		c.targets[address] = &target{class: "substrate", definition: newDefinition(c.root, address, empty)}
	}
	return address
}

// suggestAddress returns the way out for an address that is not found below prefix.
func (c *catalog) suggestAddress(text, prefix string) string {
	const otherwise = "An address is KIND.NAME, as render shows it."
	if c.diags.Full() {
		return otherwise
	}
	var addresses, bySuffix []string
	_, last, _ := strings.Cut(text, ".")
	for address, n := range c.nodes {
		name := strings.TrimPrefix(string(address), prefix)
		addresses = append(addresses, name)
		if n.name == text || n.name != "" && n.name == last {
			bySuffix = append(bySuffix, name)
		}
	}
	if len(bySuffix) > 0 {
		return fmt.Sprintf("Did you mean %q?", slices.Min(bySuffix))
	}
	return suggest.Or(text, addresses, otherwise)
}
