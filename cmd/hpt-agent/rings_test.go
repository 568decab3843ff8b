package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A ringDaemon runs once at its start, and then only when it is woken. So the
// test chooses who looks when, and costs the same on a slow machine.
type ringDaemon struct {
	ringHost
	process *os.Process
	stop    func()
	// owed is how many runs it has been asked for.
	owed int
	// read is how much of its log has been judged.
	read int
}

func (s *ringSite) daemon(name, ring string, extra ...string) *ringDaemon {
	h := s.host(name, ring, append(extra, `schedule = "@every 87600h"`)...)
	log, err := os.Create(filepath.Join(h.home, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd := h.agent("run", "--json", "--verbose")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	s.t.Cleanup(stop)
	return &ringDaemon{ringHost: h, process: cmd.Process, stop: stop, owed: 1}
}

// wantRound has the daemons run once more, all together, and end on a version.
func wantRound(t *testing.T, daemons []*ringDaemon, version string) {
	t.Helper()
	for _, d := range daemons {
		d.wake()
	}
	wantVersion(t, daemons, version)
}

func (d *ringDaemon) wake() {
	d.owed++
	if err := d.process.Signal(syscall.SIGHUP); err != nil {
		d.t.Fatal(err)
	}
}

// wantVersion first waits until each log sums up the runs that are owed. On a busy machine
// the bucket may be too slow for one, and the next must make up for it, as on any host.
func wantVersion(t *testing.T, daemons []*ringDaemon, version string) {
	t.Helper()
	deadline := time.Now().Add(5 * time.Minute)
	for _, d := range daemons {
		var log []byte
		for ; time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			log, _ = os.ReadFile(filepath.Join(d.home, "log"))
			if strings.Count(string(log), `"status":`) < d.owed {
				continue
			}
			fresh := string(log[d.read:])
			d.read = len(log)
			if !strings.Contains(fresh, "the report bucket: ") && !strings.Contains(fresh, "cannot read the marks") {
				break
			}
			t.Logf("%s runs again, after:\n%s", d.name, fresh)
			d.wake()
		}
		if d.version() != version || time.Now().After(deadline) {
			t.Fatalf("%s has version %q, want %q after %d runs:\n%s", d.name, d.version(), version, d.owed, log)
		}
	}
}

func TestTwentyDaemonsInThreeRings(t *testing.T) {
	t.Parallel()
	const soak = 200 * time.Millisecond
	s := newRingSite(t, map[string]string{
		"canary": fmt.Sprintf("{ring: canary, soak: %s}", soak),
		"early":  fmt.Sprintf("{ring: early, after: canary, min_hosts: 2, soak: %s}", soak),
		"main":   "{ring: main, after: early, min_hosts: 4}",
	})
	s.push(ringConfig("1"))
	start := func(ring string, size int) (daemons []*ringDaemon) {
		for i := range size {
			daemons = append(daemons, s.daemon(fmt.Sprint(ring, i), ring))
		}
		return daemons
	}
	endSoak := func(daemons []*ringDaemon, version string) {
		t.Helper()
		time.Sleep(soak)
		wantRound(t, daemons, version)
	}
	canary, early, main := start("canary", 3), start("early", 5), start("main", 12)
	later := slices.Concat(early, main)
	wantVersion(t, slices.Concat(canary, later), "1")
	endSoak(slices.Concat(canary, early), "1")

	t.Log("A bad commit reaches only the first ring.")
	bad := s.push(ringConfig("2") + "[[exec]]\ncmd = \"touch ${{ facts.home }}/reached\"\n" + ringCheck("reached"))
	wantWait := s.startFleet("--timeout 5m --wait " + bad)
	wantRound(t, canary, "1")
	wantWait(1, "failed on canary", "rolled back")
	s.wantFleet("--ring main --timeout 5m --wait "+bad[:7], 1, "failed on canary")
	wantRound(t, later, "1")
	s.wantFleet("", 0, "ring early is stalled", "failed in ring canary", "rolled_back")
	s.wantFleet("--json --ring early --wait "+bad, 1, `"stalled": true`, `"state": "failed"`, `"refusing": [`+"\n")

	t.Log("A good one reaches all, in ring order, each after a soak by min_hosts before it.")
	good := s.push(ringConfig("3"))
	wantWait = s.startFleet("--timeout 5m --wait " + good)
	wantRound(t, canary, "3")
	endSoak(canary[:1], "3")
	wantRound(t, early, "1")
	wantRound(t, canary[1:], "3")
	wantRound(t, early, "3")
	endSoak(early[:3], "3")
	wantRound(t, main, "1")
	wantRound(t, early[3:], "3")
	wantRound(t, main, "3")
	wantWait(0, "is on 20 hosts")
	if reached, _ := filepath.Glob(filepath.Join(s.dir, "*", "reached")); len(reached) != len(canary) || strings.Count(fmt.Sprint(reached), "/canary") != len(canary) {
		t.Errorf("the bad commit ran in %q", reached)
	}
	s.wantFleet("--timeout 5m --wait "+bad, 0, "is on 20 hosts") // by its descendant

	t.Log("With the first ring dead, only an urgent commit gets through.")
	for _, d := range canary {
		d.stop()
	}
	stuck := s.push(ringConfig("4"))
	wantRound(t, early, "3")
	s.wantFleet("--timeout 2s --wait "+stuck, 1, "gave up waiting")
	urgent := s.push(ringConfig("5"), "Hpt-Rollout: now")
	wantRound(t, later, "5")
	s.wantFleet("--ring main --timeout 5m --wait "+urgent, 0, "is on 12 hosts")
	for _, d := range canary {
		s.wantFleet("forget "+d.name, 0, "Forgot")
	}
	s.wantFleet("--timeout 5m --wait "+urgent, 0, "is on 17 hosts")
}
