package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// killDelay is how long a process group has between TERM and KILL.
	killDelay = 5 * time.Second
	pollDelay = 20 * time.Millisecond
)

// An ID is a PID with the process's start time and boot, so that it can be stored:
// it matches no other process after a reboot, or when the PID is reused.
type ID string

func idOf(pid int) ID {
	return ID(strconv.Itoa(pid) + " " + startTime(pid))
}

// Self returns this process's ID, which stays the same when it executes another program.
func Self() ID { return idOf(os.Getpid()) }

func (id ID) pid() (pid int, running bool) {
	number, started, _ := strings.Cut(string(id), " ")
	pid, err := strconv.Atoi(number)
	return pid, err == nil && pid > 1 && started != "" && started == startTime(pid)
}

// Running reports whether the process is still there.
func (id ID) Running() bool {
	_, running := id.pid()
	return running
}

// Await waits for a command that an earlier agent started. If ctx reaches its
// deadline first, the command's process group is ended, as it would have been.
func (id ID) Await(ctx context.Context) error {
	for {
		pid, running := id.pid()
		if !running {
			return nil
		}
		select {
		case <-time.After(pollDelay):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				terminateGroup(pid)
			}
			return context.Cause(ctx)
		}
	}
}

// wrapper is the shell that a command which may outlive the agent runs under.
// It waits for a line on the gate pipe, runs the command, and writes its exit
// status. It survives the signals that are meant for the command.
const wrapper = `read -r _ <&%[1]d || exit; trap : HUP INT TERM; "$@" %[1]d<&- %[2]d>&-; set -- $?; echo $1 >&%[2]d; exit $1`

// startWrapped starts cmd under the wrapper, and opens the gate once Started
// has returned. If the agent dies before that, the command never runs.
func (r *Runner) startWrapped(cmd *exec.Cmd, command Command) error {
	status, err := r.createStatus(command.StatusName)
	if err != nil {
		return err
	}
	defer status.Close()
	gate, open, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeFiles([]*os.File{gate, open})
	fd := 3 + len(cmd.ExtraFiles)
	cmd.ExtraFiles = append(cmd.ExtraFiles, gate, status)
	cmd.Args = slices.Concat([]string{"sh", "-c", fmt.Sprintf(wrapper, fd, fd+1), "sh", cmd.Path}, cmd.Args[1:])
	cmd.Path = "/bin/sh"
	if err := start(cmd); err != nil {
		return err
	}
	if err = command.Started(idOf(cmd.Process.Pid)); err == nil {
		_, err = open.WriteString("\n")
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

// terminateGroup sends a process group TERM, and then KILL if it is still running.
func terminateGroup(pgid int) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-pgid, signal)
		_ = syscall.Kill(-pgid, syscall.SIGCONT) // a stopped process cannot act on TERM
		for deadline := time.Now().Add(killDelay); time.Now().Before(deadline); time.Sleep(pollDelay) {
			if !groupIsRunning(pgid) {
				return
			}
		}
	}
}
