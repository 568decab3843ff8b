package pkg

import (
	"errors"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAptKeepsVersions(t *testing.T) { in(t, withApt, keepsVersions) }
func TestDNFKeepsVersions(t *testing.T) { in(t, withDNF, keepsVersions) }
func TestAptSparesOthers(t *testing.T)  { in(t, withApt, sparesOthers) }
func TestDNFSparesOthers(t *testing.T)  { in(t, withDNF, sparesOthers) }
func TestAptRefreshes(t *testing.T)     { in(t, withApt, refreshes) }
func TestDNFRefreshes(t *testing.T)     { in(t, withDNF, refreshes) }
func TestAptFollowsLatest(t *testing.T) { in(t, withApt, followsLatest) }
func TestDNFFollowsLatest(t *testing.T) { in(t, withDNF, followsLatest) }
func TestAptInstallsFiles(t *testing.T) { in(t, withApt, installsFiles) }
func TestDNFInstallsFiles(t *testing.T) { in(t, withDNF, installsFiles) }

func in(t *testing.T, prepare func(*testing.T) fixture, story func(*testing.T, fixture)) {
	t.Parallel()
	if testhost.Enter(t, testhost.Container) {
		story(t, prepare(t))
	}
}

func keepsVersions(_ *testing.T, f fixture) {
	f.repo.Publish(built{Name: "t-app", Version: "1.9-1"}, built{Name: "t-app", Version: "1.10-1"},
		built{Name: "t-app", Version: "1:2.0-1"}, built{Name: "t-mawk", Version: "1-1", Provides: "t-awk"})

	f.Converge(&Package{Name: "t-app", Version: "1.*"}, "create; version absent>1.*")
	f.holds("t-app=1.10-1")
	f.quiet(&Package{Name: "t-app:amd64"})
	f.quiet(&Package{Name: "t-app", Version: "1.10"})

	f.Sh("echo mine >/etc/t-app.conf")
	f.Converge(&Package{Name: "t-app", Version: "2.0-1"}, "update; version 1.10-1>2.0-1")
	f.holds("t-app=1:2.0-1")
	f.Converge(&Package{Name: "t-app", Version: "1.9-1"}, "update; version 1:2.0-1>1.9-1")
	f.Expect("cat /etc/t-app.conf", "mine")
	f.Fails(&Package{Name: "t-app", Version: "3*"}, "have 1:2.0-1, 1.10-1, 1.9-1")

	f.Converge(&Package{Name: "t-awk"}, "create; version absent>installed")
	f.quiet(&Package{Name: "t-awk"})
	f.quiet(&Package{Name: "t-awk", Absent: true})
	f.holds("t-app=1.9-1", "t-mawk=1-1")

	f.Converge(&Package{Name: "t-app", Version: "1.9-1", Absent: true}, "remove; version 1.9-1>absent")
	f.quiet(&Package{Name: "t-app", State: "absent"})
	f.Expect("cat /etc/t-app.conf /etc/t-app.conf.rpmsave 2>/dev/null || true", "mine")

	// Each of these would select t-app if it reached the manager.
	for _, name := range []string{"t-ap.", "t-app+", "t-app-1.9", "t-app.noarch"} {
		f.Fails(&Package{Name: name}, "a package "+name+" that this host may install does not exist")
	}
	f.holds("t-mawk=1-1")
}

func sparesOthers(t *testing.T, f fixture) {
	f.repo.Publish(built{Name: "t-lib", Version: "1-1"}, built{Name: "t-app", Version: "1-1", Depends: "t-lib"},
		built{Name: "t-old", Version: "1-1"})
	if err := f.batch(&Package{Name: "t-app"}, &Package{Name: "t-old"}); err != nil {
		t.Fatal(err)
	}
	f.repo.Publish(built{Name: "t-new", Version: "1-1", Replaces: "t-old"})

	for others, p := range map[string]*Package{"t-app": {Name: "t-lib", Absent: true}, "t-old": {Name: "t-new"}} {
		_, err := f.Take(t.Context(), p, f.Turn(p))
		if !errors.Is(err, step.ErrUntouched) || !strings.Contains(err.Error(), "would also remove "+others+";") {
			t.Fatalf("%s: got %v, want a refusal that names %s", p.Name, err, others)
		}
	}
	f.Converge(f.Orphan(Kind(), &Package{Name: "t-lib"}, true), "")
	f.Warned("t-lib stays installed, because it is needed by t-app")
	f.Converge(f.Orphan(Kind(), &Package{Name: "t-app"}, false), "")
	f.holds("t-app=1-1", "t-lib=1-1", "t-old=1-1")

	if err := f.batch(&Package{Name: "t-old", Absent: true}, &Package{Name: "t-new"}); err != nil {
		t.Fatal(err)
	}
	f.Sh(`echo 'APT::Get::AutomaticRemove "true";' >/etc/apt/apt.conf.d/eager`)
	f.Converge(f.Orphan(Kind(), &Package{Name: "t-app"}, true), "remove; version 1-1>absent")
	f.holds("t-lib=1-1", "t-new=1-1")
}

func refreshes(t *testing.T, f fixture) {
	for _, name := range []string{"t-a", "t-b", "t-c", "t-d", "t-e"} {
		f.repo.Publish(built{Name: name, Version: "1-1"})
	}
	installs := func(name string, refresh bool) {
		t.Helper()
		f.Converge(&Package{Name: name}, "create; version absent>installed")
		f.refreshed(refresh)
	}
	if change, err := f.Plan(&Package{Name: "t-later"}); err != nil || change.Action != step.Create {
		t.Fatalf("a plan for a package that is not on offer yet gave %q, %v", change.Action, err)
	}
	f.refreshed(false)
	installs("t-a", true)
	installs("t-b", false)
	f.Sh(`echo '# edited' >>"$1"`, f.repo.SourceFile)
	installs("t-c", true)
	f.Sh(`cat "$1" "$1" >twice; cp twice "$1"`, f.repo.KeyFile)
	installs("t-d", true)
	f.repo.Publish(built{Name: "t-later", Version: "1-1"})
	installs("t-later", true)

	// The index on the host names a file that the server has dropped.
	f.Sh(`rm "$1"/t-e*`, f.repo.Dir)
	f.repo.Publish(built{Name: "t-e", Version: "2-1"})
	if err := f.batch(&Package{Name: "t-a", Absent: true}, &Package{Name: "t-e"}); err != nil {
		t.Fatal(err)
	}
	f.refreshed(true)

	f.repo.Down.Store(true)
	f.Fails(&Package{Name: "t-none"}, "cannot refresh the package index")
	f.holds("t-b=1-1", "t-c=1-1", "t-d=1-1", "t-e=2-1", "t-later=1-1")
}

func followsLatest(_ *testing.T, f fixture) {
	p := &Package{Name: "t-app", State: "latest"}
	f.repo.Publish(built{Name: "t-app", Version: "1-1"})
	f.Converge(p, "create; version absent>latest")
	f.refreshed(true)

	f.repo.Publish(built{Name: "t-app", Version: "1:0.5-1"})
	f.prepare(p)
	f.quiet(p)
	f.anHourPasses()
	f.quiet(p)
	f.refreshed(false)
	f.prepare(p)
	f.refreshed(true)
	f.Converge(p, "update; version 1-1>1:0.5-1")
	f.holds("t-app=1:0.5-1")
	f.quiet(p)

	f.repo.Down.Store(true)
	f.anHourPasses()
	f.prepare(p)
	f.Warned("going by the old index")
	f.refreshed(true)
	f.prepare(p)
	f.refreshed(false)
	f.quiet(p)
}

func installsFiles(_ *testing.T, f fixture) {
	f.repo.Publish(built{Name: "t-lib", Version: "1-1"})
	place := func(version string) {
		f.Sh(`cp "$1" ./-app`, f.repo.Build(built{Name: "t-app", Version: version, Depends: "t-lib"}))
	}
	p := &Package{Name: "t-app", Src: &content.Ref{Origin: content.Repo, Path: "-app"}}

	place("1:2-1")
	f.Fails(&Package{Name: "t-other", Src: p.Src}, "holds the package t-app, not t-other")
	f.Converge(p, "create; version absent>"+p.Src.String())
	f.holds("t-app=1:2-1", "t-lib=1-1")
	f.quiet(p)

	pinned := &Package{Name: "t-app", Src: &content.Ref{Origin: content.Repo, Path: "-app", SHA256: f.Sh("sha256sum <./-app | cut -c-64")}}
	place("1-1")
	f.quiet(pinned)
	f.Misses(&Package{Name: "t-app", Src: &content.Ref{Origin: content.Host, Path: "/srv/next"}}, "src /srv/next")
	f.Converge(p, "update; version 1:2-1>1-1")
	f.Fails(pinned, "sha256")
	f.Sh("echo t-lib >./-app")
	f.Fails(p, "cannot read")
	f.holds("t-app=1-1", "t-lib=1-1")
	f.Sh("test ! -e " + stagingDir)
}
