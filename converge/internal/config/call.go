package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

type moduleBlock struct {
	Source    string    `hpt:"source,required,public"`
	When      bool      `hpt:"when,public"`
	Count     int       `hpt:"count,public"`
	ForEach   cty.Value `hpt:"for_each"`
	DependsOn []string  `hpt:"depends_on,public"`
}

// A call is a module block. Its lazy result says only whether it could be expanded.
type call struct {
	*declaration
	lazy
	ref               content.Ref
	repeated, counted bool
	// instances are those that are switched on.
	instances []*module
	byIndex   map[string]*module
}

func (k *call) address() string { return k.module.prefix + k.title() }

// instantiate loads the instances of a call, once.
func (e *evaluator) instantiate(k *call, at syntax.Pos) result {
	return e.once(&k.lazy, at, func() result {
		r := e.repeat(k.body, k.module)
		k.repeated, k.counted = r.repeated, r.counted
		e.noteLoop(k.declaration, r)
		if k.hasErrors {
			r.diags = diag.Secondary(k.Error("cannot use "+k.address(), ""))
		}
		for _, each := range r.instances {
			when := e.when(&part{body: k.body, module: k.module, each: each})
			switch {
			case isOff(when):
				e.diags.Suppress(k.address()+each.index(), true)
				k.module.markOptional(k.Attributes)
				if each == nil {
					return result{}
				}
			case r.diags != nil:
				return failure(r.diags)
			case when.failed():
				return when
			case e.limits.addModules(1, k.Pos):
				if diags := e.loadInstance(k, each, slices.Concat(r.steps, when.steps)); diags != nil {
					return failure(diags)
				}
			}
		}
		return result{}
	})
}

// loadInstance loads the module that a call names as its source.
func (e *evaluator) loadInstance(k *call, each *instance, after []*node) hcl.Diagnostics {
	s, _ := k.setting("source")
	r := e.exprs.read(s, e.frame(k.body, k.module, each), k.title)
	if r.failed() {
		return r.diags
	}
	if r.value.IsNull() || !r.value.IsKnown() {
		return s.invalid(k.title(), "it has no value here", "Name a file or a folder.")
	}
	m, diags := e.loader.loadModule(k, each, schema.Text(r.value))
	if diags == nil {
		m.after = after
		k.instances, k.byIndex[each.index()] = append(k.instances, m), m
	}
	return diags
}

// resolveModule resolves module.NAME, its instances and its outputs.
func (e *evaluator) resolveModule(m *module, ref eval.Reference) (result, int) {
	name := ref.Keys[0].Text
	k := m.calls[name]
	if k == nil {
		advice := suggest.Among(name, slices.Sorted(maps.Keys(m.calls)))
		return failure(e.diags.Undeclared(m.prefix+"module."+name, ref.At.Error(fmt.Sprintf("module.%s is not declared", name), advice))), 0
	}
	if r := e.instantiate(k, ref.At); r.failed() {
		return r, 0
	}
	index, used := "", 1
	if k.repeated && len(ref.Keys) > 1 {
		index, used = ref.Keys[1].Index(), 2
	}
	if rest := ref.Keys[used:]; ref.AsAddress && len(rest) != 1 && (len(rest) == 0 || e.kinds.byName[rest[0].Text] != nil || rest[0].Text == "module") {
		return result{value: cty.StringVal(k.title() + index + addressOf(rest))}, len(ref.Keys)
	}
	switch inner := k.byIndex[index]; {
	case k.repeated && used == 1:
		return e.callValue(k, ref.At), used
	case inner == nil:
		return failure(diag.Absent("off", ref.At.Error(k.title()+index+" is switched off or has no such instance", "Give the value a default with try(..., DEFAULT)."))), 0
	case len(ref.Keys) == used:
		return e.outputsOf(inner, ref.At), used
	default:
		return e.definition(inner, "output.", ref.Keys[used].Text, ref.At), used + 1
	}
}

// addressOf returns the rest of an address, from the keys after a module's.
func addressOf(keys []eval.Key) string {
	var address strings.Builder
	named := 0
	for _, key := range keys {
		if named == 2 && (key.Text != "module" || key.IsNumber) {
			address.WriteString(key.Index())
			named = 0
			continue
		}
		address.WriteString("." + key.Text)
		if named = named%2 + 1; strings.HasSuffix(address.String(), ".module."+key.Text) {
			named = 0
		}
	}
	return address.String()
}

func (e *evaluator) callValue(k *call, at syntax.Pos) result {
	var r result
	var instances []*instance
	var values []cty.Value
	for _, inner := range k.instances {
		outputs := e.outputsOf(inner, at)
		r.include(outputs)
		instances, values = append(instances, inner.each), append(values, outputs.value)
	}
	r.value = collect(k.counted, instances, values)
	return r
}
