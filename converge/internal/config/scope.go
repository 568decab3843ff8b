package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
)

// reservedNames are the names that an expression can start with, kinds aside.
func reservedNames() []string {
	return []string{"facts", "scope", "var", "local", "each", "count", "data", "module", "substrate", "vars"}
}

// Resolve implements eval.Scope.
func (x *interpreter) Resolve(ref eval.Reference) (cty.Value, int, hcl.Diagnostics) {
	r, used := x.resolve(ref)
	if !x.limits.addLinks(len(r.steps), ref.At) {
		return cty.DynamicVal, 0, diag.Secondary(ref.At.Error("cannot finish compiling", ""))
	}
	x.frame.used.add(r.uses)
	return r.value, used, r.diags
}

// Picked implements eval.Scope.
func (x *interpreter) Picked(name string) { x.inputs.addPicked(name) }

func (x *interpreter) resolve(ref eval.Reference) (result, int) {
	in, scope := x.frame, x.options.Scope
	if value, ok := in.vars[ref.Root]; ok {
		return result{value: value}, 0
	}
	switch {
	case ref.Root == "facts":
		x.inputs.addFact(ref.Path(), ref.Literal)
		if scope.Facts.Type() == cty.NilType {
			return result{value: cty.EmptyObjectVal}, 0
		}
		return result{value: scope.Facts}, 0
	case ref.Root == "scope":
		x.inputs.addScope(ref.Path(), ref.Literal)
		return result{value: cty.ObjectVal(scope.Vars)}, 0
	case ref.Root == "trusted" && x.cached.kinds.byName[ref.Root] == nil:
		// The name is not reserved, since a template's variable or a kind may have it.
		return result{value: scope.Trusted(hieraInputs{log: x.inputs})}, 0
	case ref.Root == "vars" && in.vars != nil:
		return result{value: cty.ObjectVal(in.vars)}, 0
	case ref.Root == "each" || ref.Root == "count":
		return in.each.resolve(ref), 0
	case len(ref.Keys) == 0 || ref.Root == "vars" || x.cached.kinds.byName[ref.Root] == nil && !slices.Contains(reservedNames(), ref.Root):
		return failure(x.unknownName(ref)), 0
	case in.module == nil:
		return failure(diag.About("early", ref.At.Error(ref.Root+" cannot be used here",
			"Imports, buckets, git repositories, kinds and the aliases of substrates are read first, so they see only facts, scope, Hiera and the environment."))), 0
	}
	return in.names.resolve(in.module, ref)
}

func (x *interpreter) unknownName(ref eval.Reference) hcl.Diagnostics {
	const startsWith = "Put text in quotes; a value starts with facts, scope, var, local, each, count, data, module or a kind."
	in, name := x.frame, ref.Root
	names := slices.Concat(reservedNames(), []string{"trusted"}, x.cached.kinds.names, slices.Collect(maps.Keys(in.vars)))
	names = slices.DeleteFunc(names, func(other string) bool { return other == "vars" && in.vars == nil })
	var advice string
	switch {
	case slices.Contains(names, name):
		advice = fmt.Sprintf("Follow it with a name that is no secret, as in %x.NAME.", name)
	case in.module != nil && in.module.definitions["local."+name] != nil:
		advice = fmt.Sprintf("Did you mean %q?", "local."+name)
	case in.module != nil && in.module.definitions["var."+name] != nil:
		advice = fmt.Sprintf("Did you mean %q?", "var."+name)
	case x.options.Scope.Vars[name].Type() != cty.NilType:
		advice = fmt.Sprintf("Did you mean %q?", "scope."+name)
	case in.vars != nil:
		advice = suggest.Or(name, names, "Set it in the template's vars.")
	case len(ref.Keys) == 0:
		advice = startsWith // none of the names stands alone
	default:
		advice = suggest.Or(name, names, startsWith)
	}
	if len(ref.Keys) == 0 && !in.toml {
		escape := fmt.Sprintf("If it is meant for a shell, write $${%s}.", name)
		if advice += " " + escape; in.script {
			advice = escape
		}
	}
	diags := diag.About("name", ref.At.Error(fmt.Sprintf("unknown variable %q", name), advice))
	if x.diags.SuppressesPrefix(name) && len(ref.Keys) > 0 {
		return diag.Secondary(diags)
	}
	return diags
}
