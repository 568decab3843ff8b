package guard

import (
	"runtime/debug"
	"sync"
)

// collector holds the runtime's memory limit, which is one for the whole process.
var collector struct {
	sync.Mutex
	users    int
	original int64
}

// collectBelow has the runtime keep its memory below a size if it can, until restore.
// Otherwise garbage may take as much again as what is in use.
func collectBelow(bytes uint64) (restore func()) {
	collector.Lock()
	defer collector.Unlock()
	if collector.users++; collector.users == 1 {
		collector.original = debug.SetMemoryLimit(-1)
	}
	debug.SetMemoryLimit(min(int64(bytes), collector.original))
	return func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.users--; collector.users == 0 {
			debug.SetMemoryLimit(collector.original)
		}
	}
}
