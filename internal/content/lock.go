package content

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
)

// lockWait bounds the wait for another process's fetch, which may be stopped.
const lockWait = 5 * time.Minute

// lockShared takes the shared lock that every user of the cache holds. Entries are
// removed only under the exclusive lock, so none vanishes from under a user,
// and an unfinished one that is seen then belongs to a process that died.
func (c *cache) lockShared() (err error) {
	if c.lock, err = os.Open(c.dir); err != nil {
		return err
	}
	if c.tryLockExclusive() {
		entries, _ := os.ReadDir(c.dir) // evict tries again, and reports
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), tempEntry) {
				_ = os.RemoveAll(filepath.Join(c.dir, entry.Name()))
			}
		}
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(c.lock.Fd()), unix.LOCK_SH)
	}
	if err != nil {
		_ = c.lock.Close()
	}
	return err
}

func (c *cache) tryLockExclusive() bool {
	return unix.Flock(int(c.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

// close leaves eviction, and trim for the inside of folders, to the last user.
func (c *cache) close(trim func() error) error {
	if c.temporary {
		return os.RemoveAll(c.dir)
	}
	defer flock.Release(c.lock)
	if !c.tryLockExclusive() {
		return nil
	}
	if err := errors.Join(trim(), c.evict()); err != nil {
		return fmt.Errorf("cannot trim the content cache: %w", err)
	}
	return nil
}

// lockFolder makes dir and has it to itself until the result is released.
func lockFolder(ctx context.Context, dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, errors.New("another process is still fetching into it"))
	defer cancel()
	if err := flock.Lock(ctx, lock, nil); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return lock, nil
}
