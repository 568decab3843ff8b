package daemon

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// spareHeap is how much unused memory the idle daemon may keep. A run of a thousand
// steps needs less, and would spend a third of its time on getting it back.
const spareHeap = 10 << 20

// releaseMemory gives back at once what the runtime would keep for minutes.
func releaseMemory() {
	runtime.GC()
	free := []metrics.Sample{{Name: "/memory/classes/heap/free:bytes"}}
	if metrics.Read(free); free[0].Value.Uint64() > spareHeap {
		debug.FreeOSMemory()
	}
}
