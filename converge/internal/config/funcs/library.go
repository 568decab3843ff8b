// Package funcs is the library of functions that expressions may call. None of
// them reads the clock or a random source, and all that they know of files,
// Hiera and the environment comes through a Host.
package funcs

import (
	"maps"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// A Table holds functions by name.
type Table = map[string]function.Function

// Library returns every function. Call each through Guard.
func Library(host Host) Table {
	all := standard()
	for _, table := range []Table{collections(), texts(), encodings(), networks(), hosted(host)} {
		maps.Copy(all, table)
	}
	return all
}

// Hosted returns the functions that depend on more than their arguments.
func Hosted(host Host) Table { return hosted(host) }

// ParameterTypes returns the type of each parameter, and last that of any further ones.
func ParameterTypes(f function.Function) (types []cty.Type) {
	for _, param := range f.Params() {
		types = append(types, param.Type)
	}
	if rest := f.VarParam(); rest != nil {
		types = append(types, rest.Type)
	}
	return types
}

func standard() Table {
	return Table{
		"abs":             stdlib.AbsoluteFunc,
		"can":             tryfunc.CanFunc,
		"ceil":            stdlib.CeilFunc,
		"chomp":           stdlib.ChompFunc,
		"chunklist":       stdlib.ChunklistFunc,
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"csvdecode":       stdlib.CSVDecodeFunc,
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"floor":           stdlib.FloorFunc,
		"format":          stdlib.FormatFunc,
		"formatdate":      stdlib.FormatDateFunc,
		"formatlist":      stdlib.FormatListFunc,
		"indent":          stdlib.IndentFunc,
		"join":            stdlib.JoinFunc,
		"jsondecode":      stdlib.JSONDecodeFunc,
		"jsonencode":      stdlib.JSONEncodeFunc,
		"keys":            stdlib.KeysFunc,
		"log":             stdlib.LogFunc,
		"lower":           stdlib.LowerFunc,
		"max":             stdlib.MaxFunc,
		"merge":           stdlib.MergeFunc,
		"min":             stdlib.MinFunc,
		"parseint":        stdlib.ParseIntFunc,
		"pow":             stdlib.PowFunc,
		"range":           stdlib.RangeFunc,
		"regex":           stdlib.RegexFunc,
		"regexall":        stdlib.RegexAllFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      stdlib.SetProductFunc,
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"signum":          stdlib.SignumFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"split":           stdlib.SplitFunc,
		"strrev":          stdlib.ReverseFunc,
		"substr":          stdlib.SubstrFunc,
		"timeadd":         stdlib.TimeAddFunc,
		"title":           stdlib.TitleFunc,
		"tobool":          stdlib.MakeToFunc(cty.Bool),
		"tolist":          stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":           stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"tonumber":        stdlib.MakeToFunc(cty.Number),
		"toset":           stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tostring":        stdlib.MakeToFunc(cty.String),
		"trim":            stdlib.TrimFunc,
		"trimprefix":      stdlib.TrimPrefixFunc,
		"trimspace":       stdlib.TrimSpaceFunc,
		"trimsuffix":      stdlib.TrimSuffixFunc,
		"try":             tryOnce(),
		"upper":           stdlib.UpperFunc,
		"values":          stdlib.ValuesFunc,
		"yamldecode":      ctyyaml.YAMLDecodeFunc,
		"yamlencode":      ctyyaml.YAMLEncodeFunc,
		"zipmap":          stdlib.ZipmapFunc,
	}
}

type implementation func(args []cty.Value) (cty.Value, error)

func define(result cty.Type, run implementation, params ...function.Parameter) function.Function {
	return variadic(result, run, nil, params...)
}

func variadic(result cty.Type, run implementation, rest *function.Parameter, params ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params:   params,
		VarParam: rest,
		Type:     function.StaticReturnType(result),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return run(args) },
	})
}

// typed is a parameter that is known and has no marks; cty puts them on the result.
func typed(name string, t cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: t}
}

func text(name string) function.Parameter { return typed(name, cty.String) }

// orNull is a parameter that may be null, which has no type when it is written so.
func orNull(name string) function.Parameter {
	return function.Parameter{Name: name, Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
}

// raw is a parameter that is handed over as it is: marked, null or unknown.
func raw(name string) function.Parameter {
	return permissive(typed(name, cty.DynamicPseudoType))
}

func permissive(param function.Parameter) function.Parameter {
	param.AllowMarked, param.AllowNull, param.AllowUnknown, param.AllowDynamicType = true, true, true, true
	return param
}
