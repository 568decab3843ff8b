package pkg

import (
	"context"
	"errors"
	"slices"
)

// The host's own configuration must not change the output that is parsed.
const (
	noColor = "--setopt=color=never"
	// Below this level, dnf 4 leaves out the table of a transaction.
	showTable = "--setopt=debuglevel=2"
)

const skipAll = "--setopt=*.skip_if_unavailable=True"

// dnf is the manager of the Red Hat family.
type dnf struct{ *system }

func (dnf) fileSuffix() string { return ".rpm" }

func (d dnf) sourceFiles() []string {
	repos := glob("/etc/dnf/dnf.conf", "/etc/yum.repos.d/*.repo", "/etc/yum/repos.d/*.repo", "/etc/distro.repos.d/*.repo",
		// dnf 5 adds these, and its config-manager changes a repository by an override.
		"/etc/dnf/libdnf5.conf.d/*.conf", "/usr/share/dnf5/repos.d/*.repo", "/etc/dnf/repos.override.d/*.repo", "/usr/share/dnf5/repos.override.d/*.repo")
	return slices.Concat(repos, d.namedIn(repos, "file:"), glob("/etc/pki/rpm-gpg/*", "/etc/dnf/vars/*", "/etc/yum/vars/*"))
}

func (dnf) indexFiles() []string {
	return glob("/var/cache/dnf/*/repodata/repomd.xml", "/var/cache/libdnf5/*/repodata/repomd.xml",
		"/etc/dnf/plugins/versionlock.list", "/etc/dnf/versionlock.toml", "/etc/dnf/modules.d/*")
}

// lockHolder asks after the locks of dnf 4, and then those of dnf 5 and rpm.
func (d dnf) lockHolder() (int, string) {
	if pid, lock := d.pidFileHolder("/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid", "/var/cache/dnf/download_lock.pid"); lock != "" {
		return pid, lock
	}
	return d.recordLockHolder("/run/dnf/rpmtransaction.lock", "/usr/lib/sysimage/rpm/.rpm.lock", "/var/lib/rpm/.rpm.lock")
}

// argv sets what would hide a failure or remove more, since the defaults vary.
// A repository's own skip_if_unavailable still counts.
func (d dnf) argv(args ...string) []string {
	skip := "--setopt=skip_if_unavailable=False"
	if d.skipUnavailable {
		skip = skipAll
	}
	return append([]string{"dnf", "--setopt=best=True", skip, "--setopt=strict=True", "--setopt=clean_requirements_on_remove=False", noColor}, args...)
}

// refresh needs a second try to get past a repository that fails. dnf either
// stops at the first such, or skips it and reports success.
func (d dnf) refresh(ctx context.Context) error {
	d.skipUnavailable = false
	err := d.runLocked(ctx, d.argv("-y", "--refresh", "makecache")...)
	if outputOf(err) != "" {
		d.skipUnavailable = true
		_ = d.runLocked(ctx, d.argv("-y", "--refresh", "makecache")...) // the first error names the repository
	}
	return err
}

// commit removes first, because dnf cannot do both in one command.
func (d dnf) commit(ctx context.Context, tx transaction) error {
	if len(tx.remove) > 0 {
		all, err := d.installed(ctx)
		if err != nil {
			return notBegun(err)
		}
		if err := d.remove(ctx, all.rpmSpecs(tx.remove)); err != nil || len(tx.install) == 0 {
			return err
		}
	}
	err := d.install(ctx, "install", tx.install)
	if before, ok := errors.AsType[notBegunError](err); ok && len(tx.remove) > 0 {
		return before.error
	}
	return err
}

// remove takes specs that each select one installed package.
func (d dnf) remove(ctx context.Context, specs []string) error {
	others, err := d.requiredBy(ctx, specs)
	if len(others) > 0 {
		return refuseRemoval(others)
	} else if err != nil {
		return notBegun(err)
	}
	return d.runLogged(ctx, d.argv(append([]string{"-y", "remove"}, specs...)...)...)
}

// install also upgrades and downgrades, since it is given exact versions. The
// verb is install or reinstall.
func (d dnf) install(ctx context.Context, verb string, specs []string) error {
	output, err := d.readOutput(ctx, nil, d.argv(append([]string{showTable, "--assumeno", verb}, specs...)...)...)
	if err != nil && !printed(err, "Operation aborted") {
		return notBegun(err)
	}
	simulation := parseTable(output)
	if len(simulation.obsolete) > 0 {
		return refuseRemoval(simulation.obsolete)
	}
	if err := d.noteOutgoing(ctx, simulation.exchanged); err != nil {
		return notBegun(err)
	}
	err = d.runLogged(ctx, d.argv(append([]string{"-y", verb}, specs...)...)...)
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(err, d.noteOutgoing(ctx, nil))
}
