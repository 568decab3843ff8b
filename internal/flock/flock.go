// Package flock takes and ends the locks of flock(2). It knows nothing of what
// they guard.
package flock

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const pollInterval = 20 * time.Millisecond

// Lock takes the exclusive lock on file. If another holds it, Lock calls waiting, unless
// that is nil, and waits until ctx is done. It then returns the context's cause. It
// polls, since a flock(2) that blocks cannot be cancelled.
func Lock(ctx context.Context, file *os.File, waiting func()) error {
	for {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// Unlock ends the lock on file. Closing is not enough: a child that any
// goroutine is starting shares the descriptor, and so the lock, until it execs.
func Unlock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }

// Release unlocks file and closes it.
func Release(file *os.File) {
	Unlock(file)
	_ = file.Close()
}

// ReleaseFD is Release for a bare descriptor.
func ReleaseFD(fd int) {
	_ = unix.Flock(fd, unix.LOCK_UN)
	_ = unix.Close(fd)
}
