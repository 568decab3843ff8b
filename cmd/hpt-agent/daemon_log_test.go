package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAVerboseDaemonLogsAllOfAFailedCommandsOutput(t *testing.T) {
	output := "the first line\n" + strings.Repeat("a later line\n", shownOutputLines)
	report := &converge.Report{Steps: []converge.StepReport{{Address: "exec.build", Result: "failed", Output: output}}}
	for _, verbose := range []bool{false, true} {
		message := (&daemonLog{verbose: verbose}).entries(report, false)[0].Message
		if strings.Contains(message, "the first line") != verbose || strings.Contains(message, "--verbose") == verbose {
			t.Errorf("with verbose = %t, the entry is:\n%s", verbose, message)
		}
	}
}

func TestTheDaemonLogsWhatARevisionDidBeforeItsRollback(t *testing.T) {
	t.Parallel()
	d := newDaemonProcess(t, "")
	d.push(d.fileStep("conf", "1"))
	d.repo.Push()
	d.start(testhost.Binary(t))
	d.wantRun("")
	bad := d.push(d.fileStep("conf", "22"), "[resource.exec.build]\ncmd = 'echo reason-$((40+2)); seq 100; exit 1'\n")
	d.repo.Push()
	for range 2 {
		d.signal(syscall.SIGHUP)
		d.wantRun("")
	}
	for _, want := range []string{"Under " + bad[:12] + ": changed file.conf", "Under " + bad[:12] + ": failed exec.build", "| reason-42\n"} {
		if log := d.read("log"); !strings.Contains(log, want) {
			t.Errorf("the log lacks %q:\n%s", want, log)
		}
	}
}
