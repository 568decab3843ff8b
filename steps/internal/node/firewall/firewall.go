// Package firewall is the kind sysbox_firewall: one nftables policy in a
// container's network namespace, or at a VM's taps. It knows its target only as
// a Target.
package firewall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Target is the step of a node or a router.
type Target interface {
	wire.Member
	// The note is the location that a Locator takes.
	step.Noter
	// SetFirewall gives the target its firewall, to Install before its links come up.
	SetFirewall(*Firewall)
}

// A Locator finds a container's network namespace from its step's note alone.
// Its error wraps step.ErrMissing if the container is gone or stopped.
type Locator func(ctx context.Context, host *step.Host, note string) (namespace string, err error)

// Kind returns the kind sysbox_firewall.
func Kind(locate Locator, archive Archive) *step.Kind {
	return &step.Kind{
		Name:          "sysbox_firewall",
		Doc:           "An IPv4 packet filter for one node or router.",
		New:           func() step.Declared { return &Firewall{locate: locate, archive: archive} },
		Resource:      true,
		Guards:        true,
		CrossValidate: attachToTargets,
		Prune:         func(orphan step.Orphan) step.Step { return removal{orphan.Thing.Name, orphan.Note, locate, archive} },
	}
}

// Firewall keeps the policy of one target.
type Firewall struct {
	step.Self
	AttachTo       step.Reference `hpt:"attach_to,required" to:"sysbox_node,sysbox_router" doc:"The node or router to protect."`
	Family         string         `hpt:"family" default:"ipv4" doc:"Address family of the rules. Only ipv4 is supported."`
	DefaultInput   string         `hpt:"default_input" enum:"accept,drop,reject" default:"drop" doc:"Verdict on packets for the target that match no rule."`
	DefaultOutput  string         `hpt:"default_output" enum:"accept,drop,reject" default:"drop" doc:"Verdict on packets from the target that match no rule."`
	DefaultForward string         `hpt:"default_forward" enum:"accept,drop,reject" default:"drop" doc:"Verdict on packets through the target that match no rule."`
	Rules          []Rule         `hpt:"rule" ignore:"rules" doc:"A rule. The first that matches decides."`

	locate  Locator `kept:"-"`
	archive Archive `kept:"-"`
}

var (
	_ step.Noter     = (*Firewall)(nil)
	_ step.Preparer  = (*Firewall)(nil)
	_ step.Validator = (*Firewall)(nil)
)

// target returns nil if the reference is unknown.
func (f *Firewall) target() Target {
	target, _ := f.AttachTo.Target.(Target)
	return target
}

// An effectiveWirer is a target whose links may differ from those declared, because of
// ignore_changes.
type effectiveWirer interface {
	EffectiveWiring(host *step.Host) (wire.Node, error)
}

// wiring returns the links that the target has, since rules for others would match nothing.
func (f *Firewall) wiring(host *step.Host) (wire.Node, error) {
	wirer, ok := f.target().(effectiveWirer)
	if !ok {
		return f.target().Wiring(), nil
	}
	node, err := wirer.EffectiveWiring(host)
	if err != nil {
		return node, err
	}
	for _, rule := range f.Rules {
		for _, name := range []string{rule.InputAttachment, rule.OutputAttachment} {
			if _, found := node.Link(name); name != "" && !found {
				return node, fmt.Errorf("cannot filter at %q: %s ignores changes to its links, and has none of that name", name, node.Address)
			}
		}
	}
	return node, nil
}

// Validate implements step.Validator.
func (f *Firewall) Validate() error {
	var errs []error
	if f.Family != "ipv4" {
		errs = append(errs, step.Invalid("family", fmt.Sprintf("%q is not supported: rules are for ipv4, and a firewall drops all IPv6", f.Family)))
	}
	if len(f.Ignored) > 0 {
		errs = append(errs, step.Invalid("lifecycle", "a firewall is replaced as a whole, so it cannot ignore changes; remove ignore_changes"))
	}
	for i, rule := range f.Rules {
		errs = append(errs, rule.validate(fmt.Sprintf("rule[%d].", i), f.target()))
	}
	return errors.Join(errs...)
}

// attachToTargets gives each target its firewall, and refuses a second: each of two would drop what
// the other accepts.
func attachToTargets(resources []step.Step) error {
	guards := map[string]*Firewall{}
	var errs []error
	for _, resource := range resources {
		f, ok := resource.(*Firewall)
		if !ok || f.target() == nil {
			continue
		}
		if first := guards[f.AttachTo.Address]; first != nil {
			errs = append(errs, step.InvalidIn(f, "attach_to",
				fmt.Sprintf("%s already has the firewall %s; put all its rules in one", f.AttachTo.Address, first.Address)))
			continue
		}
		guards[f.AttachTo.Address] = f
		f.target().SetFirewall(f)
	}
	return errors.Join(errs...)
}

// Check implements step.Step.
func (f *Firewall) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	var namespace string
	if target := f.target(); !target.Virtual() {
		var err error
		if namespace, err = target.Namespace(ctx, host); err != nil {
			return step.Change{}, err
		}
	}
	old, err := f.oldLocation(turn.Memo)
	if err != nil {
		return step.Change{}, err
	}
	plan, err := wire.Check(host, func(p *wire.Pass) error {
		if err := f.ensure(p, namespace); err != nil || old.Target == "" {
			return err
		}
		return p.Fix("attach_to", old.Target, f.AttachTo.Address, func() error { return f.moveFrom(ctx, host, old, turn.Memo) })
	})
	if !turn.Applied {
		f.warnOfLostLogs(host)
	}
	if len(plan.Diffs) == 1 && plan.Diffs[0].From == "absent" {
		return plan.Change(step.Create), err
	}
	return plan.Change(step.Update), err
}

// Install puts the policy in place for a target that is about to get its links,
// so that no packet passes unfiltered. A VM has no namespace. f may be nil.
func (f *Firewall) Install(ctx context.Context, host *step.Host, namespace string) error {
	if f == nil {
		return nil
	}
	if err := enforce(ctx, host, func(p *wire.Pass) error { return f.ensure(p, namespace) }); err != nil {
		return fmt.Errorf("cannot install %s: %w", f.Address, err)
	}
	return nil
}

// ensure applies the policy in a container's namespace or, if namespace is empty, at a VM's taps.
func (f *Firewall) ensure(p *wire.Pass, namespace string) error {
	node, err := f.wiring(p.Host)
	if err != nil {
		return err
	}
	return f.ensureFor(p, node, namespace)
}

// warnOfLostLogs says so if the kernel discards what a container's rules log.
func (f *Firewall) warnOfLostLogs(host *step.Host) {
	if f.target().Virtual() || !slices.ContainsFunc(f.Rules, func(rule Rule) bool { return rule.Log }) {
		return
	}
	if setting, _ := os.ReadFile("/proc/sys/net/netfilter/nf_log_all_netns"); string(setting) == "0\n" {
		host.Warn("the kernel discards what a container's rules log; set the sysctl net.netfilter.nf_log_all_netns to 1")
	}
}
