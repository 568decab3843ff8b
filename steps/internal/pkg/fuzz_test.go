package pkg

import (
	"reflect"
	"strings"
	"testing"
)

func FuzzDpkgStatus(f *testing.F) {
	f.Add("Package: a\nStatus: hold ok installed\nArchitecture: all\nVersion: 1:2-3\nProvides: b (= 1), c\nDescription: d\n Package: e\n\n" +
		"Package: f\nStatus: install reinstreq half-installed\nArchitecture: i386\n")
	f.Fuzz(func(t *testing.T, text string) {
		const last = "Package: last\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n"
		all := parseStatus([]string{text, last})
		if got := all.find("last").String(); got != "1" {
			t.Fatalf("the journal's package is %s", got)
		}
		for _, providers := range all.providers {
			for _, name := range providers {
				if !all.has(name, func(string) bool { return true }) {
					t.Fatalf("%s provides, but is %s", name, all.find(name))
				}
			}
		}
	})
}

func FuzzAptPolicy(f *testing.F) {
	f.Add("a:i386:\n  Installed: 1\n  Candidate: 2\n  Version table:\n     2 500 (phased 10%)\n        500 file:/repo ./ Packages\n *** 1 100\n        100 /var/lib/dpkg/status\n")
	f.Fuzz(func(t *testing.T, output string) {
		const last = "\nlast:\n  Candidate: 7\n  Version table:\n     7 500\n        500 file:/repo ./ Packages\n"
		if got, want := parsePolicies(output + last)["last"], parsePolicies(last)["last"]; got.candidate != "7" || !reflect.DeepEqual(got, want) {
			t.Fatalf("the text before it changes %+v to %+v", want, got)
		}
	})
}

func FuzzRPMOutput(f *testing.F) {
	f.Add("a x86_64 0:1-2 a libc.so.6()(64bit) b\nshort line\na.x86_64 1-3 base\n")
	f.Add("Installing:\n a x86_64 1-2 base 1 k\n     replacing  b.x86_64 1-1\n")
	f.Fuzz(func(t *testing.T, output string) {
		installed := parseRPMList(withUsableProvides(output))
		if all := parseRPMList(output); !reflect.DeepEqual(installed.entries, all.entries) {
			t.Fatalf("dropping provides changes %v to %v", all.entries, installed.entries)
		}
		for line := range strings.Lines(parseUpgrades(output, installed)) {
			if name, _, _ := strings.Cut(line, " "); !installed.find(name).present() {
				t.Fatalf("%q is not installed, but has an upgrade", name)
			}
		}
		for name, versions := range parseOffers(output) {
			if len(versions) == 0 {
				t.Fatalf("%q is offered in no version", name)
			}
		}
		for _, name := range parseTable(output).obsolete {
			if name == "" || !strings.Contains(output, name) {
				t.Fatalf("%q is replaced", name)
			}
		}
	})
}

func FuzzRPMVersions(f *testing.F) {
	f.Add("1:1.0~rc1-2.el9", "1.00^git1-a", "1.0a")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		ab, bc := compareRPM(a, b), compareRPM(b, c)
		if compareRPM(a, a) != 0 || ab != -compareRPM(b, a) || ab == bc && compareRPM(a, c) != ab {
			t.Fatal("they are in no order")
		}
	})
}
