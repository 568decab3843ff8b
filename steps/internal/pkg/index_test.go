package pkg

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

func TestAptGetsPastARepositoryThatIsDown(t *testing.T) {
	in(t, withApt, getsPastAnOutage("/etc/apt/sources.list.d/down.list", "deb %s ./"))
}

func TestDNFGetsPastARepositoryThatIsDown(t *testing.T) {
	in(t, withDNF, getsPastAnOutage("/etc/yum.repos.d/down.repo", "[down]\nname=down\nbaseurl=%s\ngpgcheck=0\nskip_if_unavailable=False"))
}

func getsPastAnOutage(file, entry string) func(*testing.T, fixture) {
	return func(t *testing.T, f fixture) {
		down := httptest.NewServer(http.NotFoundHandler())
		defer down.Close()
		f.repo.Publish(built{Name: "t-app", Version: "1-1"})
		f.Sh(`echo "$2" >"$1"`, file, fmt.Sprintf(entry, down.URL))

		latest := &Package{Name: "t-app", State: "latest"}
		f.Converge(latest, "create; version absent>latest")
		f.Warned("cannot refresh the package index")

		needy := &Package{Name: "t-elsewhere"}
		_, err := f.Take(t.Context(), needy, f.Turn(needy))
		if !errors.Is(err, step.ErrUntouched) || !errors.Is(err, step.ErrMissing) || !strings.Contains(err.Error(), "remove its entry") {
			t.Fatalf("got %v, want a missing package and the remedy", err)
		}

		f.repo.Publish(built{Name: "t-app", Version: "2-1"})
		f.anHourPasses()
		f.prepare(latest)
		f.Warned("going by the old index")
		f.Converge(latest, "update; version 1-1>2-1")
		f.holds("t-app=2-1")
	}
}

// otherRepository serves packages from a folder, with a line more for each
// package and one for the Release file.
func (f fixture) otherRepository(packageField, releaseField string, packages ...built) {
	f.t.Helper()
	f.Sh("mkdir -p /srv/other; echo 'deb [trusted=yes] copy:/srv/other ./' >/etc/apt/sources.list.d/other.list")
	for _, p := range packages {
		f.Sh(`cp "$1" /srv/other`, f.repo.Build(p))
	}
	f.Sh(`cd /srv/other; rm -f Release; apt-ftparchive packages . | sed "/^Package:/a $1" >Packages
		{ echo "$2"; apt-ftparchive release .; } >/srv/Release; mv /srv/Release .`, packageField, releaseField)
}

func TestAChangedCodenameFailsOnlyItsPackages(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		f.otherRepository("Section: misc", "Codename: old", built{Name: "t-first", Version: "1-1"})
		f.Converge(&Package{Name: "t-first"}, "create; version absent>installed")

		f.otherRepository("Section: misc", "Codename: new", built{Name: "t-second", Version: "1-1"})
		f.repo.Publish(built{Name: "t-app", Version: "1-1"})
		f.Converge(&Package{Name: "t-app"}, "create; version absent>installed")
		f.Warned("changed its 'Codename' value from 'old' to 'new'")
		f.Fails(&Package{Name: "t-second"}, `"apt-get update --allow-releaseinfo-change"`)

		f.Sh("apt-get update --allow-releaseinfo-change")
		f.Converge(&Package{Name: "t-second"}, "create; version absent>installed")
		f.holds("t-app=1-1", "t-first=1-1", "t-second=1-1")
	})
}

func TestLatestWaitsForAPhasedUpdate(t *testing.T) {
	in(t, withApt, func(_ *testing.T, f fixture) {
		app, tool := &Package{Name: "t-app", State: "latest"}, &Package{Name: "t-tool", State: "latest"}
		f.repo.Publish(built{Name: "t-app", Version: "1-1"}, built{Name: "t-tool", Version: "1-1"})
		f.Sh("echo 0123456789abcdef0123456789abcdef >/etc/machine-id; apt-get update; apt-get -y install t-app t-tool")

		f.repo.Publish(built{Name: "t-tool", Version: "2-1"})
		f.otherRepository("Phased-Update-Percentage: 0", "Codename: updates", built{Name: "t-app", Version: "2-1"})
		f.prepare(app)
		f.quiet(app)
		f.Converge(tool, "update; version 1-1>2-1")
		f.holds("t-app=1-1", "t-tool=2-1")

		f.otherRepository("Phased-Update-Percentage: 99", "Codename: updates")
		f.anHourPasses()
		f.prepare(app)
		f.Converge(app, "update; version 1-1>2-1")
		f.holds("t-app=2-1", "t-tool=2-1")
	})
}
