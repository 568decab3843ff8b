package guard

import "golang.org/x/sys/unix"

// threadClock returns the calling thread's CPU clock, in a form that other threads can
// read, as pthread_getcpuclockid(3) does.
func threadClock() int32 {
	const perThread, scheduled = 4, 2
	return ^int32(unix.Gettid())<<3 | perThread | scheduled
}
