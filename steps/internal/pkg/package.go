// Package pkg holds the package and repository kinds, for apt and dnf. It changes packages
// only through those tools, and knows nothing of services.
package pkg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind returns the package kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:      "package",
		Doc:       "Keeps a package installed, up to date or absent, with apt or dnf.",
		New:       func() step.Declared { return new(Package) },
		Shorthand: "packages",
		Batch:     batch,
		Prune:     prune,
		Rollback:  step.Rollback{Revert: revertHold},
	}
}

// Package keeps one package of the host's package manager.
type Package struct {
	Name     string            `hpt:"name,required,public" doc:"Exact name of the package, with :ARCH if it is for another architecture; * with the state latest upgrades all."`
	Version  string            `hpt:"version,public,oneof=version" doc:"Version to have, even if that is a downgrade; * and ? are wildcards, and the epoch and release may be left out."`
	Src      *content.Ref      `hpt:"src,oneof=version" alias:"source" doc:"Reference to a .deb or .rpm file to install."`
	SHA256   string            `hpt:"sha256" doc:"Digest that src must have; required for a URL."`
	Headers  map[string]string `hpt:"headers" doc:"HTTP headers for the download of a URL; they may hold secrets."`
	State    string            `hpt:"state" enum:"installed,latest,absent" default:"installed" doc:"Whether any version will do, the newest is wanted, or none."`
	Hold     *bool             `hpt:"hold" doc:"Keep every upgrade off the package, apart from a change of this step's version; false releases anyone's hold."`
	Debconf  map[string]string `hpt:"debconf" doc:"Answers to the package's questions, by the question's name; ignored under dnf."`
	Security bool              `hpt:"security" doc:"With the name *, take only security updates."`
	Absent   bool              `hpt:"absent" doc:"Remove the package, whatever the other attributes say; its config files stay."`
}

var (
	_ step.Preparer  = (*Package)(nil)
	_ step.Validator = (*Package)(nil)
)

// Footprint claims the package.
func (p *Package) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: step.PackageThing, Name: p.name()}}}
}

func (p *Package) name() string { return withoutNativeArch(p.Name) }
func (p *Package) absent() bool { return p.Absent || p.State == "absent" }
func (p *Package) latest() bool { return !p.Absent && p.State == "latest" }

// Check compares the step with the package database. It does not ask whether a
// missing package is on offer: only a refreshed index could tell.
func (p *Package) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	s, err := systemOf(host, turn.Memo)
	if err != nil {
		return step.Change{}, err
	}
	change, err := p.compare(ctx, s)
	if err != nil {
		return step.Change{}, err
	}
	hold, err := p.holdDiffs(ctx, s, change.Action)
	if err != nil {
		return step.Change{}, err
	}
	answers, err := p.answerDiffs(s, change.Action)
	if err != nil {
		return step.Change{}, err
	}
	if change.Diffs = slices.Concat(change.Diffs, hold, answers); len(change.Diffs) == 0 {
		return step.Change{}, nil
	}
	if hold != nil && p.wantsHold() {
		change.Undo = undoHold
		if len(change.Diffs) > len(hold) {
			change.Undo = undoHoldOfChanged
		}
	}
	change.Action = cmp.Or(change.Action, step.Update)
	change.Apply = func(ctx context.Context) error { return transact(ctx, host, turn.Memo, []*Package{p}) }
	return change, nil
}

// compare returns the change of version alone.
func (p *Package) compare(ctx context.Context, s *system) (step.Change, error) {
	if p.Name == everyPackage {
		return p.compareAll(ctx, s)
	}
	all, err := s.installed(ctx)
	if err != nil {
		return step.Change{}, err
	}
	have := all.find(p.name())
	want, err := p.wanted(ctx, s, all)
	if err != nil || want == "" {
		return step.Change{}, err
	}
	if s.isHeld(all, p.name()) && !p.decidesHold(s) {
		return step.Change{}, fmt.Errorf("cannot change %s from %s to %s: it is on hold; set hold to let the step decide, or make the step agree with the hold", p.name(), have, want)
	}
	action := step.Update
	if p.absent() {
		action = step.Remove
	} else if !have.present() {
		action = step.Create
	}
	upgrade := action == step.Update && p.latest()
	return step.Change{Action: action, Upstream: upgrade, Diffs: []step.Diff{{Field: "version", From: have.String(), To: want}}}, nil
}

// wanted describes what the package should become, or returns "" if it is that.
func (p *Package) wanted(ctx context.Context, s *system, all *inventory) (string, error) {
	have := all.find(p.name())
	switch {
	case p.absent():
		return unless(!have.present(), "absent"), nil
	case p.Src != nil && !have.present():
		return p.Src.String(), nil
	case p.Src != nil:
		version, err := p.srcVersion(ctx, s)
		return unless(all.has(p.name(), func(v string) bool { return v == version }), version), err
	case p.Version != "":
		return unless(all.has(p.name(), p.accepts), p.Version), nil
	case !have.present() && all.providers[p.name()] != nil:
		return "", nil
	case !have.present() || have.unfinished != "":
		return cmp.Or(p.State, "installed"), nil
	case p.latest():
		upgrades, err := s.upgrades(ctx)
		return upgrades[p.name()], err
	}
	return "", nil
}

func unless(done bool, want string) string {
	if done {
		return ""
	}
	return want
}
