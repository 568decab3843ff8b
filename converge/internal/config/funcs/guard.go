package funcs

import (
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/conform"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// ErrOnSecret stands for the error of a function that was given a secret.
var ErrOnSecret = errors.New("it cannot take these arguments, and the reason is hidden because one is a secret")

var errNoResult = errors.New("it has no result for these arguments; check whether one is null, or holds a null")

// Guard returns a function that refuses runaway arguments before it starts, and
// whose errors never show a secret argument.
func Guard(name string, inner function.Function) function.Function {
	if name == "try" || name == "can" {
		return inner // their arguments are expressions
	}
	params, rest := inner.Params(), inner.VarParam()
	for i := range params {
		params[i] = permissive(params[i])
	}
	if rest != nil {
		rest = new(permissive(*rest))
	}
	run := func(args []cty.Value) (cty.Value, error) {
		result, err := call(name, inner, args)
		if err != nil {
			return cty.NilVal, discreet(err, args)
		}
		// Some of cty's functions drop marks when they cannot tell the result.
		if !result.IsKnown() && name != "nonsensitive" && slices.ContainsFunc(args, secret.In) {
			result = secret.Mark(result)
		}
		return result, nil
	}
	return variadic(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
		if refusal := checkSearch(name, args); refusal != nil {
			return cty.NilVal, refusal
		}
		if slices.ContainsFunc(args, doubt.In) {
			return callWithDoubts(name, run, args)
		}
		return run(args)
	}, rest, params...)
}

func call(name string, inner function.Function, args []cty.Value) (cty.Value, error) {
	if err := checkArguments(name, args); err != nil {
		return cty.NilVal, err
	}
	if name == "hiera" && args[0].IsMarked() {
		return cty.NilVal, errors.New("a key cannot be a secret") // render lists the keys
	}
	if want, converts := conversion(name); converts {
		args = []cty.Value{conform.Ahead(args[0], want)}
	}
	result, err := inner.Call(args)
	// A few letters can spell a number that would take minutes to print.
	if err == nil && (name == "jsondecode" || name == "yamldecode") && Size(result) > MaxSize {
		return cty.NilVal, ErrTooLarge
	}
	// cty takes a null that has no type for a value that is not known yet.
	if err == nil && !asksHost(name) && !result.IsWhollyKnown() && cty.TupleVal(args).IsWhollyKnown() {
		return cty.NilVal, errNoResult
	}
	if err == nil && name == "yamldecode" && result.IsKnown() {
		return withYAMLDoubts(result, plainText(args[0]))
	}
	return result, err
}

// conversion returns the type that a function converts its one argument to, whatever type that has.
func conversion(name string) (cty.Type, bool) {
	switch name {
	case "tolist", "distinct":
		return cty.List(cty.DynamicPseudoType), true
	case "toset":
		return cty.Set(cty.DynamicPseudoType), true
	case "tomap":
		return cty.Map(cty.DynamicPseudoType), true
	case "shellquote":
		return cty.List(cty.String), true
	}
	return cty.NilType, false
}

func discreet(err error, args []cty.Value) error {
	_, worded := errors.AsType[hcl.Diagnostics](err)
	_, panicked := errors.AsType[function.PanicError](err)
	switch {
	case worded && !secret.In(args[0]), errors.Is(err, ErrTooLarge):
		return err
	case panicked:
		return errors.New("it cannot take these arguments")
	case slices.ContainsFunc(args, secret.In):
		return ErrOnSecret
	}
	return err
}
