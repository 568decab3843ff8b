package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestDaemonRunsOnSighupAndIsQuiet(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "")
	first := d.push(d.fileStep("motd", "one"))
	d.start(testhost.Binary(t))
	d.wantRun("Converged at " + first[:12] + ": 1 changed")
	if status := d.status(); d.timesHeard("READY=1") != 1 || status.Revision != first || status.Daemon.PID != d.cmd.Process.Pid {
		t.Fatalf("%+v", status)
	}
	if output, err := d.command(testhost.Binary(t), "run").CombinedOutput(); err == nil || !strings.Contains(string(output), "a daemon is running") {
		t.Fatalf("a second daemon: %v\n%s", err, output)
	}

	// Neither a run that changes nothing nor a problem that lasts is logged.
	for _, want := range []string{"Converged", "Failed"} {
		log := d.read("log")
		d.signal(syscall.SIGHUP)
		if d.wantRun(want); d.read("log") != log {
			t.Fatalf("the log was\n%s\nand is now\n%s", log, d.read("log"))
		}
		d.push("[[" + want + "]]\n")
		d.signal(syscall.SIGHUP)
		d.wantRun("Failed at " + first[:12])
	}
	for _, want := range []string{"changed file.motd", "Error: cannot compile revision", "site.toml:1"} {
		if !strings.Contains(d.read("log"), want) {
			t.Errorf("the log lacks %q:\n%s", want, d.read("log"))
		}
	}

	d.signal(syscall.SIGKILL)
	_ = d.cmd.Wait()
	if status := d.status(); status.Daemon.Running || !status.Daemon.NextRun.IsZero() {
		t.Errorf("after a kill: %+v", status.Daemon)
	}
}

func TestPauseAndSigtermLetTheStepFinish(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "")
	d.push(d.slowStep("a"), d.fileStep("fixed", "x"), d.slowStep("b"), d.slowStep("c"), d.fileStep("last", "x"))
	d.start(testhost.Binary(t))
	pauseDuring := func(step string, args ...string) {
		t.Helper()
		d.await("step "+step, func() bool { return d.exists(step + ".began") })
		pause := d.command("/bin/sh", append([]string{"-c", fmt.Sprintf(`"$@" 2>%s.told && test -e %[1]s.ended`, d.path(step)), "-", testhost.Binary(t), "pause"}, args...)...)
		if err := pause.Start(); err != nil {
			t.Fatal(err)
		}
		d.await("pause to wait", func() bool { return strings.Contains(d.read(step+".told"), "Waiting for the current step") })
		gittest.Write(t, d.dir, map[string]string{step + ".go": ""})
		if err := pause.Wait(); err != nil {
			t.Fatalf("pause returned before the step had ended: %v\n%s", err, d.read(step+".told"))
		}
	}
	pauseDuring("a", "file.fixed") // returns although the run goes on
	pauseDuring("b")
	if d.wantRun("Paused"); d.exists("fixed") || d.exists("c.began") {
		t.Fatalf("a paused step ran\n%s", d.read("log"))
	}

	if err := d.command(testhost.Binary(t), "resume").Run(); err != nil {
		t.Fatal(err)
	}
	d.signal(syscall.SIGHUP)
	d.await("the status line", func() bool { return d.timesHeard("STATUS=Running exec.c") > 0 })
	d.signal(syscall.SIGHUP) // must not end the step
	d.signal(syscall.SIGTERM)
	pings := d.timesHeard("WATCHDOG=1")
	d.await("the watchdog", func() bool { return d.timesHeard("STOPPING=1") == 1 && d.timesHeard("WATCHDOG=1") > pings })
	gittest.Write(t, d.dir, map[string]string{"c.go": ""})
	if err := d.cmd.Wait(); err != nil || !d.exists("c.ended") || d.exists("last") {
		t.Fatalf("%v\n%s", err, d.read("log"))
	}
	if err := d.command(testhost.Binary(t), "run", "--once").Run(); err != nil || !d.exists("last") {
		t.Fatalf("the next run did not finish the work: %v", err)
	}
}

func TestSigtermDoesNotWaitForASilentSource(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "")
	gittest.Write(t, d.dir, map[string]string{"agent.toml": fmt.Sprintf("source = 'http://%s/a.git'", gittest.Silent(t))})
	d.start(testhost.Binary(t))
	d.await("the run", func() bool { return d.exists("state/format") })
	d.signal(syscall.SIGTERM)
	if err := d.cmd.Wait(); err != nil || d.status().LastRun != nil {
		t.Fatalf("%v, %+v\n%s", err, d.status().LastRun, d.read("log"))
	}
}

func TestDaemonBecomesItsReplacement(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "report.metrics_textfile = 'agent.prom'")
	program := d.path("hpt-agent")
	shell(t, fmt.Sprintf("cp %s %s; cp %[2]s %[2]s.new", testhost.Binary(t), program))
	d.push(d.fileStep("motd", "one"))
	d.start(program)
	d.wantRun("Converged")

	shell(t, "rm "+program)
	d.signal(syscall.SIGHUP)
	d.wantRun("Converged")
	// This one can tell its version, and no more.
	gittest.Write(t, d.dir, map[string]string{"crash": "#!/bin/sh\ntest $1 = version || { echo 'panic: early' >&2; exit 2; }\n"})
	shell(t, fmt.Sprintf("chmod +x %s; mv %[1]s %s", d.path("crash"), program))
	for range 2 {
		d.signal(syscall.SIGHUP)
		d.wantRun("Converged")
	}
	if strings.Count(d.read("log"), "panic: early") != 1 || !strings.Contains(d.read("agent.prom"), "hpt_agent_upgrade_error 1") {
		t.Errorf("the log is\n%s\nand the metrics are\n%s", d.read("log"), d.read("agent.prom"))
	}

	// As a package does it: the file is replaced, and the reload comes in the middle of the run.
	d.push(fmt.Sprintf("[[exec]]\ncmd = 'mv %s.new %[1]s; kill -HUP %d'\n", program, d.cmd.Process.Pid), d.fileStep("motd", "two"))
	d.signal(syscall.SIGHUP)
	d.wantRun(": 2 changed")
	d.wantRun(": 0 changed")
	shell(t, fmt.Sprintf("test /proc/%d/exe -ef %s", d.cmd.Process.Pid, program))
	if ready := d.timesHeard("READY=1"); ready != 2 {
		t.Errorf("it was ready %d times", ready)
	}
	d.signal(syscall.SIGHUP)
	d.wantRun("Converged")
}

func TestSigtermEndsAStepThatOutlastsTheGrace(t *testing.T) {
	for signals, want := range map[int]time.Duration{1: stopGrace, 2: 0} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			asked, terminations := newRequests(cancel, func() {}), make(chan os.Signal)
			go asked.relay(ctx, nil, terminations)
			began := time.Now()
			for range signals {
				terminations <- syscall.SIGTERM
			}
			<-asked.stop
			if <-ctx.Done(); time.Since(began) != want {
				t.Errorf("after %d signals the step had %s, want %s", signals, time.Since(began), want)
			}
		})
	}
	unit, _ := os.ReadFile("../../packaging/hpt-agent.service")
	if want := fmt.Sprintf("\nTimeoutStopSec=%.0fmin\n", stopGrace.Minutes()+1); !strings.Contains(string(unit), want) {
		t.Errorf("systemd must outwait the grace, but the unit lacks %q", want)
	}
}

func TestWatchdogOutwaitsALongStepButNotAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var lastPing atomic.Pointer[time.Time]
		dog := &watchdog{limit: 3 * time.Minute}
		dog.expect(time.Hour)
		go dog.feed(ctx, func() { lastPing.Store(new(time.Now())) }, func() {})
		time.Sleep(time.Hour)
		if silent := time.Since(*lastPing.Load()); silent > dog.limit/2 {
			t.Errorf("during the step, systemd heard nothing for %s", silent)
		}
		time.Sleep(5 * time.Minute)
		if silent := time.Since(*lastPing.Load()); silent <= dog.limit {
			t.Errorf("with the daemon hung, systemd was pinged %s ago", silent)
		}
	})
}
