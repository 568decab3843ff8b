package main

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestPackagesArePrunedWithApt(t *testing.T) {
	prunesPackages(t, pkgtest.Apt, "dpkg -i ", "t-spare | t-mta",
		`dpkg-query -W -f '${db:Status-Status} ${Package}\n' 't-*' | sed -n 's/^installed //p' | xargs`)
}

func TestPackagesArePrunedWithDNF(t *testing.T) {
	prunesPackages(t, pkgtest.DNF, "rpm -i ", "t-mta", `rpm -qa --qf '%{NAME}\n' 't-*' | sort | xargs`)
}

func prunesPackages(t *testing.T, serve func(testing.TB) *pkgtest.Repo, install, needsMail, list string) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	repo := serve(t)
	repo.Publish(
		pkgtest.Package{Name: "t-ours", Version: "1-1"}, pkgtest.Package{Name: "t-listed", Version: "1-1"},
		pkgtest.Package{Name: "t-mawk", Version: "1-1", Provides: "t-awk"},
		pkgtest.Package{Name: "t-mail", Version: "1-1", Provides: "t-mta"}, pkgtest.Package{Name: "t-spare", Version: "1-1", Provides: "t-mta"},
		pkgtest.Package{Name: "t-cron", Version: "1-1", Depends: needsMail},
	)
	shell(t, install+repo.Build(pkgtest.Package{Name: "t-adopted", Version: "1-1"}))
	fleet := t.TempDir()
	run := func(command []string, site string) result {
		gittest.Write(t, fleet, map[string]string{"site.toml": site})
		return succeed(t, append(command, "--source", fleet)...)
	}
	once, plan := []string{"run", "--once"}, []string{"plan"}

	run(once, `
packages = ["t-listed"]

[[package]]
for_each = ["t-adopted", "t-ours", "t-mawk", "t-mail"]
name     = "${{ each.key }}"
prune    = true

[[package]]
name = "t-cron"
`).wantChanged(t, "package.t-listed", "package.t-ours", "package.t-mawk", "package.t-mail", "package.t-cron")
	wantPrinted(t, list, "t-adopted t-cron t-listed t-mail t-mawk t-ours")

	const later = `packages = ["t-awk"]`
	succeed(t, "apply", packageConfig(t, later)).wantChanged(t)
	run(once, later).wantChanged(t) // a folder's first poll
	run(plan, later).wantChanged(t, "package.t-ours")
	wantPrinted(t, list, "t-adopted t-cron t-listed t-mail t-mawk t-ours")

	pruned := run(once, later)
	pruned.wantChanged(t, "package.t-ours")
	wantPrinted(t, list, "t-adopted t-cron t-listed t-mail t-mawk")
	for _, warning := range []string{"t-mawk stays installed, because it provides t-awk", "t-mail stays installed, because it is needed by t-cron"} {
		if !strings.Contains(pruned.stdout, warning) {
			t.Errorf("want the warning %q:\n%s", warning, pruned.stdout)
		}
	}
	run(once, later).wantChanged(t)
}
