package main

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// abortOnCrash has a panic or a fatal error end the process with SIGABRT. Go would
// exit with 2, which here means "changes and no failure". No core is dumped, since
// memory holds secrets.
func abortOnCrash() {
	debug.SetTraceback("crash")
	var core unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_CORE, &core) == nil && core.Cur != 0 {
		core.Cur = 0
		_ = unix.Setrlimit(unix.RLIMIT_CORE, &core) // lowering it is always allowed
	}
}
