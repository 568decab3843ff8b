package pkg

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/proc"
)

const (
	lockPoll = 200 * time.Millisecond
	// maxLockRaces is how often a lock that we saw free may be taken before us.
	maxLockRaces = 5
)

// awaitLocks waits until the package manager is free.
func (s *system) awaitLocks(ctx context.Context) error {
	if err := proc.ID(s.memo.Get(runningNote)).Await(ctx); err != nil {
		return fmt.Errorf("cannot wait for the transaction that an earlier run began: %w", err)
	}
	waitedFor := ""
	for {
		pid, lock := s.lockHolder()
		if lock == "" {
			break
		}
		waitedFor = fmt.Sprintf("%s is held by %s", lock, describeProcess(pid))
		select {
		case <-ctx.Done():
			return fmt.Errorf("cannot get the package manager's lock: %s: %w", waitedFor, context.Cause(ctx))
		case <-time.After(lockPoll):
		}
	}
	if waitedFor != "" {
		s.host.Warn("had to wait: " + strings.Replace(waitedFor, " is ", " was ", 1))
	}
	return context.Cause(ctx)
}

// recordLockHolder asks the kernel, because a lock file stays when it is free.
func (s *system) recordLockHolder(paths ...string) (pid int, lock string) {
	for _, path := range paths {
		file, err := s.host.FS.Open(path)
		if err != nil {
			continue
		}
		query := unix.Flock_t{Type: unix.F_WRLCK, Whence: io.SeekStart}
		err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &query)
		_ = file.Close()
		if err == nil && query.Type != unix.F_UNLCK {
			return int(query.Pid), path
		}
	}
	return 0, ""
}

// pidFileHolder finds a file that names a running process.
func (s *system) pidFileHolder(paths ...string) (pid int, lock string) {
	for _, path := range paths {
		text, _ := s.host.FS.ReadFile(path, maxConfigSize)
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && processName(pid) != "" {
			return pid, path
		}
	}
	return 0, ""
}

// describeProcess leaves out the arguments, which may hold another's secrets.
func describeProcess(pid int) string {
	if name := processName(pid); name != "" {
		return fmt.Sprintf("%s (process %d)", name, pid)
	}
	return "another process"
}

func processName(pid int) string {
	name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
	return strings.TrimSpace(string(name))
}
