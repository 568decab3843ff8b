package pkg

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/pkgtest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

type built = pkgtest.Package

// A fixture is a test host with a repository. Its packages' names begin with t-.
type fixture struct {
	*steptest.Host
	repo *pkgtest.Repo
	list string
	t    *testing.T
}

func withApt(t *testing.T) fixture {
	const list = `dpkg-query -W -f '${db:Status-Status} ${Package}=${Version}\n' | sed -n 's/^installed t-/t-/p'`
	return fixture{steptest.NewHost(t), pkgtest.Apt(t), list, t}
}

func withDNF(t *testing.T) fixture {
	return fixture{steptest.NewHost(t), pkgtest.DNF(t), `rpm -qa --qf '%{NAME}=%{EVR}\n' 't-*' | sort`, t}
}

// holds asks the package manager itself what is fully installed.
func (f fixture) holds(packages ...string) {
	f.t.Helper()
	f.Expect(f.list, strings.Join(packages, "\n"))
}

func (f fixture) refreshed(want bool) {
	f.t.Helper()
	if got := f.repo.Refreshes.Swap(0); got > 0 != want {
		f.t.Fatalf("the index was asked for %d times, want a refresh to be %v", got, want)
	}
}

func (f fixture) batch(packages ...*Package) error {
	f.t.Helper()
	var steps []step.Step
	for _, p := range packages {
		if _, err := f.Plan(p); err != nil {
			f.t.Fatal(err)
		}
		steps = append(steps, p)
	}
	return Kind().Batch(f.t.Context(), f.Host.Host, f.Turn(steps[0]).Memo, steps)
}

func (f fixture) prepare(p *Package) {
	f.t.Helper()
	f.InvalidateCache()
	if err := p.Prepare(f.t.Context(), f.Host.Host, f.Memo); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) anHourPasses() {
	f.t.Helper()
	sources, _, _ := strings.Cut(f.Memo.Get(triedNote), " ")
	if err := f.Memo.Set(triedNote, sources+" "+time.Now().Add(-maxIndexAge).Format(time.RFC3339)); err != nil {
		f.t.Fatal(err)
	}
}

// quiet fails the test unless p is converged, and needs no program to know it.
func (f fixture) quiet(p *Package) {
	f.t.Helper()
	f.Proc.Env = []string{"PATH=" + os.DevNull}
	defer func() { f.Proc.Env = nil }()
	f.Converge(p, "")
}
