package funcs

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// A Host answers the functions that look outside their arguments. An error that
// is hcl.Diagnostics reaches the user as it is; those without a subject are
// placed at the call.
type Host interface {
	// Hiera looks key up. Fallback is nil if the call gave no default.
	Hiera(key string, fallback *cty.Value, merge cty.Value) (cty.Value, error)
	Env(name string) (cty.Value, error)
	OptionalEnv(name string) (cty.Value, error)
	HostSecret(name string, length int) (cty.Value, error)
	Exports(name string) (cty.Value, error)
	File(reference string) (cty.Value, error)
	FileExists(reference string) (cty.Value, error)
	FileSet(folder, pattern string) (cty.Value, error)
	TemplateFile(reference string, vars cty.Value) (cty.Value, error)
}

func hosted(host Host) Table {
	ask := func(result cty.Type, param string, answer func(string) (cty.Value, error)) function.Function {
		return define(result, func(args []cty.Value) (cty.Value, error) { return answer(rawString(args[0])) }, text(param))
	}
	return Table{
		"env":          ask(cty.String, "name", host.Env),
		"env_optional": ask(cty.String, "name", host.OptionalEnv),
		"exports":      ask(cty.DynamicPseudoType, "name", host.Exports),
		"file":         ask(cty.String, "path", host.File),
		"fileexists":   ask(cty.Bool, "path", host.FileExists),
		"fileset": define(cty.Set(cty.String), func(args []cty.Value) (cty.Value, error) {
			return host.FileSet(rawString(args[0]), rawString(args[1]))
		}, text("path"), text("pattern")),
		"hiera": variadic(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
			return hiera(host, args)
		}, new(raw("default")), text("key")),
		"host_secret": variadic(cty.String, func(args []cty.Value) (cty.Value, error) {
			return hostSecret(host, args)
		}, new(typed("length", cty.Number)), text("name")),
		"templatefile": variadic(cty.String, func(args []cty.Value) (cty.Value, error) {
			if len(args) > 2 {
				return cty.NilVal, errors.New("it takes a path and one map of variables")
			}
			return host.TemplateFile(rawString(args[0]), append(args, cty.EmptyObjectVal)[1])
		}, new(raw("vars")), text("path")),
	}
}

// asksHost reports whether a function may give an unknown value of its own, as for
// a secret in an offline compile.
func asksHost(name string) bool {
	return slices.Contains([]string{"env", "exports", "file", "fileexists", "fileset", "hiera", "host_secret", "templatefile"}, name)
}

func rawString(text cty.Value) string { return rawtext.Unescape(text.AsString()) }

func hostSecret(host Host, args []cty.Value) (cty.Value, error) {
	const usual, shortest, longest = 32, 4, 4096
	length, accuracy := append(args, cty.NumberIntVal(usual))[1].AsBigFloat().Int64()
	switch {
	case len(args) > 2:
		return cty.NilVal, errors.New("it takes a name and a length, and no more")
	case args[0].AsString() == "":
		return cty.NilVal, errors.New("the name is empty")
	case accuracy != big.Exact || length < shortest || length > longest:
		return cty.NilVal, fmt.Errorf("the length must be a whole number from %d to %d", shortest, longest)
	}
	return host.HostSecret(rawString(args[0]), int(length))
}

func hiera(host Host, args []cty.Value) (cty.Value, error) {
	key, byOptions := args[0].AsString(), cty.NullVal(cty.DynamicPseudoType)
	switch len(args) {
	case 1:
		return host.Hiera(key, nil, byOptions)
	case 2:
		return host.Hiera(key, &args[1], byOptions)
	case 3:
		return host.Hiera(key, &args[1], args[2])
	}
	return cty.NilVal, errors.New("it takes a key, a default and a merge strategy, and no more")
}
