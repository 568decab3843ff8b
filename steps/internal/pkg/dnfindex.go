package pkg

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
)

func (d dnf) offers(ctx context.Context, packages []*Package) (map[string]offer, error) {
	var names []string
	for _, p := range packages {
		name, _, _ := strings.Cut(p.Name, ":")
		names = append(names, name)
	}
	found, err := d.query(ctx, names...)
	if err != nil {
		return nil, err
	}
	offers := map[string]offer{}
	for _, p := range packages {
		if offers[p.name()], err = d.offer(ctx, p, found[p.name()]); err != nil {
			return nil, err
		}
	}
	return offers, nil
}

// offer takes the architecture of each version that is on offer.
func (d dnf) offer(ctx context.Context, p *Package, arches map[string]string) (offer, error) {
	name := p.name()
	o := offer{exact: func(version string) string { return rpmSpec(name, version, arches[version]) }}
	for version := range arches {
		o.versions = append(o.versions, version)
	}
	slices.SortFunc(o.versions, func(a, b string) int { return compareRPM(b, a) })
	all, err := d.installed(ctx)
	switch {
	case err != nil:
	case len(arches) == 0:
		var providers map[string]map[string]string
		if providers, err = d.query(ctx, "--whatprovides", name); len(providers) > 0 {
			o.best = name
		}
	case p.latest() && all.find(name).present():
		var upgrades map[string]string
		if upgrades, err = d.system.upgrades(ctx); arches[upgrades[name]] != "" {
			o.best = o.exact(upgrades[name])
		}
	default:
		o.best = strings.Replace(name, ":", ".", 1)
	}
	return o, err
}

// query returns the architecture of each package on offer, by name and version.
func (d dnf) query(ctx context.Context, args ...string) (map[string]map[string]string, error) {
	output, err := d.readOutput(ctx, nil, d.argv(append([]string{"-q", "-y", "repoquery", `--queryformat=%{name} %{arch} %{evr}\n`}, args...)...)...)
	return parseOffers(output), err
}

func parseOffers(output string) map[string]map[string]string {
	found := map[string]map[string]string{}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 3 {
			name := qualify(fields[0], fields[1])
			if found[name] == nil {
				found[name] = map[string]string{}
			}
			found[name][fields[2]] = fields[1]
		}
	}
	return found
}

func (d dnf) upgrades(ctx context.Context, installed *inventory) (string, error) {
	return d.checkUpdate(ctx, installed, nil)
}

// checkUpdate goes by the cached index, and keeps dnf's logs out of the host's.
func (d dnf) checkUpdate(ctx context.Context, installed *inventory, options []string) (string, error) {
	const upgradesExist = 100
	logs, err := os.MkdirTemp("", "hpt-dnf-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(logs)
	argv := []string{"dnf", "-q", "--cacheonly", noColor, skipAll, "--setopt=logdir=" + logs, "check-update"}
	output, err := d.readOutput(ctx, nil, append(argv, options...)...)
	if exit, ok := errors.AsType[*proc.ExitError](err); !ok || exit.Code != upgradesExist {
		return "", err
	}
	return parseUpgrades(output, installed), nil
}

// parseUpgrades reads rows of NAME.ARCH, version and repository, which may be wrapped.
func parseUpgrades(output string, installed *inventory) string {
	output, _, _ = strings.Cut(output, "Obsoleting ")
	var lines strings.Builder
	fields := strings.Fields(output)
	for i, field := range fields[:max(len(fields)-1, 0)] {
		if dot := strings.LastIndexByte(field, '.'); dot > 0 {
			if name := qualify(field[:dot], field[dot+1:]); installed.find(name).present() && strings.Contains(fields[i+1], "-") {
				lines.WriteString(name + " " + fields[i+1] + "\n")
			}
		}
	}
	return lines.String()
}
