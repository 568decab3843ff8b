package config

import (
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// An instance is one turn of count, whose key is a number, or of for_each.
type instance struct {
	key   eval.Key
	value cty.Value
	// private is that of the uses of for_each.
	private bool
	// entry is the Hiera value that it stands for. Without one, data is that of the uses of for_each.
	entry *datum
	data  []*datum
}

// index returns what the instance adds to an address. It may be nil.
func (i *instance) index() string {
	if i == nil {
		return ""
	}
	return i.key.Index()
}

func (i *instance) resolve(ref eval.Reference) result {
	switch {
	case i != nil && i.key.IsNumber && ref.Root == "count":
		return result{value: cty.ObjectVal(map[string]cty.Value{"index": i.value})}
	case i != nil && !i.key.IsNumber && ref.Root == "each":
		r := result{value: cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(i.key.Text), "value": i.value})}
		r.private = i.private && (len(ref.Keys) == 0 || ref.Keys[0].Text != "key") // keys are in addresses anyway
		if i.entry != nil || i.data != nil {
			r.data = i.dataAt(ref.Path())
		}
		return r
	}
	advice := "each.key and each.value exist only in a block that sets for_each, and count.index in one that sets count."
	if len(ref.Keys) == 0 {
		advice += fmt.Sprintf(" If it is meant for a shell, write $${%s}.", ref.Root)
	}
	return failure(diag.About("instance", ref.At.Error(ref.Root+" cannot be used here", advice)))
}

// A repetition is what count or for_each makes of a block.
type repetition struct {
	// instances holds one nil for a block that has neither.
	instances []*instance
	repeated  bool
	counted   bool
	// result has diagnostics if the instances are not known.
	result
}

func (e *evaluator) repeat(b *body, m *module) repetition {
	var r repetition
	for _, name := range []string{"count", "for_each"} {
		s, ok := b.setting(name)
		if !ok {
			continue
		}
		got := e.exprs.read(s, e.frame(b, m, nil), b.title)
		switch r.include(got); {
		case got.failed() || got.value.IsNull():
		case r.repeated:
			r.diags = s.invalid(b.title(), "count is set too", "Keep one of them.")
		case secret.On(got.value):
			r.diags = s.invalid(b.title(), "it cannot be a secret, because its keys go into addresses", "Keep the keys in the clear, and only the values secret.")
		case !got.value.IsKnown():
			r.diags = unchecked(s, b)
		case name == "count":
			r.repeated, r.counted = true, true
			r.instances, r.diags = countInstances(got.value, s, b)
		default:
			r.repeated = true
			r.instances, r.diags = eachInstances(got.value, s, b)
			for _, each := range r.instances {
				each.private = got.private
			}
			traceInstances(r.instances, got)
		}
	}
	if !r.repeated || r.diags != nil {
		r.instances = []*instance{nil}
	}
	return r
}

func unchecked(s setting, b *body) hcl.Diagnostics {
	return diag.About("unchecked", s.Warning(fmt.Sprintf("%s is left out and unchecked", b.title()),
		fmt.Sprintf("Its %s needs a secret, or content, that only a host reads.", s.field.Name)))
}

func countInstances(value cty.Value, s setting, b *body) ([]*instance, hcl.Diagnostics) {
	count, _ := value.AsBigFloat().Int64()
	if count < 0 {
		return nil, s.invalid(b.title(), "it is negative", "Use 0 for no instances.")
	}
	if count > syntax.MaxSteps {
		return nil, syntax.TooManySteps(s.Pos)
	}
	instances := make([]*instance, count)
	for i := range instances {
		instances[i] = &instance{key: eval.Key{Text: strconv.Itoa(i), IsNumber: true}, value: cty.NumberIntVal(int64(i))}
	}
	return instances, nil
}

func eachInstances(value cty.Value, s setting, b *body) ([]*instance, hcl.Diagnostics) {
	const advice = "Give a map or a list of strings; { for x in list : x.name => x } makes a map."
	if !schema.IsMap(value) && !schema.IsList(value) {
		return nil, s.invalid(b.title(), "expected a map or a list, found "+schema.Describe(value), advice)
	}
	var instances []*instance
	seen := map[string]bool{}
	for key, element := range value.Elements() {
		if schema.IsList(value) {
			var mismatch *schema.Mismatch
			text, refusal := doubt.Settle(element, doubt.AsText)
			switch key, mismatch = (&schema.Field{Type: schema.String}).Convert(text, schema.Written{}); {
			case refusal != nil:
				return nil, eval.Refuse(refusal, s.Pos)
			case secret.On(element):
				return nil, s.invalid(b.title(), "a key cannot be a secret, because it goes into an address", "Use a map, whose values may be secrets.")
			case mismatch != nil || element.IsNull():
				return nil, s.invalid(b.title(), "the list holds "+schema.Describe(element), advice)
			case !key.IsKnown():
				return nil, unchecked(s, b)
			case seen[key.AsString()]:
				return nil, s.invalid(b.title(), fmt.Sprintf("the list holds %q twice", key.AsString()), "Remove one, or use distinct().")
			}
			seen[key.AsString()] = true
		}
		instances = append(instances, &instance{key: eval.Key{Text: key.AsString()}, value: element})
	}
	return instances, nil
}

// collect returns the values of instances as references see them: a list for
// count, and a map for for_each.
func collect(counted bool, instances []*instance, values []cty.Value) cty.Value {
	if counted {
		return cty.TupleVal(values)
	}
	byKey := make(map[string]cty.Value, len(values))
	for i, value := range values {
		byKey[instances[i].key.Text] = value
	}
	return cty.ObjectVal(byKey)
}
