package config

import (
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// decodeSteps decodes the steps that are switched on, and returns them.
func decodeSteps(values *evaluator, written []*node, onFailure string) []*node {
	d := stepDecoder{values: values, options: values.options, diags: values.diags}
	values.kinds.common.SetDefaults(&d.defaults)
	d.defaults.OnFailure = onFailure
	enabled := make([]*node, 0, len(written))
	for _, n := range written {
		if d.decodeOnce(n); n.step != nil {
			enabled = append(enabled, n)
		}
	}
	return enabled
}

// A stepDecoder makes a desired.Step of one node at a time.
type stepDecoder struct {
	values  *evaluator
	options *Options
	diags   *diag.Collector
	// defaults is a step that sets no common attribute.
	defaults common

	node  *node
	block *blockDecoder
	// chosen holds the attributes that are set: the kind's own, then the common ones.
	chosen []choice
	own    int
	common common
	// unknown says that a value is not to be had offline.
	unknown bool
}

// decodeOnce decodes n if it is switched on, unless a reference to it has already.
func (d *stepDecoder) decodeOnce(n *node) {
	if n.decoding != pending {
		return
	}
	n.decoding = running
	if d.values.limits.check(n.parts[0].Pos) && d.isOn(n) {
		d.decode(n)
	}
	n.decoding = done
}

// decodeNamed decodes a step that the current one names.
func (d *stepDecoder) decodeNamed(n *node) {
	(&stepDecoder{values: d.values, options: d.options, diags: d.diags, defaults: d.defaults}).decodeOnce(n)
}

// isOn is false also for a step that cannot be decoded at all.
func (d *stepDecoder) isOn(n *node) bool {
	when := d.values.choose(n, d.values.kinds.common.Field("when"))
	n.off = when.isSet() && isOff(when.result)
	if n.address == "" && n.nameErrors != nil {
		d.diags.Suppress(n.module.prefix+n.kind.Name, n.off || !n.nameErrors.HasErrors())
	} else if n.nameErrors != nil {
		d.diags.Suppress(string(n.address), n.off || !n.nameErrors.HasErrors())
	}
	switch {
	case n.off:
	case n.nameErrors != nil:
		d.diags.Report(n.nameErrors)
	default:
		d.diags.Report(when.diags)
		return !when.failed()
	}
	return false
}

func (d *stepDecoder) decode(n *node) {
	d.block = d.values.newBlockDecoder(n.module, n.title)
	d.block.self, d.block.placeholders, d.block.decodeStep = n, n.kind.Resource, d.decodeNamed
	d.node, d.chosen, d.unknown = n, d.chosen[:0], false
	n.step = &desired.Step{Address: n.address, FullAddress: n.fullAddress, Kind: n.kind.Kind, Origin: n.origin().String(), Impl: n.kind.New()}
	if identified, ok := n.step.Impl.(step.Identified); ok {
		d.block.identify(identified, string(n.address))
	}
	d.common = d.defaults
	d.common.Prune = n.kind.Resource || n.kind.PrunesByDefault
	d.chooseAll()
	d.dropUnused()
	d.checkAlternatives()
	d.checkRequired()
	d.checkSameID()
	d.setOwn()
	d.setCommon(&d.common)
	d.markSensitive()
	n.after, n.unknownBlocks = append(n.after, d.block.named...), d.block.unknownBlocks
	d.validate()
	d.showAttributes()
}

// validate lets a resource validate itself in spite of unknown values, for which it
// has placeholders.
func (d *stepDecoder) validate() {
	n := d.node
	if validator, ok := n.step.Impl.(step.Validator); ok && !d.block.failed && !d.block.unknownBlocks && (!d.unknown || d.block.placeholders) {
		d.block.fail(n.asBlock(d.chosen[:d.own]).placeErrors(validator.Validate()))
	}
	n.valid = !d.block.failed && (d.block.placeholders || !slices.ContainsFunc(d.chosen, func(c choice) bool { return c.field.Public && !c.value.IsWhollyKnown() }))
	if n.kind.Resource {
		n.chosen = slices.Clone(d.chosen[:d.own])
	}
}

func (d *stepDecoder) chooseAll() {
	n := d.node
	for _, p := range n.merged {
		d.block.failed = d.block.failed || p.hasErrors
		n.after = append(n.after, p.after...)
		d.checkLabel(p)
	}
	for _, field := range n.kind.own.Fields {
		d.chooseOne(field)
	}
	d.own = len(d.chosen)
	for _, field := range d.values.kinds.common.Fields {
		if field.Name != "name" && field.Name != "count" && field.Name != "for_each" {
			d.chooseOne(field)
		}
	}
}

func (d *stepDecoder) chooseOne(field *schema.Field) {
	chosen := d.values.choose(d.node, field)
	if !chosen.isSet() {
		return
	}
	d.block.fail(chosen.diags)
	d.warnOfBareName(chosen)
	d.chosen = append(d.chosen, chosen)
	d.unknown = d.unknown || !d.options.withoutFingerprints(chosen.value).IsWhollyKnown()
	// To notify or watch a step is not to wait for it.
	if field.Name != "notify" && field.Name != "watch" {
		d.node.after = append(d.node.after, chosen.steps...)
	}
}

// checkLabel refuses a name that would have no effect.
func (d *stepDecoder) checkLabel(p *part) {
	i := p.index("name")
	if i < 0 || p.label() == "" || d.node.kind.own.Field("name") != nil {
		return
	}
	if r := d.values.value(p, i); r.failed() {
		d.block.fail(r.diags)
	} else if !r.value.IsNull() && schema.Text(r.value) != p.label() {
		d.block.fail(p.settings[i].invalid(d.node.title(), "the step already has a name", "Remove the attribute."))
	}
}

// find returns the choice for one of the kind's own attributes.
func (d *stepDecoder) find(name string) (choice, bool) { return findChoice(d.chosen[:d.own], name) }

// dropUnused forgets the vars or sha256 of a template or src that an override dropped.
func (d *stepDecoder) dropUnused() {
	for name, serves := range map[string][]schema.Type{"vars": {schema.Template}, "sha256": {schema.Template, schema.Ref, schema.TextOrRef}} {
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

func (d *stepDecoder) checkAlternatives() {
	for i, second := range d.chosen {
		for _, first := range d.chosen[:i] {
			if slices.Contains(first.field.Alternatives, second.field) && !first.failed() && !second.failed() &&
				first.value.IsKnown() && second.value.IsKnown() {
				summary := fmt.Sprintf("%s sets both %s and %s", d.node.title(), first.field.Name, second.field.Name)
				d.block.fail(diag.About("alternatives", second.Error(summary, "Keep one of them.")))
			}
		}
	}
}

func (d *stepDecoder) checkRequired() {
	n := d.node
	if d.diags.SuppressesAll() || slices.ContainsFunc(n.merged, func(p *part) bool { return p.hasErrors }) {
		d.block.failed = true // the attribute may be in what could not be read
		return
	}
	for _, field := range n.kind.own.Fields {
		if !field.Required || field.Defined && !n.kind.Definition.IsID(field.Name) && mayBeAbsent(d.chosen[:d.own]) {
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
		d.block.fail(diag.About(names, n.origin().Error(fmt.Sprintf("%s needs %s", n.title(), names),
			"Set it. If this block is meant to override a step, give it that step's name.")))
	}
}

func (d *stepDecoder) setOwn() {
	n := d.node
	d.block.siblings = d.chosen[:d.own]
	for _, field := range n.kind.own.Fields {
		if _, ok := d.find(field.Name); !ok && !n.defaultOf(field).IsNull() {
			field.Set(n.step.Impl, n.defaultOf(field))
		}
	}
	for i, chosen := range d.block.siblings {
		if chosen.failed() {
			continue
		}
		n.step.HoldsSecret = n.step.HoldsSecret || secret.In(chosen.value)
		// This is only the default: setCommon lets the config say otherwise.
		d.common.Sensitive = d.common.Sensitive || chosen.private && !chosen.field.Public
		if chosen.field.Type == schema.Template {
			chosen.field.Put(n.step.Impl, d.template(chosen))
		} else {
			d.chosen[i].value = d.block.set(chosen, n.step.Impl)
		}
	}
}

func (d *stepDecoder) setCommon(settings *common) {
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
		d.checkDisruptive(chosen, *settings)
		if chosen.field.Name == "sensitive" && chosen.value.IsKnown() {
			n.step.Public = !chosen.failed() && !settings.Sensitive
		}
		if chosen.field.Name == "retries" && settings.Retries < 0 {
			d.block.fail(chosen.invalid(n.title(), "it is negative", "Use 0 to try only once."))
		}
		if chosen.field.Name == "timeout" && settings.Timeout == 0 {
			d.block.fail(chosen.invalid(n.title(), "it is zero", `Give the step some time, such as "2h".`))
		}
	}
	s := n.step
	s.ContinueOnFailure, s.Sensitive = settings.OnFailure == "continue", settings.Sensitive
	s.Prune, s.PreventDestroy = settings.Prune, settings.Lifecycle.PreventDestroy
	s.Disruptive = settings.Disruptive || n.kind.EndsRun
	s.Retries, s.RetryDelay, s.Timeout = settings.Retries, settings.RetryDelay, settings.Timeout
}
