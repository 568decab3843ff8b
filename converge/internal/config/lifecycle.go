package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// lifecycle declares the block of that name.
type lifecycle struct {
	PreventDestroy bool     `hpt:"prevent_destroy" doc:"Refuse to remove or replace the thing, also once the step is gone."`
	IgnoreChanges  []string `hpt:"ignore_changes" doc:"Attributes that count only when the thing is created."`
	Replace        bool     `hpt:"replace" doc:"Allow a node to be replaced although that leaves its disk, or its imported settings, behind."`
}

// setLifecycle applies prune or lifecycle, whichever chosen is.
func (d *stepDecoder) setLifecycle(chosen choice, settings common) {
	n := d.node
	switch {
	case chosen.field.Name == "prune" && settings.Prune && n.kind.Prune == nil:
		d.block.fail(chosen.invalid(n.title(), "what this kind of step did cannot be removed", "Take prune out."))
	case chosen.field.Name == "prune" && settings.Prune && !d.block.failed && len(step.FootprintOf(n.step.Impl).Claims) == 0:
		d.block.fail(chosen.invalid(n.title(), "only a secret says what this step manages, and secrets are not stored", "Take prune out, or set match if this is a line."))
	case chosen.field.Name == "prune" && !settings.Prune:
		n.step.LeavesAccess = true
	case chosen.field.Name == "lifecycle" && n.kind.Resource:
		d.passLifecycle(settings.Lifecycle, chosen)
	case chosen.field.Name == "lifecycle" && settings.Lifecycle.Replace:
		d.block.fail(chosen.invalid(n.title(), "replace is only for nodes", "Take replace out."))
	case chosen.field.Name == "lifecycle" && len(settings.Lifecycle.IgnoreChanges) > 0 && n.kind.Indivisible:
		d.block.fail(chosen.invalid(n.title(), "the attributes of this kind of step count only together", "Take ignore_changes out."))
	case chosen.field.Name == "lifecycle" && len(settings.Lifecycle.IgnoreChanges) > 0:
		n.step.Lenient = d.without(settings.Lifecycle.IgnoreChanges, chosen)
	}
}

// passLifecycle hands ignore_changes and replace to a resource, which honours them itself.
func (d *stepDecoder) passLifecycle(declared lifecycle, chosen choice) {
	n := d.node
	identified, _ := n.step.Impl.(step.Identified)
	self, fields := identified.Identity(), n.kind.own.Fields
	self.MayReplace = declared.Replace
	if list, ok := findChoice(firstBlock(chosen).chosen, "ignore_changes"); ok {
		chosen.setting = list.setting
	}
	for _, name := range declared.IgnoreChanges {
		i := slices.IndexFunc(fields, func(field *schema.Field) bool { return field == n.kind.own.Field(name) || field.IgnoredAs == name })
		switch {
		case name == "":
		case i >= 0:
			self.Ignored = append(self.Ignored, fields[i].Name)
		default:
			var known []string
			for _, field := range fields {
				known = append(known, cmp.Or(field.IgnoredAs, field.Name))
			}
			d.block.fail(chosen.invalid(n.title(), fmt.Sprintf("%q is no attribute of %s", name, n.kind.Name), suggest.Among(name, known)))
		}
	}
}

func firstBlock(chosen choice) nestedBlock {
	if len(chosen.blocks) == 0 {
		return nestedBlock{}
	}
	return chosen.blocks[0]
}

// without returns the step as if it left some attributes out, which leaves
// them alone on a thing that exists.
func (d *stepDecoder) without(names []string, chosen choice) step.Step {
	n := d.node
	lenient := n.kind.New()
	reflect.ValueOf(lenient).Elem().Set(reflect.ValueOf(n.step.Impl).Elem())
	if footprint := lenient.Footprint(); len(footprint.Claims)+len(footprint.Edits) == 0 {
		d.block.fail(chosen.invalid(n.title(), "this kind of step creates nothing whose changes could be ignored", "Take ignore_changes out."))
		return nil
	}
	for _, name := range names {
		field := n.kind.own.Field(name)
		switch {
		case name == "":
		case field == nil:
			d.block.fail(chosen.invalid(n.title(), fmt.Sprintf("ignore_changes names %q, which is no attribute of %s", name, n.kind.Name), suggest.Among(name, n.kind.own.Names())))
		case field.Defined && n.kind.Definition.IsID(name), field.Required && !field.Defined:
			d.block.fail(chosen.invalid(n.title(), fmt.Sprintf("ignore_changes names %s, which the step cannot do without", name), "Take it out of the list."))
		default:
			for _, ignored := range append(slices.Clip(field.Alternatives), field) {
				clearField(n, ignored, lenient)
			}
		}
	}
	return lenient
}

func clearField(n *node, field *schema.Field, target step.Step) {
	field.Clear(target)
	if fallback, ok := n.kind.defaults[field]; ok && !field.Defined {
		field.Set(target, fallback)
	}
}
