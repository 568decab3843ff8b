//go:build !linux

package guard

import "golang.org/x/sys/unix"

// threadClock falls back on the clock of the whole process.
func threadClock() int32 { return unix.CLOCK_PROCESS_CPUTIME_ID }
