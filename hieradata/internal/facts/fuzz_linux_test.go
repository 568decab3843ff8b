package facts

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func FuzzFactsFile(f *testing.F) {
	for _, seed := range []string{"role=web\n", "n = 1\n[a]\nb = [2]\n", `{"a": {"b": 1}}`, "# c\na: 2024-01-01\n1: [:b]\n", "#!/bin/sh\n", "- a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := Parse("f", data)
		if fuzztest.Placed(t, err, "f", data); err == nil && !value.Type().IsObjectType() {
			t.Fatalf("the facts are %#v", value)
		}
	})
}

// Every file of the host has the same text, whose lines each reader sorts out.
func FuzzHostFiles(f *testing.F) {
	f.Add("ID=debian\nID_LIKE='a b'\nNAME=\"A B\"\nVERSION=\"12 (x)\"\nVERSION_ID=12\n")
	f.Add("ID=rocky\nID_LIKE=rhel\nRocky Linux release 9.3 (Blue Onyx)")
	f.Add("processor: 0\nphysical id: 0\ncpu cores: 2\ncpu MHz: 2400\nmodel name: x\nflags: a hypervisor\nMemTotal: 8 kB\nMemFree: 1 kB\n")
	f.Add("127.0.1.1 web.example.com web # c\nsearch example.com\neth0 00000000 0 0 0 0 0 00000000\ncontainer=lxc\x00")
	f.Fuzz(func(t *testing.T, text string) {
		files := fstest.MapFS{}
		for name := range strings.FieldsSeq("etc/os-release etc/debian_version etc/redhat-release etc/hosts etc/resolv.conf proc/cpuinfo " +
			"proc/meminfo proc/net/route proc/net/ipv6_route proc/1/environ sys/class/dmi/id/chassis_type sys/class/dmi/id/product_name") {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		h := host{root: files, kernel: "Linux", machine: "x86_64", name: "web"}
		system, err := h.system()
		if err != nil {
			t.Fatal(err)
		}
		cpus := h.table("proc/cpuinfo")
		all := group{}
		all.text("virtual", h.virtual(cpus))
		for i, g := range []group{system, h.networking(nil, h.defaultRoute()), h.processors(cpus), h.memory(), h.dmi()} {
			all.group(strconv.Itoa(i), g)
		}
		for _, value := range cty.DeepValues(cty.ObjectVal(all)) {
			if value.Type() == cty.String && !utf8.ValidString(value.AsString()) {
				t.Fatalf("a fact is %q, which is not UTF-8", value.AsString())
			}
		}
	})
}

func FuzzLinkAttributes(f *testing.F) {
	f.Add([]byte("\x07\x00\x03\x00lo\x00\x00\x08\x00\x04\x00\x00\x00\x01\x00\xff\x00\x01\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var table attributeTable
		table.read(data)
		if size := len(bytes.Join(table[:], nil)); size > len(data) {
			t.Fatalf("the attributes have %d bytes", size)
		}
	})
}
