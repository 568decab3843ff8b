package daemon

import (
	"runtime/debug"
	"runtime/metrics"
)

// spareHeap is how much unused memory the idle daemon may keep. A run that changes nothing
// needs less, so it pays for no collection of its own.
const spareHeap = 12 << 20

// releaseMemory gives back at once what a large run has left, and the runtime would keep for minutes.
func releaseMemory() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	free, objects, live := heap[0].Value.Uint64(), heap[1].Value.Uint64(), heap[2].Value.Uint64()
	if free+objects > live+spareHeap {
		debug.FreeOSMemory()
	}
}
