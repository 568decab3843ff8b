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

// An ID names one process for all time: after a reboot, or once its number is
// given to another, it names none. It is meant to be stored.
type ID string

func idOf(pid int) ID {
	return ID(strconv.Itoa(pid) + " " + birth(pid))
}

func (id ID) pid() (pid int, running bool) {
	number, born, _ := strings.Cut(string(id), " ")
	pid, err := strconv.Atoi(number)
	return pid, err == nil && pid > 1 && born != "" && born == birth(pid)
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
				endGroup(pid)
			}
			return context.Cause(ctx)
		}
	}
}

// watcher is the shell that a command which may outlive the agent runs under.
// It waits for a line at the gate, runs the command, and writes its status. It
// sits out the signals that are meant for the command.
const watcher = `read -r _ <&%[1]d || exit; trap : HUP INT TERM; "$@" %[1]d<&- %[2]d>&-; set -- $?; echo $1 >&%[2]d; exit $1`

// startWatched starts cmd under the watcher, and opens the gate once Started
// has returned. If the agent dies before that, the command never runs.
func (r *Runner) startWatched(cmd *exec.Cmd, command Command) error {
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
	cmd.Args = slices.Concat([]string{"sh", "-c", fmt.Sprintf(watcher, fd, fd+1), "sh", cmd.Path}, cmd.Args[1:])
	cmd.Path = "/bin/sh"
	if err := cmd.Start(); err != nil {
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

// endGroup ends every process in a group: politely, and then for certain.
func endGroup(pgid int) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-pgid, signal)
		_ = syscall.Kill(-pgid, syscall.SIGCONT) // a stopped process cannot act on TERM
		for deadline := time.Now().Add(killDelay); time.Now().Before(deadline); time.Sleep(pollDelay) {
			if !groupRuns(pgid) {
				return
			}
		}
	}
}
