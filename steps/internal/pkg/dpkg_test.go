package pkg

import (
	"fmt"
	"strings"
	"testing"
)

func TestJournalIsNewerThanStatus(t *testing.T) {
	stanza := func(name, status, more string) string {
		return "Package: " + name + "\nStatus: " + status + "\nArchitecture: all\n" + more + "\n"
	}
	all := parseStatus([]string{
		stanza("whole", "install ok installed", "Version: 1\nProvides: x (= 2), y\nDescription: d\n Version: 9\n") +
			stanza("removed", "deinstall ok config-files", "Version: 1\nProvides: z\n") +
			stanza("upgrading", "install ok installed", "Version: 1\nProvides: w\n") +
			"Package: foreign\nStatus: install ok installed\nArchitecture: s390x\nVersion: 1\n",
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
	if p := all.providers; !all.interrupted || p["x"] == nil || p["y"] == nil || p["z"] != nil || p["w"] != nil {
		t.Errorf("interrupted is %v, and provided are %v", all.interrupted, p)
	}
}

func BenchmarkStatusOfAThousandPackages(b *testing.B) {
	var status strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&status, "Package: p%d\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n%sDescription: d\n%s\n",
			i, strings.Repeat("Depends: libc6 (>= 2.34), libssl3\n", 10), strings.Repeat(" One line of the description of a package, of the usual length.\n", 10))
	}
	for b.Loop() {
		parseStatus([]string{status.String()})
	}
}
