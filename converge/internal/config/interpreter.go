package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// An interpreter evaluates one attribute or template, and gives functions and the
// names facts, scope, each and count their meaning. For a name that a config
// declares, it asks the namespace in the frame.
type interpreter struct {
	options *Options
	diags   *diag.Collector
	limits  *limits
	files   *fileReader
	hiera   *hierarchies
	binder  *binder
	inputs  *inputLog
	cached  *cache

	// frame is that of the innermost evaluation under way.
	frame *frame
	// hostKey is set by the first host_secret.
	hostKey secret.Key
	// exported holds what exports() has given, by name.
	exported   map[string]cty.Value
	earlyReads earlyReads
}

// A namespace resolves the names that a module declares. It returns a value, and
// how many of the reference's keys led to it.
type namespace interface {
	resolve(*module, eval.Reference) (result, int)
	// ownExport returns the value that this host exports under a name, or null.
	ownExport(name string) result
}

// A frame is where an expression is evaluated.
type frame struct {
	// module and names are nil for imports and resolvers, which are read before any declaration.
	module *module
	names  namespace
	// from is the file at which relative references start.
	from content.Ref
	each *instance
	// body is the block that is being read.
	body *body
	// vars is not nil in a template.
	vars map[string]cty.Value
	// online reads secrets even in an offline compile.
	online bool
	// data says that the value comes from Hiera.
	data bool
	// toml and script decide the advice for an unknown name.
	toml, script bool
	// addresses says that the expression lists steps.
	addresses bool
	// used collects what the expression reads.
	used *uses
	// at is where the expression or the template is written.
	at syntax.Pos
}

func (x *interpreter) evaluate(attribute *syntax.Attribute, in frame) result {
	if attribute.Expr == nil {
		return result{value: x.Admit(attribute.Value)}
	}
	expr := x.cached.prepared[attribute]
	if expr == nil {
		expr = x.cached.evaluator.Prepare(attribute.Expr, in.addresses)
		x.cached.prepared[attribute] = expr
	}
	return x.within(in, attribute.Pos, func() (cty.Value, hcl.Diagnostics) { return x.cached.evaluator.Value(expr) })
}

// Admit implements eval.Scope.
func (x *interpreter) Admit(value cty.Value) cty.Value {
	if x.options.Upgrading {
		return doubt.Upgrading(value)
	}
	return value
}

// within runs an evaluation with in as the current frame. Every expression and template
// passes here, so only an offline compile ever holds an unknown value without an error.
func (x *interpreter) within(in frame, at syntax.Pos, run func() (cty.Value, hcl.Diagnostics)) result {
	outer := x.frame
	defer func() { x.frame = outer }()
	in.used, in.at, x.frame = &uses{}, at, &in
	before := x.options.Place.moveTo(at)
	value, diags := run()
	if outer != nil {
		x.options.Place.moveTo(before)
	}
	if !x.options.Offline && !diags.HasErrors() && !value.IsWhollyKnown() {
		// An attribute with such a value would pass for one that is not set.
		diags = diag.Note{Hard: true}.On(at.Error("the expression has no value", "Check whether a part of it is null."))
		value = cty.DynamicVal
	}
	x.diags.Halt(x.cached.evaluator.Stopped())
	in.used.steps = distinct(in.used.steps)
	return result{value: value, diags: diags, uses: *in.used}
}
