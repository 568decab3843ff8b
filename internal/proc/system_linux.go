package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func anonymousFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("script", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "script"), nil
}

// seal keeps a child that has dropped its rights from rewriting the rest of
// the script that its parent is still reading.
func seal(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	return err
}

// blockingPipe is os.Pipe without the runtime's poller, which would wake a thread for each end.
func blockingPipe() (reader, writer *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}

// endsWithin waits for a child to end, and leaves it to be reaped. It may give up early, as
// it does on a kernel that has no descriptors for processes.
func endsWithin(child *os.Process, limit time.Duration) (ended bool) {
	_ = child.WithHandle(func(handle uintptr) {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, int(limit.Milliseconds()))
		ended = err == nil && ready > 0
	})
	return ended
}

// Fields of /proc/PID/stat, counted from after the program's name: proc_pid_stat(5).
const (
	stateField   = 0
	parentField  = 1
	groupField   = 2
	sessionField = 3
	// The CPU times, its own and its children's.
	firstTimeField, lastTimeField = 11, 14
	startTimeField                = 19
)

// statFields describes a process, or returns nil if it has ended.
func statFields(pid string) []string {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return nil
	}
	// The name may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTimeField || fields[stateField] == "Z" {
		return nil
	}
	return fields
}

// parentOf returns "" for a process that has ended.
func parentOf(pid string) string {
	if fields := statFields(pid); fields != nil {
		return fields[parentField]
	}
	return ""
}

// groupIsRunning reports whether a process group has a member that has not ended.
// A signal would also find those that init has yet to reap.
func groupIsRunning(pgid int) bool {
	if unix.Kill(-pgid, 0) != nil {
		return false
	}
	processes, err := os.ReadDir("/proc")
	for _, process := range processes {
		if fields := statFields(process.Name()); fields != nil && fields[groupField] == strconv.Itoa(pgid) {
			return true
		}
	}
	return err != nil
}

// startTime returns the boot and the clock tick at which a process started, or ""
// if it has ended.
func startTime(pid int) string {
	fields := statFields(strconv.Itoa(pid))
	if fields == nil {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fields[startTimeField] + " " + strings.TrimSpace(string(boot))
}
