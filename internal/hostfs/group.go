package hostfs

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

const (
	// MinGroup is the fewest files for which it pays to sync a whole file system, which may be busy.
	MinGroup = 16
	// MaxGroup bounds the open descriptors, and the room that hidden copies take.
	MaxGroup = 128
)

// A Group replaces many files with a few syncs. While it is open, Replace only stages: the
// new content, the journal's record and the backup all stay hidden and unsynced. Commit then
// takes all the files through each phase of a single Replace together.
type Group struct {
	fs *FS
	// kept are the records and backups, and files what they are kept for.
	kept, files []stagedFile
}

// A stagedFile waits for its name. It owns its lock and the descriptor of its folder.
type stagedFile struct {
	dest entry
	lock int
	// change is nil for a record or backup. old is the version of dest that those were made of.
	change *change
	old    statcache.Version
}

var (
	errNeedsOwnWrite = errors.New("it cannot be written together with other files")
	errOvertaken     = errors.New("something else has changed it meanwhile")
)

// BeginGroup opens a group, until whose Close the only change allowed is Replace. If that
// fails, the file is no part of the group, and may still succeed by itself afterwards.
func (f *FS) BeginGroup() *Group {
	if f.Journal != nil {
		f.addToTempIndex(f.Journal.Dir)
	}
	g := &Group{fs: f}
	f.setGroup(g)
	return g
}

func (f *FS) setGroup(g *Group) {
	if f.group = g; f.Journal != nil {
		f.Journal.group = g
	}
}

// add is FS.replace up to the rename.
func (g *Group) add(f *FS, e entry, content io.Reader, options WriteOptions) error {
	if !e.dir.canSyncFileSystem() {
		return errNeedsOwnWrite
	}
	folder, err := e.dir.duplicate()
	if err != nil {
		return err
	}
	s := stagedFile{dest: entry{folder, e.name}, change: options.change, old: e.version()}
	options.unsynced = true
	if s.lock, err = f.stage(e, e.staged(), content, options); err != nil {
		_ = unix.Close(folder.fd)
		return err
	}
	if options.Validate != nil {
		if err := options.Validate(e.staged().path()); err != nil {
			release([]stagedFile{s}, 0)
			return err
		}
	}
	if s.change == nil {
		g.kept = append(g.kept, s)
	} else {
		g.files = append(g.files, s)
	}
	return nil
}

// version is zero if nothing is there.
func (e entry) version() statcache.Version {
	var st unix.Stat_t
	if unix.Fstatat(e.dir.fd, e.name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return statcache.Version{}
	}
	return statcache.VersionOf(&st)
}

// Commit puts the files in place in the order of their Replace, and stops at the first that it
// cannot. It returns how many it has. The others are untouched, and the error is only ever an ErrUnfinished.
func (g *Group) Commit() (placed int, err error) {
	if len(g.files) == 0 || syncFileSystems(g.kept, g.files) != nil || g.placeKept() != nil {
		return 0, nil //nolint:nilerr // a write of its own will say what is wrong
	}
	var errs []error
	for _, s := range g.files {
		// While it is open, the old file's blocks cannot be reused: see FS.rename.
		if old, err := s.dest.pin(); err == nil {
			defer unix.Close(old)
		}
		if s.place() != nil {
			break
		}
		placed++
		errs = append(errs, g.fs.syncLater(s.dest.dir))
	}
	release(g.files, placed)
	g.files = nil
	return placed, unfinished(errors.Join(append(errs, g.fs.Sync())...))
}

// placeKept gives the records and backups their names, for good.
func (g *Group) placeKept() error {
	for _, s := range g.kept {
		if err := s.dest.staged().moveTo(s.dest); err != nil {
			return err
		}
	}
	if err := syncFileSystems(g.kept); err != nil {
		return err
	}
	release(g.kept, len(g.kept))
	g.kept = nil
	return nil
}

func (s stagedFile) place() error {
	if s.dest.version() != s.old {
		return errOvertaken
	}
	s.change.blurRecord()
	if err := s.dest.staged().moveTo(s.dest); err != nil {
		return err
	}
	return s.change.finish(nil)
}

// Close ends the group, and removes what has not been put in place.
func (g *Group) Close() {
	f := g.fs
	f.setGroup(nil)
	if len(g.kept) > 0 {
		// Both count on files that will never be there.
		if f.backups = nil; f.Journal != nil {
			*f.Journal = Journal{Dir: f.Journal.Dir, AmendOnly: f.Journal.AmendOnly}
		}
	}
	release(g.kept, 0)
	release(g.files, 0)
	g.kept, g.files = nil, nil
}

// release closes files, and removes the copies of all but the first few, which are in place.
func release(files []stagedFile, placed int) {
	for i, s := range files {
		if i >= placed {
			_ = unix.Unlinkat(s.dest.dir.fd, s.dest.staged().name, 0)
		}
		flock.ReleaseFD(s.lock)
		_ = unix.Close(s.dest.dir.fd)
	}
}

// syncFileSystems makes the files durable, under the names that they have now.
func syncFileSystems(lists ...[]stagedFile) error {
	synced := map[uint64]bool{}
	for _, files := range lists {
		for _, s := range files {
			var st unix.Stat_t
			err := unix.Fstat(s.lock, &st)
			if device := uint64(st.Dev); err == nil && !synced[device] { //nolint:unconvert // Dev is narrower on darwin
				synced[device], err = true, syncFileSystem(s.lock)
			}
			if err := errors.Join(err, writebackError(s.lock)); err != nil {
				return err
			}
		}
	}
	return nil
}
