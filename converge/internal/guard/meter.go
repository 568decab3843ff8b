package guard

import (
	"runtime"
	"runtime/metrics"
	"time"

	"golang.org/x/sys/unix"
)

const (
	heapObjects = "/memory/classes/heap/objects:bytes"
	liveObjects = "/gc/heap/live:bytes"
	allMemory   = "/memory/classes/total:bytes"
	released    = "/memory/classes/heap/released:bytes"
	stacks      = "/memory/classes/heap/stacks:bytes"
)

// A meter tells what has been used since it was started, on the work's own thread.
type meter struct {
	threadClock     int32
	thread, process time.Duration
	// bytes is what objects and stacks took, and total what the whole runtime did.
	bytes, total uint64
}

func startMeter() meter {
	clock := threadClock()
	samples := []metrics.Sample{{Name: heapObjects}, {Name: stacks}, {Name: allMemory}, {Name: released}}
	metrics.Read(samples)
	return meter{
		threadClock: clock, thread: readClock(clock), process: readClock(unix.CLOCK_PROCESS_CPUTIME_ID),
		bytes: samples[0].Value.Uint64() + samples[1].Value.Uint64(), total: samples[2].Value.Uint64() - samples[3].Value.Uint64(),
	}
}

// cpu is the thread's time and its share of the rest, which is mostly the collector's.
// That share is never more than its own, so work that only waits is charged nothing.
func (m meter) cpu() time.Duration {
	own := readClock(m.threadClock) - m.thread
	share := (readClock(unix.CLOCK_PROCESS_CPUTIME_ID) - m.process) / time.Duration(underWay.Load())
	return min(max(own, share), 2*own)
}

// memory counts garbage too.
func (m meter) memory() uint64 { return m.shareOf(readBytes(heapObjects)) }

// liveMemory is what the last collection found in use.
func (m meter) liveMemory() uint64 { return m.shareOf(readBytes(liveObjects)) }

// collectedMemory is liveMemory after another collection, during which the work goes on.
func (m meter) collectedMemory() uint64 {
	runtime.GC()
	return m.liveMemory()
}

func (m meter) shareOf(bytes uint64) uint64 {
	return (bytes - min(bytes, m.bytes)) / uint64(underWay.Load())
}

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	if unix.ClockGettime(clock, &now) != nil {
		_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // every system has this one
	}
	return time.Duration(now.Nano())
}

// readBytes adds the stacks to one measure of the heap.
func readBytes(heap string) uint64 {
	samples := []metrics.Sample{{Name: heap}, {Name: stacks}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}
