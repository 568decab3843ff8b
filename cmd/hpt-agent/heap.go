package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// freeHeap is how large the heap may grow before it is collected. An ordinary
	// run ends below it, where the collector takes more memory than it frees.
	freeHeap = 12 << 20
	// These bound GOGC. The runtime's smallest heap is 4 MiB at 100, so the most
	// makes it freeHeap. The least keeps a large run close to what it needs.
	leastGCPercent, mostGCPercent = 50, 300
)

// paceCollector leaves a GOGC of the user's alone.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// pace sets GOGC for a live heap of this size, and again after each collection.
func pace(live uint64) {
	debug.SetGCPercent(gcPercent(live))
	runtime.AddCleanup(new([64]byte), func(name string) {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, "/gc/heap/live:bytes")
}

func gcPercent(live uint64) int {
	return max(leastGCPercent, min(mostGCPercent, int(100*freeHeap/max(live, 1))-100))
}
