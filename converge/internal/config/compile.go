package config

import (
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Compile returns the desired state, or nil if any diagnostic is an error.
func Compile(ctx context.Context, options Options) (*desired.State, Diagnostics) {
	return newCompiler(ctx, options).run()
}

func (c *compiler) run() (compiled *desired.State, diagnostics Diagnostics) {
	defer func() {
		// One commit must not crash every daemon.
		if fault := recover(); fault != nil {
			c.report(syntax.Pos{}.Error(fmt.Sprintf("cannot compile: internal error: %v", fault), "Please report this, with the config."))
		}
		if diagnostics = c.diagnostics(); diagnostics.HasErrors() {
			compiled = nil
		}
	}()
	return c.compile(), nil
}

// A compiler holds the state of one compile. Values are computed when first
// asked for, so the phases of compile only make sure that all are asked for.
type compiler struct {
	ctx context.Context
	Options
	kinds     kindTable
	blocks    blockSchemas
	evaluator *eval.Evaluator
	reporter

	files       map[content.Ref]*source
	templates   map[content.Ref]*template
	prepared    map[*syntax.Attribute]*eval.Expression
	texts       map[content.Ref]result
	present     map[content.Ref]bool
	folders     map[content.Ref][]content.Ref
	resolvers   map[string][]*body
	hierarchies map[hierarchyKey]*hierarchy
	// earlier is the repository's hierarchy for the host before, in a Series.
	earlier *hieradata.Hiera
	// numbers holds, by Hiera key, those that a data source has made a string of.
	numbers map[string]cty.Value

	root    *module
	modules []*module
	nodes   map[desired.Address]*node
	// byFullAddress holds the nodes that have one.
	byFullAddress map[desired.Address]*node
	families      map[desired.Address]*family
	overrides     map[desired.Address]*override
	// targets holds substrates and the data sources of kinds, by address, and ids
	// the ids of those data sources that have their own.
	targets map[string]*target
	ids     map[string]string
	// shown gathers Compiled.Blocks.
	shown []desired.Output
	// nested holds the nested blocks that are written out, once they are bound.
	nested map[*syntax.Attribute]*body
	// defaults is a step that sets no common attribute.
	defaults common
	// excused holds what failed or is switched off before its steps are known.
	excused excuses

	frame   *frame
	waiting []*lazy
	spent   spending
}

func newCompiler(ctx context.Context, options Options) *compiler {
	if options.Secrets == nil {
		options.Secrets = new(secret.Known)
	}
	if options.LookupEnv == nil {
		options.LookupEnv = func(string) (string, bool) { return "", false }
	}
	c := &compiler{
		ctx:           ctx,
		Options:       options,
		files:         map[content.Ref]*source{},
		templates:     map[content.Ref]*template{},
		prepared:      map[*syntax.Attribute]*eval.Expression{},
		texts:         map[content.Ref]result{},
		present:       map[content.Ref]bool{},
		folders:       map[content.Ref][]content.Ref{},
		resolvers:     map[string][]*body{},
		hierarchies:   map[hierarchyKey]*hierarchy{},
		numbers:       map[string]cty.Value{},
		nodes:         map[desired.Address]*node{},
		byFullAddress: map[desired.Address]*node{},
		families:      map[desired.Address]*family{},
		overrides:     map[desired.Address]*override{},
		targets:       map[string]*target{},
		ids:           map[string]string{},
		nested:        map[*syntax.Attribute]*body{},
	}
	c.evaluator = eval.New(ctx, scope{c}, options.Secrets)
	return c
}

func (c *compiler) compile() *desired.State {
	if c.blocks == nil {
		c.kinds, c.blocks = newKindTable(c.Kinds), newBlockSchemas()
	}
	c.root = c.newModule("", nil)
	compiled := &desired.State{Rollout: c.rolloutPolicy()}
	// Content that can change without a revision would pass the rings by.
	c.Content.MustPin = c.Content.MustPin || !compiled.Rollout.IsZero()
	c.loadRoot()
	c.readOverrides()
	c.expandModule(c.root)
	c.nameUnnamed()

	written := c.writtenOrder()
	enabled := c.decodeAll(written)
	c.checkSiblings(written)
	compiled.Outputs = c.outputs()
	c.readSettings(compiled)
	c.checkUnused(written)
	c.reportHieraWarnings()
	if c.Fingerprints && c.evaluator.FailedOnSecret() {
		// Otherwise try would give its fallback, whatever the secret is.
		c.report(syntax.Pos{}.Error("the config parses a secret, which a fingerprint cannot stand for", ""))
	}
	if c.halted() {
		return nil
	}
	c.checkOverrides()
	c.survey(enabled)
	c.checkClaims(enabled)
	c.checkEdits(enabled)
	for _, n := range enabled {
		n.step.FullAddress = n.fullAddress
	}
	c.link(enabled)
	compiled.Steps = c.order(enabled)
	if c.Offline {
		compiled.Blocks = append(c.showResolvers(), c.shown...)
	}
	return compiled
}

// spending counts what could otherwise grow without bound.
type spending struct {
	steps, modules, declarations, links int
	refused                             bool
}

const (
	maxDeclarations = 1_000_000
	maxLinks        = 5_000_000
)

// spend adds amount to one counter of c.spent, and reports whether work may go on.
func (c *compiler) spend(counter *int, amount int, at syntax.Pos) bool {
	*counter += amount
	var refusal hcl.Diagnostics
	switch {
	case c.spent.refused:
	case c.spent.steps > syntax.MaxSteps:
		refusal = syntax.TooManySteps(at)
	case c.spent.modules > syntax.MaxSteps || c.spent.declarations > maxDeclarations:
		refusal = at.Error("modules expand past the limit of 100,000 instances or a million declarations", "Call fewer modules.")
	case c.spent.links > maxLinks:
		refusal = at.Error("steps name each other more often than the limit of five million times", "Steps run in written order, so most need no depends_on.")
	case c.ctx.Err() != nil:
		refusal = at.Error("cannot finish compiling: "+c.ctx.Err().Error(), "")
	}
	if refusal != nil {
		c.report(refusal)
		c.spent.refused = true
	}
	return !c.halted()
}

// halted reports whether a limit was passed, after which all else is noise.
func (c *compiler) halted() bool {
	c.report(c.evaluator.Stopped())
	c.closed = c.spent.refused || c.evaluator.Stopped() != nil
	return c.closed
}
