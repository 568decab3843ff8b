package statcache

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// writebackTime is well beyond the 35 seconds for which Linux leaves a page dirty by default.
const writebackTime = 2 * time.Minute

// settle returns the version of an open file, if no later change can keep that version.
func settle(fd int) Version {
	var st unix.Stat_t
	var system unix.Statfs_t
	now := kernelTime()
	if unix.Fstat(fd, &st) != nil || !VersionOf(&st).isSettled(now) || unix.Fstatfs(fd, &system) != nil {
		return Version{}
	}
	version, kind := VersionOf(&st), uint32(system.Type)
	if !keepsChangeTimes(kind) {
		return Version{}
	}
	// A write through mmap stamps the file only if it is the first to a clean page. So
	// dirty pages are written out, which costs nothing if there are none.
	var err error
	switch {
	case st.Mode&unix.S_IFMT != unix.S_IFREG:
	case kind != unix.OVERLAYFS_SUPER_MAGIC:
		err = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
	case version.age(now) < writebackTime:
		err = unix.Fdatasync(fd) // an overlay passes on only this, which also flushes the disk
	}
	if err != nil {
		return Version{}
	}
	return version
}

// keepsChangeTimes lists the file systems that stamp every change. /proc and /sys stamp none,
// tmpfs misses writes through mmap, FAT has no change time, and NFS and FUSE pass on what
// someone else says.
func keepsChangeTimes(kind uint32) bool {
	switch kind {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

func settleAt(folder int, name string) Version {
	fd, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return Version{}
	}
	defer unix.Close(fd)
	return settle(fd)
}

func versionOfSys(sys any) Version {
	st, ok := sys.(*syscall.Stat_t)
	if !ok {
		return Version{}
	}
	return Version{Device: st.Dev, Inode: st.Ino, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}
}

// kernelTime reads the clock that stamps files.
func kernelTime() time.Time { return time.Unix(0, int64(readClock(unix.CLOCK_REALTIME))) }

func readClock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // which fails only for an unknown clock
	return time.Duration(now.Nano())
}

func readMoment() moment {
	var program unix.Stat_t
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || unix.Stat("/proc/self/exe", &program) != nil {
		return moment{}
	}
	return moment{system: string(boot) + VersionOf(&program).Text(), uptime: readClock(unix.CLOCK_BOOTTIME), clock: readClock(unix.CLOCK_REALTIME)}
}
