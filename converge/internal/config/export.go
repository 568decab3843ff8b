package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const exportPrefix = "export."

type exportBlock struct {
	Value cty.Value `hpt:"value,required,nullable" doc:"What other hosts get from exports(): text, a number, a bool, or lists and maps of those."`
	When  bool      `hpt:"when,public" default:"true" doc:"False exports nothing, and withdraws what the host has exported."`
}

// DescribeExport returns the attributes of an export block.
func DescribeExport() []AttributeDoc { return describe(schema.Of(&exportBlock{})) }

// declareExport refuses one in a module. Which instances a module has may depend on
// exports(), which needs all of the host's own.
func (l *loader) declareExport(m *module, b *body) {
	if err := exports.CheckName(b.Labels[0]); err != nil {
		l.diags.Report(b.Error(err.Error(), ""))
	} else if m.call != nil {
		l.diags.Report(b.Error("a module cannot have an export", "Make the value an output, and export that where the module is called."))
	} else {
		l.define(m, b.title(), b)
	}
}

// export returns the value as other hosts will get it, or null if the block is switched off.
func (e *evaluator) export(m *module, b *body) result {
	in, block := e.frame(b, m, nil), exportBlock{When: true}
	r, decided := e.exprs.fill(b, in, &block, "value")
	written, ok := b.setting("value")
	switch {
	case r.failed() || !ok:
		return failure(r.diags)
	case decided && !block.When:
		m.markOptional(b.Attributes)
		r.value = cty.NullVal(cty.DynamicPseudoType)
		return r
	}
	got := e.exprs.read(written, in, b.title)
	if r.include(got); r.failed() {
		return failure(r.diags)
	}
	refuse := func(cause, advice string) result { return failure(written.invalid(b.title(), cause, advice)) }
	switch {
	case secret.In(got.value):
		return refuse("a secret cannot be exported, because every host can read it", "Export what is public, such as the public half of a key, and share secrets through Hiera.")
	case got.private:
		return refuse("it holds text from a file that not everyone can read", "Every host can read an export. If the text is public, let everyone read the file.")
	case !decided || !got.value.IsWhollyKnown():
		r.value = cty.DynamicVal
		return r
	}
	value, err := asExported(got.value)
	if refusal, ok := errors.AsType[*doubt.Error](err); ok {
		return failure(eval.Refuse(refusal, written.Pos))
	} else if err != nil {
		return refuse(err.Error(), "")
	}
	r.value = value
	return r
}

// asExported takes a value through JSON, so that a host sees its own as the others do.
func asExported(value cty.Value) (cty.Value, error) {
	text, err := doubt.Encode(value, func(plain cty.Value) (cty.Value, error) {
		return schema.StringOf(string(jsonvalue.Encode(plain))), cty.Walk(plain, checkExportedText)
	})
	if err != nil {
		return cty.NilVal, err
	}
	return exports.Decode(schema.Text(doubt.Strip(text)))
}

func checkExportedText(_ cty.Path, value cty.Value) (deeper bool, err error) {
	if value.Type() != cty.String || value.IsNull() {
		return true, nil
	}
	switch text := rawtext.Unescape(value.AsString()); {
	case !utf8.ValidString(text):
		return false, errors.New("it holds bytes that are not UTF-8; pass them through base64encode()")
	case secret.IsPrivateKey([]byte(text)):
		return false, errors.New("it holds a private key, and a secret cannot be exported")
	case secret.MaskURLs(text) != text:
		return false, errors.New("it holds a URL with a password or a token, and a secret cannot be exported")
	}
	return false, nil
}

// exports returns those that are switched on, in written order.
func (e *evaluator) exports() (exported []desired.Output) {
	for _, name := range e.catalog.root.names(exportPrefix) {
		r := e.ownExport(name)
		if e.diags.Report(r.diags); !r.failed() && !r.value.IsNull() {
			exported = append(exported, desired.Output{Name: name, Value: r.value})
		}
	}
	return exported
}

// ownExport implements namespace.
func (e *evaluator) ownExport(name string) result {
	d := e.catalog.root.definitions[exportPrefix+name]
	if d == nil {
		return result{value: cty.NullVal(cty.DynamicPseudoType)}
	}
	return e.compute(d, d.body.Pos)
}

// Exports implements funcs.Host. The host's own value is that of this compile, and not
// the one that it has last published.
func (x *interpreter) Exports(name string) (cty.Value, error) {
	if err := exports.CheckName(name); err != nil {
		return cty.NilVal, hard(err)
	}
	if x.frame.names == nil {
		return cty.NilVal, hard(errors.New("exports() cannot be used here, since this is read before the host's own exports are known"))
	}
	own := x.frame.names.ownExport(name)
	if own.failed() {
		return cty.NilVal, own.diags
	}
	x.frame.used.add(own.uses)
	if known, ok := x.exported[name]; ok {
		return known, nil
	}
	value, err := x.readExports(name, own.value)
	if err != nil {
		return cty.NilVal, hard(err)
	}
	if x.exported == nil {
		x.exported = map[string]cty.Value{}
	}
	x.exported[name] = value
	return value, nil
}

// hard is for an error in whose place not even try may put an empty map.
func hard(err error) hcl.Diagnostics { return diag.About("exports", syntax.Pos{}.FromError(err)) }

func (x *interpreter) readExports(name string, own cty.Value) (_ cty.Value, err error) {
	asker := ExportingHost(x.options.Scope)
	var others exports.Values
	if x.options.Exports != nil {
		if others, err = x.options.Exports(x.files.ctx, asker, name); err != nil {
			return cty.NilVal, err
		}
	}
	x.inputs.addExport(name, others.Digest(asker))
	if others == nil && x.options.Offline {
		return cty.DynamicVal, nil
	} else if others == nil {
		return cty.NilVal, fmt.Errorf("this command cannot read the export %q", name)
	}
	values := make(map[string]cty.Value, len(others)+1)
	for host, text := range others {
		if text == "" {
			values[host] = cty.DynamicVal
		} else if values[host], err = exports.Decode(text); err != nil {
			return cty.NilVal, fmt.Errorf("cannot read the export %q of %s: %w", name, host, err)
		}
	}
	if values[asker] = own; own.IsNull() {
		delete(values, asker)
	}
	return cty.ObjectVal(values), nil
}

// ExportingHost returns the name under which a host exports.
func ExportingHost(scope hieradata.Scope) string { return cmp.Or(scope.Hostname(), "localhost") }

// ExportedJSON returns each of a state's exports as it is published. One that is not known is empty.
func ExportedJSON(state *desired.State) map[string]string {
	texts := make(map[string]string, len(state.Exports))
	for _, export := range state.Exports {
		if texts[export.Name] = ""; export.Value.IsKnown() {
			texts[export.Name] = string(jsonvalue.Encode(export.Value))
		}
	}
	return texts
}

// setExports reads the attribute of a test that says what other hosts export.
func (t *Test) setExports(attribute *syntax.Attribute, value cty.Value) hcl.Diagnostics {
	isTable := func(v cty.Value) bool { return !v.IsNull() && (v.Type().IsObjectType() || v.Type().IsMapType()) }
	wrong := attribute.Error("exports must map each name to a map of hosts and their values", `Write exports = { backend = { web1 = "10.0.0.1" } }.`)
	if value, _ = value.Unmark(); !isTable(value) {
		return wrong
	}
	t.Exports = map[string]exports.Values{}
	for name, hosts := range value.AsValueMap() {
		if hosts, _ = hosts.Unmark(); !isTable(hosts) {
			return wrong
		}
		t.Exports[name] = exports.Values{}
		for host, given := range hosts.AsValueMap() {
			exported, err := asExported(given)
			if err = cmp.Or(exports.CheckName(name), exports.CheckHost(host), err); err != nil {
				return attribute.Error(fmt.Sprintf("invalid export %q of %q: %v", name, host, err), "")
			}
			t.Exports[name][host] = string(jsonvalue.Encode(exported))
		}
	}
	return nil
}

// exported is Options.Exports for a test, in which a name that is not given has no other hosts.
func (t *Test) exported(_ context.Context, _, name string) (exports.Values, error) {
	if values := t.Exports[name]; values != nil {
		return values, nil
	}
	return exports.Values{}, nil
}
