package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testhost"
)

// workload returns a config of n steps. Of each hundred, 2 are groups, 3 users,
// 10 folders, 80 files of 1 KiB with an owner and a mode, and 5 guarded commands.
func workload(root string, n int) string {
	var config strings.Builder
	for block := range n / 100 {
		group := func(i int) string { return fmt.Sprintf("benchg%d", 2*block+i%2) }
		user := func(i int) string { return fmt.Sprintf("benchu%d", 3*block+i%3) }
		dir := func(i int) string { return fmt.Sprintf("%s/d%d", root, 10*block+i%10) }
		for i := range 2 {
			fmt.Fprintf(&config, "[[group]]\nname = %q\n\n", group(i))
		}
		for i := range 3 {
			fmt.Fprintf(&config, "[[user]]\nname = %q\ngroups = [%q]\nshell = \"/bin/bash\"\n\n", user(i), group(i))
		}
		for i := range 10 {
			fmt.Fprintf(&config, "[[directory]]\ndest = %q\nperms = 755\nuser = %q\ngroup = %q\n\n", dir(i), user(i), group(i))
		}
		for i := range 80 {
			var content strings.Builder
			for line := range 32 {
				fmt.Fprintf(&content, "setting_%02d = %08d.%08d.\n", line, block, i)
			}
			fmt.Fprintf(&config, "[[file]]\ndest = \"%s/f%d.conf\"\ncontent = %q\nperms = 644\nuser = %q\ngroup = %q\n\n", dir(i), i, &content, user(i), group(i))
		}
		for i := range 5 {
			fmt.Fprintf(&config, "[[exec]]\ncmd = \"touch %s/done\"\ncreates = \"%[1]s/done\"\n\n", dir(i))
		}
	}
	return config.String()
}

// BenchmarkNoChangeRun times the whole process, from its start through the poll
// of a real git server to its exit, on a host that has converged.
func BenchmarkNoChangeRun(b *testing.B) {
	if !testhost.Enter(b, testhost.Container, testhost.WithAgent) {
		return
	}
	const steps = 1000
	// The temporary folder is on a real file system, which the container's root may not be.
	dir, repo := b.TempDir(), gittest.New(b)
	repo.Commit(map[string]string{"site.toml": workload(dir+"/managed", steps)})
	run := []string{"run", "--once", "--state-dir", dir + "/state", "--source", gittest.HTTP(b, repo).URL}
	if first := succeed(b, run...); first.Changed != steps {
		b.Fatalf("the first run changed %d steps, want %d", first.Changed, steps)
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
