package proc

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// holderExitDelay bounds the wait for a holder, which a background child keeps running.
const holderExitDelay = 100 * time.Millisecond

// A holder is a process that keeps a script open, and so gives it a path under
// /proc. Unlike /dev/fd/3, that path also works in a child that has closed its
// descriptors, as those of sudo and Python do.
//
// The holder runs as the command's user, since only that user and root may open
// the path. It ends with the last process that has inherited its pipe, so that a
// background child can still read the script after the command has ended.
type holder struct {
	path   string
	pipe   *os.File
	exited chan struct{}
}

// holdScript starts a holder for the script that cmd inherits, and has cmd read it from there.
func holdScript(cmd *exec.Cmd, command Command) (*holder, error) {
	script := cmd.ExtraFiles[0]
	stdin, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	process := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", "read -r _"},
		Dir:         "/",
		Env:         []string{},
		Stdin:       stdin,
		ExtraFiles:  []*os.File{script},
		SysProcAttr: cmd.SysProcAttr,
	}
	if err := process.Start(); err != nil {
		_ = pipe.Close()
		return nil, err
	}
	h := &holder{path: fmt.Sprintf("/proc/%d/fd/3", process.Process.Pid), pipe: pipe, exited: make(chan struct{})}
	go func() {
		defer close(h.exited)
		_ = process.Wait()
	}()
	if procIsMounted() {
		cmd.Args[len(cmd.Args)-len(command.Argv)-1] = h.path
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, pipe)
	return h, nil
}

// procIsMounted is false without /proc, and with that of another PID namespace.
func procIsMounted() bool {
	self, _ := os.Readlink("/proc/self")
	return self == fmt.Sprint(os.Getpid())
}

// release waits for the holder to end, since usermod refuses a user who has a process.
func (h *holder) release() {
	_ = h.pipe.Close()
	select {
	case <-h.exited:
	case <-time.After(holderExitDelay):
	}
}
