package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

const (
	stagingDir = ownPrefix + "staging"
	// stagedLifetime is the age at which what a killed writer has staged is deleted.
	stagedLifetime = time.Hour
	// lockPatience is how long a writer waits before it evicts another from a lock.
	lockPatience = time.Second
	lockPoll     = 10 * time.Millisecond
)

func (f folder) Put(ctx context.Context, key string, data []byte) error {
	return f.onKey(ctx, key, func(root *os.Root) error {
		staged := path.Join(stagingDir, rand.Text())
		defer root.Remove(staged) //nolint:errcheck // it is gone, unless the write failed
		if err := stage(root, staged, data); err != nil {
			return err
		}
		var err error
		for range 5 { // a Delete may take the empty parent away again
			if err = makeDirs(root, path.Dir(key)); err == nil {
				err = publish(root, staged, key)
			}
			if !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		return err
	})
}

func (f folder) Delete(ctx context.Context, key string) error {
	return f.onKey(ctx, key, func(root *os.Root) error {
		if err := root.Remove(key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
		return nil
	})
}

// Swap needs only that a rename is atomic, which it is on NFS too, even with nolock.
//
// The lock is a folder that holds the new content under a name of the writer's own. It is
// taken by renaming it into place, which fails while another's is there. Renaming the content
// onto the key makes the write and frees the lock at once. So a writer that was killed or
// has stalled is evicted by deleting its content, and that is safe at any moment: its last
// rename then has nothing to move.
func (f folder) Swap(ctx context.Context, key string, old Version, data []byte) error {
	return f.onKey(ctx, key, func(root *os.Root) error {
		token := rand.Text()
		staged, lock := path.Join(stagingDir, token), lockOf(key)
		content := path.Join(lock, token)
		defer func() {
			// Whatever stays is evicted or swept by a later writer.
			_, _, _ = root.RemoveAll(staged), root.Remove(content), root.Remove(lock)
		}()
		if err := errors.Join(stage(root, path.Join(staged, token), data), makeDirs(root, path.Dir(key))); err != nil {
			return err
		}
		if err := takeLock(ctx, root, staged, lock); err != nil {
			return err
		}
		// The lock is beside the key, so taking it has ended what an NFS client had cached of that folder.
		current, err := readFile(root, key)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if current.ETag != old.ETag {
			return ErrConflict
		}
		if err = publish(root, content, key); errors.Is(err, fs.ErrNotExist) {
			return ErrConflict
		}
		return err
	})
}

func lockOf(key string) string { return path.Join(path.Dir(key), ownPrefix+"lock-"+path.Base(key)) }

func takeLock(ctx context.Context, root *os.Root, staged, lock string) error {
	var holder string
	var since time.Time
	for {
		_ = root.Remove(lock) // only an empty one goes
		err := root.Rename(staged, lock)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if entries, _ := fs.ReadDir(root.FS(), lock); len(entries) > 0 {
			if name := entries[0].Name(); name != holder {
				holder, since = name, time.Now()
			} else if time.Since(since) > lockPatience {
				if err := root.Remove(path.Join(lock, holder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// stage writes a file that is as open as the store's own folder, whatever the umask.
func stage(root *os.Root, name string, data []byte) error {
	top, err := root.Stat(".")
	if err == nil {
		err = makeDirs(root, path.Dir(name))
	}
	if err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = file.Chmod(top.Mode().Perm() &^ 0o111) // some shares have one mode for all
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if written, err := root.Stat(name); err == nil {
		sweep(root, written.ModTime())
	}
	return nil
}

// sweep deletes what killed writers have left. now is by the clock of the file system.
func sweep(root *os.Root, now time.Time) {
	entries, _ := fs.ReadDir(root.FS(), stagingDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > stagedLifetime {
			_ = root.RemoveAll(path.Join(stagingDir, entry.Name()))
		}
	}
}

// makeDirs gives each folder that it makes the mode of its parent.
func makeDirs(root *os.Root, dir string) error {
	if _, err := root.Stat(dir); dir == "." || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirs(root, path.Dir(dir)); err != nil {
		return err
	}
	parent, err := root.Stat(path.Dir(dir))
	if err != nil {
		return err
	}
	if err := root.Mkdir(dir, parent.Mode().Perm()); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_ = root.Chmod(dir, parent.Mode()&(fs.ModePerm|fs.ModeSetgid)) // some shares have one mode for all
	return nil
}

func publish(root *os.Root, staged, key string) error {
	if err := root.Rename(staged, key); err != nil {
		return err
	}
	if dir, err := root.Open(path.Dir(key)); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every file system can sync a folder
	}
	return nil
}
