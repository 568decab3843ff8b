// Package preview says how two compiled revisions differ for a host, and groups
// the hosts that differ alike. It reads only the two trees, never a host.
package preview

import (
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
)

// The actions of a Change.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// A Change is how one step differs. It holds no secret.
type Change struct {
	// Address is that of a step or another block, or a Hiera key of the agent's own.
	Address string `json:"address"`
	Action  string `json:"action"`
	// Pruned says of a removed step that its thing goes too.
	Pruned bool                 `json:"pruned,omitempty"`
	Fields []engine.FieldChange `json:"changes,omitempty"`
}

// An Unchecked attribute may differ without the preview showing it.
type Unchecked struct {
	Address   string `json:"address"`
	Attribute string `json:"attribute"`
	Reason    string `json:"reason"`
}

// A Side is one revision, compiled for one host.
type Side struct {
	Steps []*desired.Step
	// Values are what is compared besides the steps, by address.
	Values []desired.Output
	Files  *Files
}

// A Diff is all that differs for one host.
type Diff struct {
	Changes   []Change
	Unchecked []Unchecked

	show func(cty.Value) string
}

// Compare lists the changes in head's order, and then what head lacks. Show
// writes a value as JSON, without its secrets.
func Compare(base, head Side, show func(cty.Value) string) Diff {
	d := Diff{show: show}
	before := make(map[desired.Address]int, len(base.Steps))
	for i, s := range base.Steps {
		before[s.Address] = i
	}
	moved := movedSteps(before, head.Steps)
	for _, s := range head.Steps {
		change, was := Change{Address: string(s.Address), Action: Added}, version{}
		if at, ok := before[s.Address]; ok {
			change.Action, was = Changed, version{base.Steps[at], base.Files}
			delete(before, s.Address)
		}
		change.Fields = d.compareStep(was, version{s, head.Files})
		if moved[s.Address] {
			change.Fields = append(change.Fields, engine.FieldChange{Field: "order", From: place(base.Steps, was.Step), To: place(head.Steps, s)})
		}
		if change.Action == Added || change.Fields != nil {
			d.Changes = append(d.Changes, change)
		}
	}
	for _, s := range base.Steps {
		if _, gone := before[s.Address]; gone {
			d.Changes = append(d.Changes, Change{Address: string(s.Address), Action: Removed, Pruned: s.Prune})
		}
	}
	d.compareValues(base.Values, head.Values)
	return d
}

// A version is a step in one revision. Step is nil where the revision lacks it.
type version struct {
	*desired.Step
	files *Files
}

func (v version) value(name string) cty.Value {
	if v.Step != nil {
		for _, attribute := range v.Attributes {
			if attribute.Name == name {
				return attribute.Value
			}
		}
	}
	return cty.NilVal
}

// private reports whether only its owner may read what the step writes.
func (v version) private() bool {
	perms := v.value("perms")
	if perms == cty.NilVal || v.Public {
		return v.Step != nil && v.Sensitive
	}
	if v.Sensitive || perms.IsMarked() || !perms.IsKnown() || perms.Type() != cty.String {
		return true
	}
	bits, err := strconv.ParseUint(perms.AsString(), 8, 32)
	return err != nil || bits&0o044 == 0
}

func (d *Diff) compareStep(was, is version) (fields []engine.FieldChange) {
	private := was.private() || is.private()
	compare := func(name string, from, to cty.Value) {
		if field, differs := d.compareValue(string(is.Address), name, from, to, private && holdsContent(name)); differs {
			fields = append(fields, field)
		}
	}
	for _, attribute := range is.Attributes {
		compare(attribute.Name, was.value(attribute.Name), attribute.Value)
	}
	rendered := cty.NilVal
	if was.Step != nil {
		rendered = was.Rendered
		for _, attribute := range was.Attributes {
			if is.value(attribute.Name) == cty.NilVal {
				compare(attribute.Name, attribute.Value, cty.NilVal)
			}
		}
		if was.ContinueOnFailure != is.ContinueOnFailure && was.value("on_failure") == cty.NilVal && is.value("on_failure") == cty.NilVal {
			compare("on_failure", onFailure(was), onFailure(is))
		}
	}
	compare("rendered", rendered, is.Rendered)
	return append(fields, d.compareReads(was, is, private)...)
}

func holdsContent(field string) bool {
	return slices.Contains([]string{"content", "rendered", "vars"}, field)
}

func onFailure(v version) cty.Value {
	if v.ContinueOnFailure {
		return cty.StringVal("continue")
	}
	return cty.StringVal("stop")
}

func (d *Diff) compareValues(base, head []desired.Output) {
	find := func(in []desired.Output, name string) cty.Value {
		if i := slices.IndexFunc(in, func(o desired.Output) bool { return o.Name == name }); i >= 0 {
			return in[i].Value
		}
		return cty.NilVal
	}
	for _, is := range head {
		change, was := Change{Address: is.Name, Action: Changed}, find(base, is.Name)
		if was == cty.NilVal {
			change.Action = Added
		}
		if field, differs := d.compareValue(is.Name, "value", was, is.Value, false); differs {
			change.Fields = []engine.FieldChange{field}
			d.Changes = append(d.Changes, change)
		}
	}
	for _, was := range base {
		if find(head, was.Name) == cty.NilVal {
			d.Changes = append(d.Changes, Change{Address: was.Name, Action: Removed})
		}
	}
}

func (d *Diff) uncheck(address, attribute, reason string) {
	entry := Unchecked{address, attribute, reason}
	if !slices.Contains(d.Unchecked, entry) {
		d.Unchecked = append(d.Unchecked, entry)
	}
}
