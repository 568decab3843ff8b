package main

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestLatestRefreshesQuietlyWithApt(t *testing.T) {
	refreshesQuietly(t, pkgtest.Apt, "dpkg -i ")
}

func TestLatestRefreshesQuietlyWithDNF(t *testing.T) {
	refreshesQuietly(t, pkgtest.DNF, "rpm -i ")
}

// refreshesQuietly adopts a package that is up to date, so no step ever applies.
func refreshesQuietly(t *testing.T, serve func(testing.TB) *pkgtest.Repo, install string) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	repo, app := serve(t), pkgtest.Package{Name: "t-app", Version: "1-1"}
	repo.Publish(app)
	shell(t, install+repo.Build(app))
	config := packageConfig(t, "[[package]]\nname = 't-app'\nstate = 'latest'\n")
	succeed(t, "plan", config).wantChanged(t)
	if repo.Refreshes.Load() != 0 {
		t.Fatal("the plan refreshed the index")
	}
	succeed(t, "apply", config).wantChanged(t)
	if repo.Refreshes.Load() == 0 {
		t.Fatal("the apply did not refresh the index")
	}
	wantNoProcess(t, config)

	repo.Publish(pkgtest.Package{Name: "t-app", Version: "2-1"})
	wantNoProcess(t, config)
	shell(t, "echo '# edited' >>"+repo.SourceFile)
	succeed(t, "apply", config).wantChanged(t, "package.t-app")
	wantPrinted(t, "cat /etc/t-app.conf", "2-1")
	wantNoProcess(t, config)
}
