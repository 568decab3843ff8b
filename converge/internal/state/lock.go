package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

const (
	lockFile = "lock"
	lockWait = 5 * time.Minute
	lockPoll = 50 * time.Millisecond
)

// Lock creates the directory if need be, and takes the lock that lets one run
// go at a time. If another run has it, Lock calls waiting once and waits for a
// while. The kernel frees the lock of a process that is killed.
func (d Dir) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot take the lock: %w", err)
	}
	unlock = func() { flock.Release(file) }
	if err = d.acquire(ctx, file, waiting); err == nil {
		_, err = d.readFormat()
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (d Dir) acquire(ctx context.Context, file *os.File, waiting func()) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait,
		fmt.Errorf("another run has held %s for %s; try again when it has ended", d.path(lockFile), lockWait))
	defer cancel()
	for first := true; ; first = false {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return fmt.Errorf("cannot lock %s: %w", d.path(lockFile), err)
		}
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// LockBriefly keeps apart the writers of files that are also changed during a
// run, and so cannot rely on its lock.
func (d Dir) LockBriefly() (unlock func(), err error) {
	folder, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil {
		_ = folder.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", d, err)
	}
	return func() { flock.Release(folder) }, nil
}

// Running reports whether a run holds the lock.
func (d Dir) Running() bool { return d.isLocked(lockFile) }

func (d Dir) isLocked(name string) bool {
	file, err := os.Open(d.path(name))
	if err != nil {
		return false
	}
	defer flock.Release(file)
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// InsideRun reports whether this process was started by a step of the run that
// holds the lock. That run waits for it, so it must not wait for the run.
func (d Dir) InsideRun() bool { return proc.AncestorHasOpen(d.path(lockFile)) }
