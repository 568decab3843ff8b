package crashtest

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A verdict is what becomes of a call.
type verdict int

const (
	proceed verdict = iota
	// noRoom fails the call with ENOSPC.
	noRoom
	// kill sends the agent SIGKILL. A call of its own is never made.
	kill
)

// A response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// trace is cmd.Run, and asks judge about each lasting call while the caller waits. It
// returns once the agent and all that it started have ended.
func trace(cmd *exec.Cmd, judge func(call) verdict) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	cmd.Path, cmd.Args, cmd.ExtraFiles = self, append([]string{self, launchFlag}, cmd.Args...), []*os.File{theirs}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	listener, err := receiveListener(pair[0])
	if err == nil {
		err = supervise(listener, cmd.Process, judge)
		_ = unix.Close(listener)
	}
	return cmp.Or(err, <-ended)
}

func receiveListener(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if len(messages) == 0 {
		return 0, errors.Join(err, errors.New("the launcher sent no listener"))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return fds[0], nil
}

func supervise(listener int, agent *os.Process, judge func(call) verdict) error {
	// From Linux 6.6 on, this hands the core straight over, which is much faster.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || events[0].Revents&unix.POLLHUP != 0 {
			return err
		}
		var asked request
		if events[0].Revents&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&asked)) != 0 {
			continue // a signal came to us, or to the caller, who then asks again
		}
		c, answer := asked.describe(agent.Pid), response{id: asked.id}
		switch judge(c) {
		case proceed:
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		case noRoom:
			answer.errno = -int32(unix.ENOSPC)
		case kill:
			if _ = agent.Kill(); !c.byCommand {
				continue
			}
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		// Any other error says that the caller has died.
		for ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) == unix.EINTR {
		}
	}
}

func ioctl(fd int, operation uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(argument))
	return errno
}
