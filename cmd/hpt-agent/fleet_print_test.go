package main

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
)

func TestFleetShowsTheDriftOfHostsThatOnlyReport(t *testing.T) {
	var fleet converge.Fleet
	const hosts = `{"hosts": [{"host": "a", "drift": 1}, {"host": "b", "drift": 3}, {"host": "c"}, {"host": "d", "drift": 1}]}`
	if err := json.Unmarshal([]byte(hosts), &fleet); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	c := &cli{out: bufio.NewWriter(&out)}
	c.printFleet(&fleet)
	_ = c.out.Flush()
	if want := "\nDrift\n  3 steps would change\n    1 host: b\n  1 step would change\n    2 hosts: a, d\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("got:\n%s", &out)
	}
}

func TestFleetShowsPinsTheHaltAndLeases(t *testing.T) {
	v := markedUpFleet(t, "\x1b[2J\n")
	v.Leases[0].Host = v.Silent[0]
	var out strings.Builder
	c := &cli{out: bufio.NewWriter(&out)}
	c.printFleet(v.Fleet)
	c.printFleetHost(v, v.Hosts[0])
	_ = c.out.Flush()
	wantLines(t, out.String(), shownFields...)
	wantLines(t, out.String(), `^Halted\n.*Halt.Reason\n    by .*Halt.By, \d+\w ago`, `^Pins\n.*Pin.Reason\n    by .*Pin.By, \d+\w ago, until `,
		`^Leases\n.*by a host that is silent\n.*fleet release`, `last heard from 24h ago`)
	if strings.Contains(out.String(), "\x1b") || strings.Contains(out.String(), "\n.") {
		t.Errorf("a host has steered the terminal, or begun a line:\n%q", &out)
	}
}
