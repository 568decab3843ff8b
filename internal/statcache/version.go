package statcache

import (
	"encoding/binary"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// A Version is one state of one file. The kernel sets the change time at every write, and
// no program can set it back. The zero Version says that the state is not known.
type Version struct {
	Device, Inode uint64
	Size          int64
	// These are in nanoseconds since 1970.
	Modified, Changed int64
}

// VersionOf returns the version that a stat has found.
func VersionOf(st *unix.Stat_t) Version {
	return Version{Device: uint64(st.Dev), Inode: st.Ino, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()} //nolint:unconvert // Dev is narrower on darwin
}

// VersionOfInfo is VersionOf for what package os returns. Any other file has the zero Version.
func VersionOfInfo(info fs.FileInfo) Version { return versionOfSys(info.Sys()) }

// IsZero reports whether the state is not known.
func (v Version) IsZero() bool { return v == Version{} }

// Text returns bytes that no other version has, for a value that depends on a second file.
func (v Version) Text() string { return string(v.appendTo(make([]byte, 0, versionSize))) }

const versionSize = 5 * 8

func (v Version) appendTo(data []byte) []byte {
	for _, field := range [...]uint64{v.Device, v.Inode, uint64(v.Size), uint64(v.Modified), uint64(v.Changed)} {
		data = binary.LittleEndian.AppendUint64(data, field)
	}
	return data
}

// settleTime is far more than a tick of the clock that stamps files. It also lets a long
// write end, since that stamps the file as it begins.
const settleTime = time.Second

// isSettled reports whether any write from now on gives the file another change time. A
// time with no fraction may come from a file system that keeps only whole seconds.
func (v Version) isSettled(now time.Time) bool {
	if v.Changed%int64(time.Second) == 0 {
		return v.age(now) > settleTime+time.Second
	}
	return v.age(now) > settleTime
}

func (v Version) age(now time.Time) time.Duration { return now.Sub(time.Unix(0, v.Changed)) }
