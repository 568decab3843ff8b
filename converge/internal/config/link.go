package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A linker finds the steps that addresses name.
type linker struct {
	values  *evaluator
	catalog *catalog
	diags   *diag.Collector
	limits  *limits
	enabled []*node
	globs   map[string][]*node
	// calls holds the addresses of module calls and of their instances.
	calls map[string]bool
	// inherited holds what all steps of a module wait for.
	inherited map[*module][]*node
}

// link turns depends_on, notify and watch into edges between enabled steps.
func link(values *evaluator, enabled []*node) {
	l := linker{values, values.catalog, values.diags, values.limits, enabled, map[string][]*node{}, map[string]bool{}, map[*module][]*node{}}
	for _, m := range l.catalog.modules {
		l.calls[strings.TrimSuffix(m.prefix, ".")] = m != l.catalog.root
		for _, k := range m.calls {
			l.calls[k.address()] = true
		}
	}
	for _, m := range l.catalog.modules[1:] {
		l.inherited[m] = slices.Concat(l.inherited[m.call.module], m.after, l.callDependencies(m))
	}
	for _, n := range enabled {
		if !l.limits.addLinks(len(l.inherited[n.module]), n.origin()) {
			return
		}
		n.after = append(slices.DeleteFunc(n.after, func(other *node) bool { return other == n }), l.inherited[n.module]...)
		for _, link := range n.links {
			l.connect(n, link)
		}
	}
	for _, n := range enabled {
		n.after = distinct(slices.DeleteFunc(n.after, func(other *node) bool { return other.step == nil || other.runsLast() && !n.runsLast() }))
		n.step.Notify = distinct(n.step.Notify)
		for _, other := range n.after {
			n.step.DependsOn = append(n.step.DependsOn, other.step)
		}
	}
}

func (l *linker) callDependencies(m *module) []*node {
	k := m.call
	s, ok := k.setting("depends_on")
	if !ok {
		return nil
	}
	r := l.values.exprs.read(s, l.values.frame(k.body, k.module, m.each), k.title)
	if l.diags.Report(r.diags); r.failed() || r.value.IsNull() {
		return nil
	}
	after := r.steps
	for _, text := range schema.Texts(r.value) {
		after = append(after, l.find(text, k.module, s, k.title())...)
	}
	return slices.DeleteFunc(after, func(n *node) bool { return strings.HasPrefix(string(n.address), m.prefix) })
}

func (l *linker) connect(n *node, link choice) {
	for _, text := range schema.Texts(link.value) {
		if text == "" && !link.value.IsWhollyKnown() {
			continue
		}
		for _, other := range l.find(text, n.module, link.setting, n.title()) {
			switch {
			case other.step == nil:
			case !l.mayLink(n, other, link, text):
			case other == n && (n.isNamedStar() || n.address != desired.Address(n.module.prefix+text)):
				// A glob, or a label without an index, means the other steps.
			case link.field.Name == "depends_on":
				n.after = append(n.after, other)
			case other == n:
				l.diags.Report(link.invalid(n.title(), "it names the step itself, which would be refreshed for ever", "Remove that address."))
			case link.field.Name == "notify":
				n.step.Notify = append(n.step.Notify, other.step)
			default:
				other.step.Notify = append(other.step.Notify, n.step)
			}
		}
	}
}

// isNamedStar reports whether n's address is also the pattern for all steps of its kind, as
// that of a host's upgrade is. The pattern wins, or adding n would cut the others' links.
func (n *node) isNamedStar() bool { return string(n.address) == n.module.prefix+n.kind.Name+".*" }

// runsLast reports whether n is a health check that takes no part in the passes.
func (n *node) runsLast() bool { return n.kind.HealthCheck && !step.Waits(n.step.Impl) }

// mayLink keeps the health checks out of the passes. A pattern
// or a module just leaves them out; to name one is an error.
func (l *linker) mayLink(n, other *node, link choice, text string) bool {
	check := other
	switch waits := link.field.Name == "depends_on"; {
	case n.kind.HealthCheck && !waits:
		check = n
	case !other.kind.HealthCheck || n.runsLast() || waits && !other.runsLast():
		return true
	case strings.Contains(text, "*") || l.calls[n.module.prefix+text] || l.calls[text]:
		return false
	}
	cause, advice := "changes nothing, and runs after all other steps", "Remove that address."
	if !check.runsLast() {
		cause = "changes nothing, and has no refresh"
	} else if link.field.Name == "depends_on" {
		advice = "Remove that address, or give the check wait = true."
	}
	l.diags.Report(link.invalid(n.title(), string(check.address)+" "+cause, advice))
	return false
}

// find looks in m and then, so that a module can notify a service, in the root.
func (l *linker) find(text string, m *module, s setting, owner string) []*node {
	text = rawtext.Printable(text) // as the name of a file is in an address
	for _, address := range distinct([]string{m.prefix + text, text}) {
		if nodes, found := l.match(address); found {
			if !l.limits.addLinks(len(nodes), s.Pos) {
				return nil
			}
			return nodes
		}
	}
	if !strings.Contains(text, "*") {
		l.unmatched(text, m, s, owner)
	}
	return nil
}

func (l *linker) match(address string) (nodes []*node, found bool) {
	n, f := cmp.Or(l.catalog.nodes[desired.Address(address)], l.catalog.byFullAddress[desired.Address(address)]), l.catalog.groups[desired.Address(address)]
	switch {
	case n != nil && n.isNamedStar():
		return l.glob(address), true
	case f != nil && n != nil:
		return append(slices.Clip(f.nodes), n), true
	case f != nil:
		return f.nodes, true
	case n != nil:
		return []*node{n}, true
	case l.calls[address]:
		return slices.Concat(l.glob(address+".*"), l.glob(address+"[*")), true
	case strings.Contains(address, "*"):
		return l.glob(address), len(l.glob(address)) > 0
	}
	for _, n := range l.enabled {
		if n.kind.Qualifier != "" && strings.HasPrefix(string(n.address), address+"/") {
			nodes = append(nodes, n)
		}
	}
	return nodes, nodes != nil
}

func (l *linker) glob(pattern string) []*node {
	nodes, ok := l.globs[pattern]
	if !ok {
		for _, n := range l.enabled {
			if n.step.Matches(pattern) {
				nodes = append(nodes, n)
			}
		}
		l.globs[pattern] = nodes
	}
	return nodes
}

func (l *linker) unmatched(text string, m *module, s setting, owner string) {
	summary := fmt.Sprintf("%s of %s names %s, which no file declares", s.field.Name, owner, text)
	for _, address := range []string{m.prefix + text, text} {
		switchedOff, suppressed := l.diags.Suppressed(address)
		onlyByKind := l.diags.SuppressesPrefix(strings.TrimSuffix(address, text) + strings.Split(text, ".")[0])
		switch {
		case !suppressed:
			continue
		case !switchedOff:
			l.diags.Report(diag.Secondary(s.Error(summary, "")))
		case onlyByKind:
			l.diags.Report(diag.About(text, s.Warning(summary, "It is ignored, because it may mean a step that is switched off and whose name cannot be computed here.")))
		}
		return
	}
	if !looksGenerated(text) || !l.hasUnnamedOff(m, text) {
		topic := text
		if s.Expr != nil {
			topic = "undeclared"
		}
		l.diags.Report(diag.About(topic, s.Error(summary, l.catalog.suggestAddress(text, m.prefix))))
	}
}

// hasUnnamedOff reports whether text could name a step that is switched off, and
// so was never named by its content.
func (l *linker) hasUnnamedOff(m *module, text string) bool {
	return slices.ContainsFunc(m.declarations, func(d *declaration) bool {
		return slices.ContainsFunc(d.parts, func(p *part) bool {
			return p.node.off && p.node.address == "" && strings.HasPrefix(text, p.kind.Name+".")
		})
	})
}
