package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// BenchmarkDaemonEndurance takes the real daemon through 2,000 runs and 200
// revisions, of which every tenth does not compile. It fails if the second half
// needs more than the first. Caches fill and are cleared in cycles, so for
// the state it compares the peaks.
func BenchmarkDaemonEndurance(b *testing.B) {
	// The limit is on memory that no file backs. It allows for the daemon's 12 MiB of spare heap.
	const revisions, runsEach, idleLimitMiB = 200, 10, 24
	for b.Loop() {
		d := newDaemonProcess(b, "report.metrics_textfile = 'agent.prom'")
		var rss, heap, descriptors, stateKiB, stateFiles []float64
		for revision := range revisions {
			verdict := "Converged"
			if revision%10 == 5 {
				verdict = "Failed"
				d.push(fmt.Sprintf("[[unknown%d]]\n", revision))
			} else {
				d.push(d.enduranceSteps(revision)...)
			}
			for range runsEach {
				if d.cmd == nil {
					d.start(testhost.Binary(b))
				} else {
					d.signal(syscall.SIGHUP)
				}
				d.wantRun(verdict)
			}
			// These take long enough for the daemon to have gone idle.
			stateKiB = append(stateKiB, shellNumber(b, "du -sk "+d.path("state")+" | cut -f1"))
			stateFiles = append(stateFiles, shellNumber(b, "find "+d.path("state")+" | wc -l"))
			rss, heap = append(rss, d.memoryMiB("VmRSS:")), append(heap, d.memoryMiB("RssAnon:"))
			descriptors = append(descriptors, shellNumber(b, fmt.Sprintf("ls /proc/%d/fd | wc -l", d.cmd.Process.Pid)))
		}
		for _, c := range []struct {
			unit    string
			samples []float64
			level   func([]float64) float64
			slack   float64
		}{
			{"idle-MiB", rss, medianOf, 1},
			{"anon-MiB", heap, medianOf, 0.5},
			{"descriptors", descriptors, medianOf, 0},
			// The mirror gains about 1 KiB with each of these commits, until it is fetched afresh.
			{"state-KiB", stateKiB, slices.Max[[]float64], 64 + revisions/2},
			{"state-files", stateFiles, slices.Max[[]float64], 4},
		} {
			first, second := c.level(c.samples[:revisions/2]), c.level(c.samples[revisions/2:])
			b.ReportMetric(second, c.unit)
			if b.Logf("%s: %.1f, then %.1f", c.unit, first, second); second > first+c.slack {
				b.Errorf("%s is still growing: %.0f", c.unit, c.samples)
			}
		}
		if peak := slices.Max(heap); peak >= idleLimitMiB {
			b.Errorf("the idle daemon held %.1f MiB", peak)
		}
	}
}

// enduranceSteps has each revision change a file, run a refresh, add a file and
// drop the last one's, beside a hundred files that stay as they are. The added files
// take turns with 20 names, since the state keeps a record of each path that was written.
func (d *daemonProcess) enduranceSteps(revision int) []string {
	steps := []string{
		d.fileStep("version", strconv.Itoa(revision)) + "notify = ['exec.reload']\n",
		d.fileStep(fmt.Sprint("only", revision%20), "x"),
		"[resource.exec.reload]\ncmd = 'true'\nrefresh_only = true\n",
	}
	for i := range 100 {
		steps = append(steps, d.fileStep(fmt.Sprint("file", i), strings.Repeat("setting = value\n", 64)))
	}
	return steps
}

func (d *daemonProcess) memoryMiB(field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), field)
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		d.Fatalf("%s %v", field, err)
	}
	return kib / 1024
}

func medianOf(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func shellNumber(t testing.TB, script string) float64 {
	number, err := strconv.ParseFloat(shell(t, script), 64)
	if err != nil {
		t.Fatal(err)
	}
	return number
}
