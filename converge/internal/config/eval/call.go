package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/conform"
)

// A pureCall is a call whose result depends on its arguments alone, and so is not made again for the same large ones.
type pureCall struct {
	*node
	call *hclsyntax.FunctionCallExpr
	// types has the type of each parameter, the last of which may repeat.
	types  []cty.Type
	last   memo
	search search
}

// A computed argument gives what it has already been evaluated to.
type computed evaluated

func (c computed) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return c.value, c.diags }

func (c *pureCall) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	args, values := make([]evaluated, len(c.call.Args)), make([]cty.Value, len(c.call.Args))
	for i, arg := range c.call.Args {
		args[i] = evaluate(arg, ctx)
		values[i] = args[i].value
	}
	if slices.ContainsFunc(args, func(arg evaluated) bool { return len(arg.diags) > 0 }) {
		return c.invoke(ctx, args)
	}
	return c.apply(ctx, values)
}

func (c *pureCall) apply(ctx *hcl.EvalContext, values []cty.Value) (cty.Value, hcl.Diagnostics) {
	if result, known := c.last.recall(values...); known {
		return result, nil
	}
	if result, known := c.search.answer(c.call.Name, values); known {
		return result, nil
	}
	args := make([]evaluated, len(values))
	for i, value := range values {
		if len(c.types) > 0 {
			value = conform.Ahead(value, c.types[min(i, len(c.types)-1)])
		}
		args[i] = evaluated{node: around(c.call.Args[i]), value: value}
	}
	result, diags := c.invoke(ctx, args)
	if len(diags) == 0 {
		c.last.remember(result, values...)
	}
	return result, diags
}

func (c *pureCall) invoke(ctx *hcl.EvalContext, args []evaluated) (cty.Value, hcl.Diagnostics) {
	ordinary := *c.call
	ordinary.Args = make([]hclsyntax.Expression, len(args))
	for i, arg := range args {
		ordinary.Args[i] = computed(arg)
	}
	return ordinary.Value(ctx)
}

// A search answers contains and index from a table, once the same large list comes again.
type search struct {
	list memo
	// positions is empty unless the items are all plain strings, or all plain whole numbers.
	positions map[Key]int
	ofNumbers bool
}

// answer leaves to the ordinary call whatever could be refused, or hold a secret.
func (s *search) answer(name string, args []cty.Value) (cty.Value, bool) {
	if name != "contains" && name != "index" || len(args) != 2 || !isLarge(args[0]) {
		return cty.NilVal, false
	}
	if _, again := s.list.recall(args[0]); !again {
		s.positions = nil
		s.list.remember(cty.NilVal, args[0])
		return cty.NilVal, false
	}
	if s.positions == nil {
		s.tabulate(args[0])
	}
	key, plain := exactKey(args[1])
	if !plain || len(s.positions) == 0 || key.IsNumber != s.ofNumbers {
		return cty.NilVal, false
	}
	position, found := s.positions[key]
	if name == "contains" {
		return cty.BoolVal(found), true
	}
	return cty.NumberIntVal(int64(position)), found && !args[0].Type().IsSetType()
}

func (s *search) tabulate(list cty.Value) {
	s.positions = map[Key]int{}
	if t := list.Type(); list.IsMarked() || !t.IsTupleType() && !t.IsListType() && !t.IsSetType() {
		return
	}
	for i, item := range slices.Backward(list.AsValueSlice()) {
		key, plain := exactKey(item)
		if !plain || len(s.positions) > 0 && key.IsNumber != s.ofNumbers {
			clear(s.positions)
			return
		}
		s.positions[key], s.ofNumbers = i, key.IsNumber
	}
}

// exactKey is plainKey, but for no number too large to be told from another.
func exactKey(value cty.Value) (Key, bool) {
	const bits = 62
	key, plain := plainKey(value)
	return key, plain && (!key.IsNumber || value.AsBigFloat().MantExp(nil) <= bits)
}

// A trial is a call of try or can, which walk the value of an argument that succeeds.
type trial struct {
	*node
	call *hclsyntax.FunctionCallExpr
	last memo
}

func (t *trial) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	first := evaluate(t.call.Args[0], ctx)
	if result, known := t.last.recall(first.value); known && len(first.diags) == 0 {
		return result, nil
	}
	ordinary := *t.call
	ordinary.Args = slices.Concat([]hclsyntax.Expression{computed(first)}, t.call.Args[1:])
	result, diags := ordinary.Value(ctx)
	if len(first.diags)+len(diags) == 0 {
		t.last.remember(result, first.value)
	}
	return result, diags
}
