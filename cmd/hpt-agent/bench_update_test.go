package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// BenchmarkUpdate times a first run that makes 1,000 files, and then the run of a commit that
// changes them all, which journals and backs up each.
func BenchmarkUpdate(b *testing.B) {
	if !testhost.Enter(b, testhost.Container, testhost.WithAgent) {
		return
	}
	const files = 1000
	var first, update time.Duration
	for b.Loop() {
		site := newManyFiles(b, files)
		timed := func(content string) time.Duration {
			site.commit(content, "")
			shell(b, "sync") // so that no run pays for what was written before it
			began := time.Now()
			shell(b, site.command(b))
			took := time.Since(began)
			if got := site.count(b, content); got != fmt.Sprint(files) {
				b.Fatalf("%s files are %s", got, content)
			}
			return took
		}
		first += timed("old")
		update += timed("new")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first.Seconds()*1000/float64(b.N), "first-ms")
	b.ReportMetric(update.Seconds()*1000/float64(b.N), "update-ms")
	b.ReportMetric(update.Seconds()/first.Seconds(), "update/first")
}
