package pkg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// everyPackage is the name of the step that upgrades the whole host.
const everyPackage = "*"

// A hostUpgrade says which of all upgrades are wanted.
type hostUpgrade struct {
	security bool
	// pinned names the installed packages whose version another step decides.
	pinned []string
}

func (p *Package) hostUpgrade(s *system, all *inventory) hostUpgrade {
	wanted := hostUpgrade{security: p.Security}
	for _, thing := range s.host.Declared() {
		if thing.Type != step.PackageThing || !all.find(thing.Name).present() {
			continue
		}
		if other, ok := s.host.ClaimedBy(thing).(*Package); ok && (other.Version != "" || other.Src != nil || other.wantsHold() || other.absent()) {
			wanted.pinned = append(wanted.pinned, thing.Name)
		}
	}
	slices.Sort(wanted.pinned)
	return wanted
}

// dueUpgrades returns the version that each package gets when the host is upgraded.
func (p *Package) dueUpgrades(ctx context.Context, s *system, all *inventory) (map[string]string, error) {
	wanted := p.hostUpgrade(s, all)
	variant := strconv.FormatBool(wanted.security) + strings.Join(wanted.pinned, " ")
	return s.listUpgrades(all, hostUpgradesNote, variant, func() (string, error) { return s.hostUpgrades(ctx, all, wanted) })
}

func (p *Package) compareAll(ctx context.Context, s *system) (step.Change, error) {
	const mostListed = 50
	all, err := s.installed(ctx)
	if err != nil {
		return step.Change{}, err
	}
	due, err := p.dueUpgrades(ctx, s, all)
	if err != nil || len(due) == 0 {
		return step.Change{}, err
	}
	change := step.Change{Action: step.Update, Upstream: true}
	for i, name := range slices.Sorted(maps.Keys(due)) {
		change.Touches = append(change.Touches, step.Thing{Type: step.PackageThing, Name: name})
		if i < mostListed {
			change.Diffs = append(change.Diffs, step.Diff{Field: name, From: all.find(name).String(), To: due[name]})
		}
	}
	if len(due) > mostListed {
		change.Diffs = append(change.Diffs, step.Diff{Field: "packages", To: fmt.Sprintf("%d more upgrades", len(due)-mostListed)})
	}
	return change, nil
}

// upgradeSpecs spells out the host's upgrade. The pinned packages are in it at the versions
// that they have, so that nothing pulls them along.
func (p *Package) upgradeSpecs(ctx context.Context, s *system, all *inventory) ([]string, error) {
	due, err := p.dueUpgrades(ctx, s, all)
	if err != nil || len(due) == 0 {
		return nil, err
	}
	for _, name := range p.hostUpgrade(s, all).pinned {
		if !s.isHeld(all, name) {
			due[name] = all.find(name).version
		}
	}
	var specs []string
	for _, name := range slices.Sorted(maps.Keys(due)) {
		specs = append(specs, s.exactSpec(name, due[name], all.find(name).arch))
	}
	return specs, nil
}

func (apt) exactSpec(name, version, _ string) string { return name + "=" + version }

func (dnf) exactSpec(name, version, arch string) string { return rpmSpec(name, version, arch) }

// hostUpgrades goes by an upgrade that may add packages, such as a new kernel, but removes none.
func (a apt) hostUpgrades(ctx context.Context, installed *inventory, wanted hostUpgrade) (string, error) {
	args := append(writingNothing(), "--simulate", "--allow-downgrades", "--with-new-pkgs", "upgrade", "--")
	for _, name := range wanted.pinned {
		args = append(args, a.exactSpec(name, installed.find(name).version, ""))
	}
	output, err := a.readOutput(ctx, nil, aptGet(args...)...)
	names := slices.DeleteFunc(simulated(output, "Inst"), func(name string) bool { return !installed.find(name).present() })
	if err != nil || len(names) == 0 {
		return "", err
	}
	policies, err := a.policies(ctx, writingNothing(), names)
	var lines strings.Builder
	for _, name := range names {
		if p := policies[name]; p.candidate != installed.find(name).version && (p.security || !wanted.security) {
			lines.WriteString(name + " " + p.candidate + "\n")
		}
	}
	return lines.String(), err
}

func (d dnf) hostUpgrades(ctx context.Context, installed *inventory, wanted hostUpgrade) (string, error) {
	var options []string
	if wanted.security {
		options = append(options, "--security")
	}
	for _, name := range wanted.pinned {
		options = append(options, "--exclude="+excludeSpec(name))
	}
	return d.checkUpdate(ctx, installed, options)
}
