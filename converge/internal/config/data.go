package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/conform"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

type providerBlock struct {
	Config string     `hpt:"config,public"`
	Scope  *cty.Value `hpt:"scope,public"`
	Merge  *cty.Value `hpt:"merge,public"`
}

type dataBlock struct {
	Key     string     `hpt:"key,required,public"`
	Merge   *cty.Value `hpt:"merge,public"`
	Scope   *cty.Value `hpt:"scope,public"`
	Default *cty.Value `hpt:"default,nullable"`
	Count   int        `hpt:"count,public"`
	ForEach cty.Value  `hpt:"for_each"`
}

func dataTypes() []string {
	return []string{"hiera5", "hiera5_bool", "hiera5_array", "hiera5_hash", "hiera5_json"}
}

// data computes a data source, or all its instances.
func (e *evaluator) data(m *module, b *body) result {
	if b.hasErrors {
		return failure(diag.Secondary(b.Error("cannot use "+b.title(), "")))
	}
	r := e.repeat(b, m)
	if r.diags != nil {
		return failure(r.diags)
	}
	read := e.hiera5
	if e.kinds.dataKind(b) != nil {
		read = e.readData
	}
	var values []cty.Value
	for _, each := range r.instances {
		one := read(m, b, each)
		if r.include(one); one.failed() || !e.limits.addDeclarations(1, b.Pos) {
			return failure(r.diags)
		}
		values = append(values, one.value)
	}
	if r.repeated {
		r.value = collect(r.counted, r.instances, values)
	} else {
		r.value = values[0]
	}
	return r.result
}

// A query is where and how a data source looks.
type query struct {
	config content.Ref
	scope  map[string]cty.Value
	merge  cty.Value
}

func (e *evaluator) hiera5(m *module, b *body, each *instance) result {
	q, r := e.providerQuery(m)
	var block dataBlock
	own, _ := e.exprs.fill(b, e.frame(b, m, each), &block, "count", "for_each")
	if r.include(own); r.failed() {
		return failure(r.diags)
	}
	if diags := q.override(b, block.Scope, block.Merge); diags != nil {
		return failure(diags)
	}
	if b.Labels[0] == "hiera5_json" && block.Default != nil {
		block.Default = new(fromJSONText(*block.Default))
	}
	key, _ := b.setting("key")
	value, diags := e.hiera.get(q.config, q.scope, e.options.Offline).lookup(block.Key, block.Default, q.merge)
	if diags != nil {
		return failure(diag.Place(diags, key.Range()))
	}
	value, err := asDataType(b.Labels[0], value)
	if err != nil {
		return failure(diag.About("type", key.Error(fmt.Sprintf("cannot read the Hiera key %q as %s: %s", block.Key, b.Labels[0], err), "hiera5_json and hiera() take any value.")))
	}
	r.add(uses{keys: []string{block.Key}})
	r.value = cty.ObjectVal(map[string]cty.Value{"id": cty.StringVal(block.Key), "key": cty.StringVal(block.Key), "value": value})
	return r
}

// providerQuery reads the provider of m, or of the nearest module that calls it.
func (e *evaluator) providerQuery(m *module) (query, result) {
	q := query{scope: map[string]cty.Value{}, merge: cty.NullVal(cty.String)}
	for m.provider == nil && m.call != nil {
		m = m.call.module
	}
	b := m.provider
	if b == nil {
		return q, result{}
	}
	var block providerBlock
	r, _ := e.exprs.fill(b, e.frame(b, m, nil), &block)
	if r.failed() {
		return q, r
	}
	if s, _ := b.setting("config"); block.Config != "" {
		var err error
		if q.config, err = e.hieraConfig(b.source.ref, block.Config); err != nil {
			return q, failure(s.invalid(b.title(), err.Error(), ""))
		}
		if diags := e.files.mustExist(q.config, s.Pos); diags != nil {
			return q, failure(diags)
		}
	}
	r.diags = q.override(b, block.Scope, block.Merge)
	return q, r
}

func (e *evaluator) hieraConfig(from content.Ref, text string) (content.Ref, error) {
	if rest, atHome := strings.CutPrefix(text, "~/"); atHome {
		home, _ := e.options.LookupEnv("HOME")
		if !path.IsAbs(home) {
			return content.Ref{}, errors.New("~ needs HOME to be set; write the whole path")
		}
		text = path.Join(home, rest)
	}
	ref, err := e.options.Content.Resolve(from, text)
	if err == nil && ref.Remote() {
		err = errors.New("it must be in the repository or on the host")
	}
	return ref, err
}

// override lets the scope and merge of b replace what q has.
func (q *query) override(b *body, scope, merge *cty.Value) hcl.Diagnostics {
	if merge != nil {
		s, _ := b.setting("merge")
		var diags hcl.Diagnostics
		if q.merge, diags = checkMisread(*merge, s.Pos); diags != nil {
			return diags
		}
		if _, err := hieradata.ParseMerge(q.merge); err != nil {
			return s.invalid(b.title(), err.Error(), "")
		}
	}
	if scope == nil {
		return nil
	}
	s, _ := b.setting("scope")
	settled, refusal := doubt.Settle(*scope, doubt.AsText)
	if scope = &settled; refusal != nil {
		return eval.Refuse(refusal, s.Pos)
	}
	if !scope.IsWhollyKnown() || !schema.IsMap(*scope) {
		return s.invalid(b.title(), "expected a map", `Write it as { environment = "live" }.`)
	}
	for name, value := range scope.AsValueMap() {
		var err error
		if q.scope[name], err = hieradata.ParseScopeValue(value); err != nil {
			return s.invalid(b.title(), fmt.Sprintf("%s: %s", name, err), "")
		}
	}
	return nil
}

// fromJSONText lets the default of hiera5_json be JSON text, as its value is.
func fromJSONText(value cty.Value) cty.Value {
	if value.Type() == cty.String {
		if decoded, err := funcs.Guard("jsondecode", stdlib.JSONDecodeFunc).Call([]cty.Value{value}); err == nil {
			return decoded
		}
	}
	return value
}

// asDataType gives value the type that a data source promises.
func asDataType(dataType string, value cty.Value) (cty.Value, error) {
	plain, marks := value.Unmark()
	want := cty.String
	switch dataType {
	case "hiera5_json":
		return asJSON(value)
	case "hiera5_bool":
		want = cty.Bool
	case "hiera5_array":
		want = cty.List(cty.String)
	case "hiera5_hash":
		want = cty.Map(cty.String)
		if plain.IsKnown() && !plain.IsNull() && schema.IsMap(plain) {
			flat := plain.AsValueMap()
			maps.DeleteFunc(flat, func(_ string, entry cty.Value) bool { return schema.IsMap(entry) || schema.IsList(entry) })
			plain = cty.ObjectVal(flat)
		}
	}
	converted, err := conform.To(plain, want)
	if err != nil {
		return cty.NilVal, fmt.Errorf("it is %s, and a %s is required", schema.Describe(plain), want.FriendlyName())
	}
	return doubt.Carry(value, converted.WithMarks(marks)), nil
}

// asJSON refuses no doubtful value, since the text may only be decoded again.
func asJSON(value cty.Value) (cty.Value, error) {
	text, err := doubt.Encode(value, stdlib.JSONEncode)
	if err != nil {
		text, err = stdlib.JSONEncode(doubt.Strip(value))
	}
	return doubt.MarkJSON(text, value), err
}
