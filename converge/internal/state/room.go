package state

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/source"
)

// A host whose disk is full must still be able to take the commit that cleans it. So the
// state holds a reserve, which it gives up when it has something to store, and
// revisions go to memory meanwhile.
const (
	reserveDir = "reserve"
	// The reserve is in parts, so that it holds inodes too.
	reserveParts, reservePartSize = 16, 64 << 10
	// lowRoom is where the reserve is given up, and leastRoom where files that can be
	// made again follow it.
	lowRoom, leastRoom = 256 << 10, 64 << 10
	// ampleRoom is what a disk must have free for a reserve to be made.
	ampleRoom = 3 * reserveParts * reservePartSize

	memoryDisk = "/dev/shm"
)

// IsFull reports whether err says that a disk or a quota is used up.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// room returns how many bytes we may still write. An inode counts as a quarter of a
// part, so that a disk that is short of those is short of room.
func (d Dir) room() uint64 {
	var disk unix.Statfs_t
	if unix.Statfs(string(d), &disk) != nil || disk.Blocks == 0 {
		return math.MaxUint64
	}
	blocks := disk.Bavail
	if os.Geteuid() == 0 {
		blocks = disk.Bfree
	}
	room := blocks * uint64(disk.Bsize)
	if disk.Files > 0 && disk.Ffree < math.MaxUint32 {
		room = min(room, disk.Ffree*reservePartSize/4)
	}
	return room
}

// LowOnRoom reports whether the disk is full, or as good as.
func (d Dir) LowOnRoom() bool { return d.room() < lowRoom }

// makeRoom frees what it can if the disk is full, and reports whether it was.
func (d Dir) makeRoom() bool {
	if !d.LowOnRoom() {
		return false
	}
	_ = os.RemoveAll(d.path(reserveDir))
	d.TrimKeptSteps()
	if d.room() < leastRoom {
		source.DropHistory(d.SourceCache())
	}
	for _, name := range []string{addressesFile, lastRunFile, tallyFile, historyFile} {
		if d.room() < leastRoom/2 {
			_ = os.Remove(d.path(name))
		}
	}
	return true
}

// fillReserve makes what is missing of the reserve. With one that was just given up, it
// takes back what is left, before whatever fills the disk does.
func (d Dir) fillReserve(givenUp bool) {
	part := func(number int) string { return filepath.Join(d.path(reserveDir), strconv.Itoa(number)) }
	if info, err := os.Lstat(part(reserveParts)); err == nil && info.Size() == reservePartSize {
		return
	}
	if !givenUp && d.room() < ampleRoom || os.MkdirAll(d.path(reserveDir), 0o700) != nil {
		return
	}
	// Zeros would take no room on a disk that compresses.
	noise := make([]byte, reservePartSize)
	_, _ = rand.Read(noise)
	for number := 1; number <= reserveParts && d.room() >= reservePartSize+leastRoom; number++ {
		if os.WriteFile(part(number), noise, 0o600) != nil {
			return
		}
	}
}

func (d Dir) overflowPath() string {
	digest := sha256.Sum256([]byte(d))
	return fmt.Sprintf("%s/hpt-agent-%x", memoryDisk, digest[:8])
}

// OverflowCache returns the source cache in memory, if MakeOverflowCache has made it
// since the machine started.
func (d Dir) OverflowCache() (path string, found bool) {
	path = d.overflowPath()
	var info unix.Stat_t
	// Any user can put something at that path.
	return path, unix.Lstat(path, &info) == nil && int(info.Uid) == os.Geteuid() && info.Mode&(unix.S_IFMT|0o077) == unix.S_IFDIR
}

// MakeOverflowCache returns a source cache for while the state's disk is full, if there
// is another disk for it.
func (d Dir) MakeOverflowCache() (path string, found bool) {
	var own, memory unix.Stat_t
	if unix.Stat(string(d), &own) == nil && unix.Stat(memoryDisk, &memory) == nil && own.Dev != memory.Dev {
		_ = os.Mkdir(d.overflowPath(), 0o700)
	}
	return d.OverflowCache()
}
