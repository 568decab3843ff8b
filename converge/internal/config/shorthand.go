package config

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// shorthand returns the step that a top-level list such as packages stands
// for, with one instance for each name, or nil if no kind has that shorthand.
func (c *compiler) shorthand(s *source, list *syntax.Attribute) *body {
	for _, k := range c.Kinds {
		if k.Shorthand != list.Name {
			continue
		}
		each := *list
		each.Name = "for_each"
		name := &syntax.Attribute{Pos: list.Pos, EndLine: list.Line, Name: "name"}
		name.Expr, _ = syntax.ParseExpression("each.key", list.Pos) // it is well formed
		block := &syntax.Block{Pos: list.Pos, Type: "resource", Labels: []string{k.Name}, Attributes: []*syntax.Attribute{&each, name}}
		return c.bindStep(&body{Block: block, source: s})
	}
	return nil
}

// topLevelNames returns the attributes that may stand outside a block.
func (c *compiler) topLevelNames() []string {
	names := []string{"imports"}
	for _, k := range c.Kinds {
		if k.Shorthand != "" {
			names = append(names, k.Shorthand)
		}
	}
	return names
}
