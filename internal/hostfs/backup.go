package hostfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxBackupSize     = 64 << 20
	maxBackupsSize    = 256 << 20
	maxBackups        = 10_000
	maxBackupsPerPath = 10
	maxBackupAge      = 30 * 24 * time.Hour

	// backupName sorts by time, and has no colon to confuse scp or tar.
	backupName = "20060102T150405.000000Z"
	// linkSuffix marks the backup of a link, which is a file that holds its target.
	linkSuffix = ".link"
	// ownSuffix, before any linkSuffix, marks a version that the agent itself had left.
	ownSuffix = ".agent"

	// Once there are manyBackups, expireBackups lists them only every expiryInterval. The time
	// of expiryStamp says when it last did.
	manyBackups    = 32
	expiryInterval = time.Hour
	expiryStamp    = ".expired"
)

// backups are the copies in BackupDir, each at PATH/TIME.
//
// A path's oldest copy is its original, unless its record says that it has none.
// Originals are never deleted, so they have a quota of their own. Among the rest, the
// agent's own versions make way first, and never displace what someone else wrote.
type backups struct {
	fs *FS
	// expiring are the other copies that earlier runs made, oldest first. Only they
	// make way, or a large purge would push out its own first copies.
	expiring          []backup
	originals, others quota
	// newest holds the time of each path's last copy.
	newest map[string]time.Time
	// copied holds the digest of what this run has copied, by real path.
	copied map[string]string
}

type backup struct {
	// file is the copy, and of the path that it was made from.
	file, of string
	made     time.Time
	size     int64
	own      bool
}

// A quota counts copies against maxBackups and maxBackupsSize.
type quota struct {
	count int
	size  int64
}

func (q *quota) fits(size int64) bool { return q.count < maxBackups && q.size+size <= maxBackupsSize }

func (q *quota) add(count int, size int64) { q.count, q.size = q.count+count, q.size+size }

// Backup keeps a copy of the file or link at path, if there is one, in BackupDir. A
// second call copies it again only if someone else has changed it in between.
func (f *FS) Backup(path string) error { return f.backupBefore(path, wholePath) }

// backupBefore is Backup for a caller that knows how much of the file it will change.
func (f *FS) backupBefore(path string, changed extent) error {
	if f.BackupDir == "" {
		return nil
	}
	if err := f.backup(path, changed); err != nil {
		return fmt.Errorf("cannot back up %s: %w", path, err)
	}
	return nil
}

func (f *FS) backup(path string, changed extent) error {
	if info, err := f.Lstat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.hasContent() {
		return nil
	}
	e, err := f.locateOwned(path)
	if err != nil {
		return err
	}
	defer unix.Close(e.dir.fd)
	info, err := e.lstat()
	if err != nil {
		return err
	}
	if info.Size > maxBackupSize {
		return fmt.Errorf("it is larger than %d MiB", maxBackupSize>>20)
	}
	if f.backups == nil {
		f.backups = f.listBackups()
	}
	record := f.pathRecord(e.path())
	if copied, ok := f.backups.copied[e.path()]; ok {
		if now := e.digest(); now != "" && (now == copied || now == record.digest) {
			return nil
		}
	}
	// An edit leaves others' lines in the file, so the last edit's result holds nothing that only this copy would.
	own := (record.isOurs() || changed == linesOnly) && record.describes(e)
	content, err := e.content(info)
	if err != nil {
		return err
	}
	defer content.Close()
	sum := newDigest(e.path(), info.Type)
	err = f.backups.add(path, io.TeeReader(io.LimitReader(content, maxBackupSize), sum), info, record.noOriginal, own)
	if err == nil {
		f.backups.copied[e.path()] = digestOf(sum)
	}
	return err
}

// expireBackups deletes those that are older than maxBackupAge, apart from originals.
func (f *FS) expireBackups() {
	if f.BackupDir == "" {
		return
	}
	stamp := filepath.Join(f.BackupDir, expiryStamp)
	if last, err := os.Stat(stamp); err == nil && time.Since(last.ModTime()).Abs() < expiryInterval {
		return
	}
	b := f.backups
	if b == nil {
		b = f.listBackups()
	}
	b.expire()
	if b.originals.count+b.others.count >= manyBackups {
		_ = os.WriteFile(stamp, nil, 0o600) // without it, the next run looks again
	}
}

func (f *FS) listBackups() *backups {
	var all []backup
	dir := filepath.Clean(f.BackupDir)
	// What cannot be read cannot be trimmed, which is no reason to keep no copy.
	_ = filepath.WalkDir(dir, func(file string, found fs.DirEntry, err error) error {
		if err != nil || !found.Type().IsRegular() {
			return nil
		}
		stamp, own := strings.CutSuffix(strings.TrimSuffix(found.Name(), linkSuffix), ownSuffix)
		made, err := time.Parse(backupName, stamp)
		if info, statErr := found.Info(); err == nil && statErr == nil {
			all = append(all, backup{file, strings.TrimPrefix(filepath.Dir(file), dir), made, info.Size(), own})
		}
		return nil
	})
	slices.SortFunc(all, func(a, b backup) int { return a.made.Compare(b.made) })

	b := &backups{fs: f, newest: map[string]time.Time{}, copied: map[string]string{}}
	for _, each := range all {
		if _, seen := b.newest[each.of]; seen || f.pathRecord(f.realPathOr(each.of)).noOriginal {
			b.expiring = append(b.expiring, each)
			b.others.add(1, each.size)
		} else {
			b.originals.add(1, each.size)
		}
		b.newest[each.of] = each.made
	}
	return b
}

// realPathOr returns path without links among its parents, or as it is if they cannot be read.
func (f *FS) realPathOr(path string) string {
	if realPath, err := f.resolve(path, false); err == nil {
		return realPath
	}
	return path
}

// hasBackup may also be true for a path that was a folder.
func (f *FS) hasBackup(path string) bool {
	_, err := os.Lstat(filepath.Join(f.BackupDir, path))
	return !IsAbsent(err)
}

func (b *backups) expire() {
	for len(b.expiring) > 0 && time.Since(b.expiring[0].made) > maxBackupAge {
		b.drop(0)
	}
}

func (b *backups) add(path string, content io.Reader, info Info, noOriginal, own bool) error {
	b.expire()
	room := &b.originals
	newest, seen := b.newest[path]
	if seen || noOriginal {
		room = &b.others
		b.makeRoom(info.Size, own)
	}
	if !room.fits(info.Size) {
		return fmt.Errorf("the backups have reached their limit of %d files or %d MiB", maxBackups, maxBackupsSize>>20)
	}
	made := time.Now().UTC().Truncate(time.Microsecond)
	if !made.After(newest) {
		made = newest.Add(time.Microsecond) // a clock that was set back must not displace the original
	}
	file := filepath.Join(b.fs.BackupDir, path, made.Format(backupName))
	if own {
		file += ownSuffix
	}
	if info.Type == fs.ModeSymlink {
		file += linkSuffix
	}
	if err := b.store(file, content); err != nil {
		b.removeEmpty(filepath.Dir(file))
		return err
	}
	room.add(1, info.Size)
	b.newest[path] = made
	kept := 1
	for i := len(b.expiring) - 1; i >= 0; i-- {
		if b.expiring[i].of == path && b.expiring[i].own == own {
			if kept++; kept > maxBackupsPerPath {
				b.drop(i)
			}
		}
	}
	return nil
}

// makeRoom drops the oldest copies until one of size fits, or none is left that may go for it.
func (b *backups) makeRoom(size int64, own bool) {
	for len(b.expiring) > 0 && !b.others.fits(size) {
		oldestOwn := slices.IndexFunc(b.expiring, func(each backup) bool { return each.own })
		if oldestOwn < 0 && own {
			return
		}
		b.drop(max(oldestOwn, 0))
	}
}

func (b *backups) store(file string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// An FS of its own, since the caller's may be in the middle of a write.
	own := FS{TempIndex: b.fs.TempIndex, group: b.fs.group}
	defer own.InvalidateCache()
	return own.Write(file, content, WriteOptions{NewPerms: 0o600, own: true})
}

func (b *backups) drop(i int) {
	old := b.expiring[i]
	b.expiring = slices.Delete(b.expiring, i, i+1)
	if os.Remove(old.file) != nil {
		return
	}
	b.others.add(-1, -old.size)
	b.removeEmpty(filepath.Dir(old.file))
	if b.fs.hasBackup(old.of) {
		return
	}
	delete(b.newest, old.of)
	if _, err := b.fs.Lstat(old.of); IsAbsent(err) {
		b.fs.setPathRecord(b.fs.realPathOr(old.of), pathRecord{})
	}
}

func (b *backups) removeEmpty(folder string) {
	for folder != filepath.Clean(b.fs.BackupDir) && unix.Rmdir(folder) == nil {
		folder = filepath.Dir(folder)
	}
}
