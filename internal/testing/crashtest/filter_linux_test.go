package crashtest

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// launchFlag makes the test binary a launcher for the program that follows it.
const launchFlag = "-launch-filtered"

// launchSocket is the descriptor on which a launcher hands over its listener.
const launchSocket = 3

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == launchFlag {
		fmt.Fprintln(os.Stderr, "cannot launch the agent:", launch(os.Args[2:]))
		os.Exit(2)
	}
	m.Run()
}

// launch becomes the program argv, under a filter that makes it and its children
// ask before each call in lasting: see seccomp_unotify(2). Other calls cost nothing.
func launch(argv []string) error {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	rules := filter()
	program := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	// Without the second flag, a signal would make one call ask twice.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("seccomp, which needs Linux 5.19: %w", errno)
	}
	if err := unix.Sendmsg(launchSocket, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		_ = unix.Close(int(listener)) // or printing the error would wait for an answer
		return err
	}
	unix.CloseOnExec(launchSocket)
	return unix.Exec(argv[0], argv, os.Environ())
}

func filter() []unix.SockFilter {
	const (
		load, equals, hasAny, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
		// These are offsets in struct seccomp_data.
		number, thirdArgument = 0, 32
	)
	ask, allow := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}
	rules := []unix.SockFilter{
		{Code: load, K: number},
		{Code: equals, K: unix.SYS_OPENAT, Jf: 4},
		{Code: load, K: thirdArgument},
		{Code: hasAny, K: unix.O_CREAT | unix.O_TRUNC, Jf: 1}, ask, allow,
	}
	for call := range lasting {
		rules = append(rules, unix.SockFilter{Code: equals, K: uint32(call), Jf: 1}, ask)
	}
	return append(rules, allow)
}
