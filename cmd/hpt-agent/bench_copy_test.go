package main

import (
	"strconv"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// BenchmarkHugeCopy copies a 2 GiB src, and compares it afterwards as every
// apply does. The source is sparse; the copy takes its full size.
func BenchmarkHugeCopy(b *testing.B) {
	if !testhost.Enter(b, testhost.Container, testhost.WithAgent) {
		return
	}
	const limitMiB = 100
	dir, peak := b.TempDir(), 0.0
	gittest.Write(b, dir, map[string]string{"site.toml": "[[file]]\ndest = '" + dir + "/copy'\nsrc = 'huge'\n"})
	shell(b, "truncate -s 2G "+dir+"/huge")
	for b.Loop() {
		kib, err := strconv.Atoi(shell(b, "cd "+dir+"; rm -f copy; /usr/bin/time -f %M -o kib "+testhost.Binary(b)+" apply site.toml >/dev/null; cat kib"))
		if err != nil {
			b.Fatal(err)
		}
		peak = max(peak, float64(kib)/1024)
	}
	shell(b, "cd "+dir+"; cmp huge copy")
	b.ReportMetric(peak, "peak-MiB")
	if peak >= limitMiB {
		b.Fatalf("the copy took %.0f MiB of memory, want under %d", peak, limitMiB)
	}
}
