package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Nothing here waits for a run, so that "make race" sees signals and scrapes meet
// every stage of one.
func TestDaemonConvergesUnderPushesSignalsAndScrapes(t *testing.T) {
	t.Parallel()
	metrics := unusedAddress(t)
	d := newDaemonProcess(t, fmt.Sprintf("report.metrics_listen = %q", metrics))
	d.push(d.fileStep("motd", "first"))
	d.start(testhost.Binary(t))
	d.wantRun("Converged")

	extras := []string{"", "[[exec]]\ncmd = 'echo ran'\nalways = true\n", "[[check]]\ncmd = 'false'\nwithin = '0s'\n", "[[unknown]]\n"}
	random := rand.New(rand.NewPCG(14, 1))
	for round := range 12 {
		d.push(d.fileStep("motd", fmt.Sprint(round)), extras[round%len(extras)])
		for range 1 + random.IntN(3) {
			d.signal(syscall.SIGHUP)
			scrapeMetrics(t, metrics)
		}
		if random.IntN(3) == 0 {
			d.status()
		}
	}

	last := d.push(d.fileStep("motd", "last"))
	d.signal(syscall.SIGHUP)
	d.await("the last revision", func() bool {
		scrapeMetrics(t, metrics)
		return d.read("motd") == "last" && d.status().Revision == last
	})
	d.signal(syscall.SIGHUP)
	d.signal(syscall.SIGTERM)
	if err := d.cmd.Wait(); err != nil || strings.Contains(d.read("log"), "DATA RACE") {
		t.Fatalf("%v\n%s", err, d.read("log"))
	}
}

func unusedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
