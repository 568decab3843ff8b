package pkg

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestJournalIsNewerThanStatus(t *testing.T) {
	stanza := func(name, status, more string) string {
		return "Package: " + name + "\nStatus: " + status + "\nArchitecture: all\n" + more + "\n"
	}
	all := parseStatus([]string{
		stanza("whole", "install ok installed", "Version: 1\nProvides: x (= 2), y\nDescription: d\n Version: 9\n") +
			stanza("removed", "deinstall ok config-files", "Version: 1\nProvides: z\n") +
			stanza("upgrading", "install ok installed", "Version: 1\nProvides: w\n") +
			"Package: whole\nStatus: hold ok not-installed\nArchitecture: " + runtime.GOARCH + "\n\n" +
			"Package: foreign\nStatus: install ok installed\nArchitecture: s390x\nMulti-Arch: foreign\nVersion: 1\nProvides: v\n",
		stanza("upgrading", "install reinstreq half-installed", "Version: 1\nProvides: w\n"),
		stanza("new", "install reinstreq half-installed", ""),
	})
	for name, want := range map[string]string{
		"whole": "1", "removed": "absent", "upgrading": "1 (half-installed)", "new": "unknown (half-installed)",
		"foreign": "absent", "foreign:s390x": "1",
	} {
		if got := all.find(name).String(); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if p := all.providers; !all.interrupted || p["v"] == nil || p["x"] == nil || p["y"] == nil || p["z"] != nil || p["w"] != nil {
		t.Errorf("interrupted is %v, and provided are %v", all.interrupted, p)
	}
}

// BenchmarkNoChange is a run's work for 100 steps on a host with 1,000 packages.
func BenchmarkNoChange(b *testing.B) {
	if !testhost.Enter(b, testhost.Container) {
		return
	}
	var status strings.Builder
	var steps []*Package
	for i := range 1000 {
		fmt.Fprintf(&status, "Package: p%d\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n%sDescription: d\n%s\n",
			i, strings.Repeat("Depends: libc6 (>= 2.34), libssl3\n", 10), strings.Repeat(" One line of the description of a package, of the usual length.\n", 10))
		if i%10 == 0 {
			steps = append(steps, &Package{Name: fmt.Sprint("p", i)})
		}
	}
	if err := os.WriteFile(dpkgStatus, []byte(status.String()), 0o644); err != nil {
		b.Fatal(err)
	}
	h := steptest.NewHost(b)
	b.ReportAllocs()
	for b.Loop() {
		h.InvalidateCache()
		for _, p := range steps {
			if err := p.Prepare(b.Context(), h.Host, h.Memo); err != nil {
				b.Fatal(err)
			}
			if change, err := p.Check(b.Context(), h.Host, h.Turn(p)); err != nil || change.Action != "" {
				b.Fatal(change, err)
			}
		}
	}
}
