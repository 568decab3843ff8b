package config

import (
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// decodeAll returns the steps that are switched on.
func (c *compiler) decodeAll(written []*node) []*node {
	c.defaults = c.kinds.commonDefaults
	c.defaults.OnFailure = c.defaultOnFailure()
	enabled := make([]*node, 0, len(written))
	d := decoder{}
	for _, n := range written {
		if d.decodeOnce(c, n); n.step != nil {
			enabled = append(enabled, n)
		}
	}
	return enabled
}

// decodeOnce decodes n if it is switched on, unless a reference to it has already.
func (d *decoder) decodeOnce(c *compiler, n *node) {
	if n.decoding != fresh {
		return
	}
	n.decoding = busy
	if c.spend(&c.spent.links, 0, n.parts[0].Pos) && c.isOn(n) {
		d.filler = filler{compiler: c, module: n.module, self: n, title: n.title, standIns: n.kind.Resource}
		d.decode(n, c.defaults)
	}
	n.decoding = done
}

// isOn is false also for a step that cannot be decoded at all.
func (c *compiler) isOn(n *node) bool {
	when := c.choose(n, c.kinds.common.Field("when"))
	n.off = when.isSet() && isOff(when.result)
	if n.address == "" && n.faults != nil {
		c.excused.add(n.module.prefix+n.kind.Name, n.off || !n.faults.HasErrors())
	} else if n.faults != nil {
		c.excused.add(string(n.address), n.off || !n.faults.HasErrors())
	}
	switch {
	case n.off:
	case n.faults != nil:
		c.report(n.faults)
	default:
		c.report(when.diags)
		return !when.failed()
	}
	return false
}

// A decoder makes a Step of one node at a time.
type decoder struct {
	filler
	node *node
	// chosen holds the attributes that are set: the kind's own, then the common ones.
	chosen []choice
	own    int
	common common
	// unknown says that a value is not to be had offline.
	unknown bool
}

func (d *decoder) decode(n *node, settings common) {
	d.node, d.chosen, d.unknown = n, d.chosen[:0], false
	n.step = &desired.Step{Address: n.address, Kind: n.kind.Kind, Origin: n.origin().String(), Impl: n.kind.New()}
	if identified, ok := n.step.Impl.(step.Identified); ok {
		d.identify(identified, string(n.address))
	}
	d.common = settings
	d.common.Prune = n.kind.Resource
	d.chooseAll()
	d.dropOrphans()
	d.checkAlternatives()
	d.checkRequired()
	d.setOwn()
	d.setCommon(&d.common)
	n.after, n.opaque = append(n.after, d.named...), d.opaque
	d.validate()
	d.showAttributes()
}

// validate lets a resource judge itself in spite of unknown values, for which it
// has stand-ins.
func (d *decoder) validate() {
	n := d.node
	if validator, ok := n.step.Impl.(step.Validator); ok && !d.failed && !d.opaque && (!d.unknown || d.standIns) {
		d.fail(n.asBlock(d.chosen[:d.own]).blame(validator.Validate()))
	}
	n.sound = !d.failed && (d.standIns || !slices.ContainsFunc(d.chosen, func(c choice) bool { return c.field.Public && !c.value.IsWhollyKnown() }))
	if n.kind.Resource {
		n.chosen = slices.Clone(d.chosen[:d.own])
	}
}

func (d *decoder) chooseAll() {
	n := d.node
	for _, p := range n.merged {
		d.failed = d.failed || p.flawed
		n.after = append(n.after, p.after...)
		d.checkLabel(p)
	}
	for _, field := range n.kind.own.Fields {
		d.chooseOne(field)
	}
	d.own = len(d.chosen)
	for _, field := range d.kinds.common.Fields {
		if field.Name != "name" && field.Name != "count" && field.Name != "for_each" {
			d.chooseOne(field)
		}
	}
}

func (d *decoder) chooseOne(field *schema.Field) {
	chosen := d.choose(d.node, field)
	if !chosen.isSet() {
		return
	}
	d.fail(chosen.diags)
	d.chosen = append(d.chosen, chosen)
	d.unknown = d.unknown || !d.judged(chosen.value).IsWhollyKnown()
	// To notify or watch a step is not to wait for it.
	if field.Name != "notify" && field.Name != "watch" {
		d.node.after = append(d.node.after, chosen.steps...)
	}
}

// checkLabel refuses a name that would have no effect.
func (d *decoder) checkLabel(p *part) {
	i := p.index("name")
	if i < 0 || p.label() == "" || d.node.kind.own.Field("name") != nil {
		return
	}
	if r := d.value(p, i); r.failed() {
		d.fail(r.diags)
	} else if !r.value.IsNull() && schema.Text(r.value) != p.label() {
		d.fail(p.settings[i].invalid(d.node.title(), "the step already has a name", "Remove the attribute."))
	}
}

// find returns the choice for one of the kind's own attributes.
func (d *decoder) find(name string) (choice, bool) { return findChoice(d.chosen[:d.own], name) }

// dropOrphans forgets the vars or sha256 of a template or src that an override dropped.
func (d *decoder) dropOrphans() {
	for name, serves := range map[string][]schema.Type{"vars": {schema.Template}, "sha256": {schema.Template, schema.Ref}} {
		i := slices.IndexFunc(d.chosen, func(c choice) bool { return c.field.Name == name })
		if i < 0 || d.chosen[i].part == d.node.merged[len(d.node.merged)-1] {
			continue
		}
		had := slices.ContainsFunc(d.chosen[i].part.settings, func(s setting) bool { return slices.Contains(serves, s.field.Type) })
		has := slices.ContainsFunc(d.chosen, func(c choice) bool { return slices.Contains(serves, c.field.Type) })
		if had && !has {
			d.chosen, d.own = slices.Delete(d.chosen, i, i+1), d.own-1
		}
	}
}

func (d *decoder) checkAlternatives() {
	for i, second := range d.chosen {
		for _, first := range d.chosen[:i] {
			if slices.Contains(first.field.Alternatives, second.field) && !first.failed() && !second.failed() &&
				first.value.IsKnown() && second.value.IsKnown() {
				summary := fmt.Sprintf("%s sets both %s and %s", d.node.title(), first.field.Name, second.field.Name)
				d.fail(about("alternatives", second.Error(summary, "Keep one of them.")))
			}
		}
	}
}

func (d *decoder) checkRequired() {
	n := d.node
	if d.excused.everything || slices.ContainsFunc(n.merged, func(p *part) bool { return p.flawed }) {
		d.failed = true // the attribute may be in what could not be read
		return
	}
	for _, field := range n.kind.own.Fields {
		if !field.Required {
			continue
		}
		wanted := field.Alternatives
		if wanted == nil {
			wanted = []*schema.Field{field}
		}
		if slices.ContainsFunc(d.chosen, func(c choice) bool { return slices.Contains(wanted, c.field) }) || !n.defaultOf(field).IsNull() {
			continue
		}
		names := orList(schema.Names(wanted))
		d.fail(about(names, n.origin().Error(fmt.Sprintf("%s needs %s", n.title(), names),
			"Set it. If this block is meant to override a step, give it that step's name.")))
	}
}

func (d *decoder) setOwn() {
	n := d.node
	d.siblings = d.chosen[:d.own]
	for _, field := range n.kind.own.Fields {
		if _, ok := d.find(field.Name); !ok && !n.defaultOf(field).IsNull() {
			field.Set(n.step.Impl, n.defaultOf(field))
		}
	}
	for i, chosen := range d.siblings {
		if chosen.failed() {
			continue
		}
		n.step.HoldsSecret = n.step.HoldsSecret || secret.In(chosen.value)
		if chosen.field.Type == schema.Template {
			chosen.field.Put(n.step.Impl, d.template(chosen))
		} else {
			d.chosen[i].value = d.set(chosen, n.step.Impl)
		}
	}
}

func (d *decoder) setCommon(settings *common) {
	n := d.node
	for _, chosen := range d.chosen[d.own:] {
		switch {
		case chosen.failed() || !chosen.value.IsKnown():
		case namesSteps(chosen.field):
			n.links = append(n.links, chosen)
		default:
			chosen.field.Set(settings, chosen.value)
		}
		d.setLifecycle(chosen, *settings)
		if chosen.field.Name == "retries" && settings.Retries < 0 {
			d.fail(chosen.invalid(n.title(), "it is negative", "Use 0 to try only once."))
		}
		if chosen.field.Name == "timeout" && settings.Timeout == 0 {
			d.fail(chosen.invalid(n.title(), "it is zero", `Give the step some time, such as "2h".`))
		}
	}
	s := n.step
	s.ContinueOnFailure, s.Sensitive = settings.OnFailure == "continue", settings.Sensitive
	s.Prune, s.PreventDestroy = settings.Prune, settings.Lifecycle.PreventDestroy
	s.Retries, s.RetryDelay, s.Timeout = settings.Retries, settings.RetryDelay, settings.Timeout
}
