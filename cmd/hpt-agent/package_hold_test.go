package main

import (
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestARollbackReleasesTheHoldsOfNewSteps(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	pkgtest.Apt(t).Publish(pkgtest.Package{Name: "t-new", Version: "1-1"})
	fleet := t.TempDir()
	gittest.Write(t, fleet, map[string]string{"site.toml": `package = [{ name = "bash", hold = true }]`})
	succeed(t, "run", "--once", "--source", fleet)

	gittest.Write(t, fleet, map[string]string{"site.toml": `
package = [{ name = "bash", hold = true }, { name = "dpkg", hold = true }, { name = "t-new", hold = true }]
check   = [{ cmd = "false", within = "0s" }]`})
	r := agent(t, "run", "--once", "--source", fleet)
	want := []string{"package.t-new: it stays as the revision left it, apart from its hold"}
	if r.Rollback == nil || !slices.Equal(r.Rollback.NotUndone, want) {
		t.Errorf("want a rollback that leaves %q:\n%s", want, r.stdout)
	}
	wantPrinted(t, "apt-mark showhold", "bash")
}
