package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// BenchmarkNoChangeRun times the whole process, from its start through the poll
// of a real git server to its exit, on a host that has converged.
func BenchmarkNoChangeRun(b *testing.B) {
	if !testhost.Enter(b, testhost.Container, testhost.WithAgent) {
		return
	}
	const steps = 1000
	// The temporary folder is on a real file system, which the container's root may not be.
	dir, repo := b.TempDir(), gittest.New(b)
	load, err := workload.New(dir+"/managed", steps)
	if err != nil {
		b.Fatal(err)
	}
	repo.Commit(map[string]string{"site.toml": load.Spell(workload.TOML)})
	run := []string{"run", "--once", "--state-dir", dir + "/state", "--source", gittest.HTTP(b, repo).URL}
	if first := succeed(b, run...); first.Changed != steps-len(load.Packages) {
		b.Fatalf("the first run changed %d steps, want all %d but the packages", first.Changed, steps)
	}
	run = append(run, "--detailed-exitcode")
	for b.Loop() {
		if output, err := exec.Command(testhost.Binary(b), run...).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
	b.ReportMetric(peakMiB(b, run), "peak-MiB")
}

// peakMiB measures through a small parent: the kernel's figure for a child of
// this process would count this process's memory too.
func peakMiB(b *testing.B, run []string) float64 {
	const runs = 5
	file, peak := filepath.Join(b.TempDir(), "kib"), 0
	for range runs {
		kib, err := strconv.Atoi(shell(b, fmt.Sprintf("/usr/bin/time -f %%M -o %s %s %s >/dev/null; cat %[1]s", file, testhost.Binary(b), strings.Join(run, " "))))
		if err != nil {
			b.Fatal(err)
		}
		peak = max(peak, kib)
	}
	return float64(peak) / 1024
}
