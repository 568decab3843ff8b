package pkg

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// dnf is the manager of the Red Hat family.
type dnf struct{ *system }

func (dnf) fileSuffix() string { return ".rpm" }

func (d dnf) sourceFiles() []string {
	repos := glob("/etc/yum.repos.d/*.repo", "/etc/distro.repos.d/*.repo", "/etc/dnf/dnf.conf")
	return slices.Concat(repos, d.namedIn(repos, "file:"), glob("/etc/pki/rpm-gpg/*", "/etc/dnf/vars/*"))
}

func (dnf) indexFiles() []string {
	return glob("/var/cache/dnf/*/repodata/repomd.xml", "/var/cache/libdnf5/*/repodata/repomd.xml",
		"/etc/dnf/plugins/versionlock.list", "/etc/dnf/versionlock.toml", "/etc/dnf/modules.d/*")
}

func (d dnf) lockHolder() (int, string) {
	if pid, lock := d.pidFileHolder("/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid", "/var/cache/dnf/download_lock.pid"); lock != "" {
		return pid, lock
	}
	return d.recordLockHolder("/usr/lib/sysimage/rpm/.rpm.lock", "/var/lib/rpm/.rpm.lock")
}

// dnfCommand sets what would hide a failure or remove more, since the defaults
// vary. A repository's own skip_if_unavailable still counts.
func dnfCommand(args ...string) []string {
	return append([]string{
		"dnf", "--setopt=best=True", "--setopt=skip_if_unavailable=False", "--setopt=strict=True",
		"--setopt=clean_requirements_on_remove=False",
	}, args...)
}

func (d dnf) refresh(ctx context.Context) error {
	return d.change(ctx, dnfCommand("-y", "--refresh", "makecache")...)
}

// repair has nothing to do: rpm keeps no record of what was left undone.
func (dnf) repair(context.Context) error { return nil }

// commit removes first, because dnf cannot do both in one command.
func (d dnf) commit(ctx context.Context, o order) error {
	if len(o.remove) > 0 {
		if err := d.remove(ctx, o.remove); err != nil || len(o.install) == 0 {
			return err
		}
	}
	err := d.install(ctx, o.install)
	if before, ok := errors.AsType[early](err); ok && len(o.remove) > 0 {
		return before.error
	}
	return err
}

func (d dnf) remove(ctx context.Context, names []string) error {
	others, err := d.dependents(ctx, names)
	if len(others) > 0 {
		return refuseRemoval(others)
	} else if err != nil {
		return notBegun(err)
	}
	words, err := d.installedWords(ctx, names)
	if err != nil {
		return notBegun(err)
	}
	return d.change(ctx, dnfCommand(append([]string{"-y", "--disablerepo=*", "remove"}, words...)...)...)
}

// install also upgrades and downgrades, since it is given exact versions.
func (d dnf) install(ctx context.Context, words []string) error {
	table, err := d.ask(ctx, nil, dnfCommand(append([]string{"--assumeno", "install"}, words...)...)...)
	if err != nil && !printed(err, "Operation aborted") {
		return notBegun(err)
	}
	if others := replaced(table); len(others) > 0 {
		return refuseRemoval(others)
	}
	return d.change(ctx, dnfCommand(append([]string{"-y", "install"}, words...)...)...)
}

// replaced returns the packages that a transaction's table shows to be made
// obsolete. Nothing else makes dnf remove one while it installs, old kernels aside.
func replaced(table string) []string {
	var others []string
	newcomer := ""
	for line := range strings.Lines(table) {
		switch fields := strings.Fields(line); {
		case len(fields) > 1 && fields[0] == "replacing":
			name := fields[1]
			if dot := strings.LastIndexByte(name, '.'); dot > 0 && len(fields) == 3 {
				name = name[:dot] // dnf 4 appends the architecture
			}
			if name != newcomer {
				others = append(others, name)
			}
		case len(fields) > 0 && !strings.HasPrefix(line, "  "):
			newcomer = fields[0]
		}
	}
	return others
}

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
	o := offer{exact: func(version string) string { return rpmWord(name, version, arches[version]) }}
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
	output, err := d.ask(ctx, nil, dnfCommand(append([]string{"-q", "-y", "repoquery", `--queryformat=%{name} %{arch} %{evr}\n`}, args...)...)...)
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
	return found, err
}

// upgrades goes by the cached index, and keeps dnf's logs out of the host's.
func (d dnf) upgrades(ctx context.Context, installed *inventory) (string, error) {
	const upgradesExist = 100
	logs, err := os.MkdirTemp("", "hpt-dnf-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(logs)
	output, err := d.ask(ctx, nil, "dnf", "-q", "--cacheonly", "--setopt=*.skip_if_unavailable=True", "--setopt=logdir="+logs, "check-update")
	if exit, ok := errors.AsType[*proc.ExitError](err); !ok || exit.Code != upgradesExist {
		return "", err
	}
	// Rows are NAME.ARCH, version and repository, and may be wrapped.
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
	return lines.String(), nil
}
