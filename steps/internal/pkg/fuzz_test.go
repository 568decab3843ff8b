package pkg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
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

func FuzzRPMDatabase(f *testing.F) {
	database := func(pageSize int, pages ...string) (file []byte) {
		pages[0] = fmt.Sprintf("%s%s%82s%s", sqliteMagic, binary.BigEndian.AppendUint16(nil, uint16(pageSize)), "", pages[0])
		for _, page := range pages {
			file = append(append(file, page...), make([]byte, pageSize-len(page))...)
		}
		return file
	}
	f.Add(database(512, "\x0d\x00\x00\x00\x00tableNameName\x02CREATE TABLE", "\x05\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03", "\x0d"))
	// Each of 1,000 cells names the same page.
	fan := func(to string) string {
		return "\x05\x00\x00\x03\xe8\x00\x00\x00\x00\x00\x00" + to + strings.Repeat("\x0f\x00", 1000)
	}
	shared := database(4096, fan("\x02"), "\x0d")
	shared[0x0f03] = 2
	f.Add(shared)
	f.Fuzz(func(t *testing.T, file []byte) {
		fuzztest.Bounded(t, 2<<20, 100, len(file), func() { _, _ = digestTables(bytes.NewReader(file), "Name") })
	})
}
