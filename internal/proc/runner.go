// Package proc runs commands: in a clean environment, in their own process
// group, and as another user if asked. It knows nothing of steps.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// pipeDelay bounds the wait for a background child that holds Stdin or Stdout.
const pipeDelay = time.Second

// A Runner starts commands. The zero value is ready.
type Runner struct {
	// Env holds NAME=value pairs that every command gets, such as HPT_REPO.
	Env []string
}

// A User is an account to run as.
type User struct {
	Name     string
	UID, GID int
	Groups   []int
	Home     string
}

// A Command is a program or a script to run.
type Command struct {
	// Argv is the program, looked up in the command's own PATH, and its
	// arguments. With Script, it is only the arguments.
	Argv []string
	// Script runs under its #! line, or else in /bin/sh -e. It reaches neither
	// the process list nor the disk.
	Script []byte
	// Dir defaults to /.
	Dir string
	// Env holds NAME=value pairs that override the clean environment.
	Env []string
	// User defaults to the agent's own.
	User *User
	// Stdin defaults to nothing.
	Stdin io.Reader
	// Stdout, if set, takes standard output, which then is not in the output
	// that Run returns.
	Stdout io.Writer
	// Started, if set, makes this a command that may outlive the agent. It is
	// called before the command does anything, and an error calls it off. The
	// command and its children can go on writing output after the agent is gone.
	Started func(ID) error
}

// An ExitError is a command that started and did not succeed.
type ExitError struct {
	// Code is the exit status, or -1 if a signal ended the command.
	Code   int
	cause  error
	output string
}

func (e *ExitError) Error() string { return e.cause.Error() }
func (e *ExitError) Unwrap() error { return e.cause }

// Output returns the end of what the command printed. It may hold secrets.
func (e *ExitError) Output() string { return e.output }

// Run runs a command and returns the end of its output. It does not wait for
// background children. When ctx ends, so does the whole process group. A
// program that is not there gives an error that wraps exec.ErrNotFound.
func (r *Runner) Run(ctx context.Context, command Command) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	cmd, err := r.prepare(command)
	if err != nil {
		return "", err
	}
	defer closeFiles(cmd.ExtraFiles)
	output, err := newCapture(command.Started != nil)
	if err != nil {
		return "", fmt.Errorf("cannot collect the command's output: %w", err)
	}
	cmd.Stderr = output.writer
	if cmd.Stdout == nil {
		cmd.Stdout = output.writer
	}
	if command.Started == nil {
		err = cmd.Start()
	} else {
		err = startGated(cmd, command.Started)
	}
	if err != nil {
		output.finish()
		return "", fmt.Errorf("cannot start the command in %s: %w", cmd.Dir, err)
	}
	err = wait(ctx, cmd)
	text := output.finish()
	if err != nil {
		return text, &ExitError{Code: cmd.ProcessState.ExitCode(), cause: err, output: text}
	}
	return text, nil
}

func (r *Runner) prepare(command Command) (*exec.Cmd, error) {
	cmd := &exec.Cmd{
		Args:        command.Argv,
		Dir:         command.Dir,
		Env:         r.environment(command),
		Stdin:       command.Stdin,
		Stdout:      command.Stdout,
		WaitDelay:   pipeDelay,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if cmd.Dir == "" {
		cmd.Dir = "/"
	}
	var err error
	if cmd.SysProcAttr.Credential, err = credential(command.User); err != nil {
		return nil, err
	}
	if command.Script != nil {
		cmd.Args = append(interpreter(command.Script), command.Argv...)
	}
	if len(cmd.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	if cmd.Path, err = lookPath(cmd.Args[0], cmd.Env, cmd.Dir); err != nil {
		return nil, err
	}
	if command.Script != nil {
		script, err := scriptFile(command.Script)
		if err != nil {
			return nil, fmt.Errorf("cannot hand over the script: %w", err)
		}
		cmd.ExtraFiles = []*os.File{script}
	}
	return cmd, nil
}

func credential(user *User) (*syscall.Credential, error) {
	switch self := os.Geteuid(); {
	case user == nil, self != 0 && user.UID == self:
		return nil, nil //nolint:nilnil // no credential means our own
	case self != 0:
		return nil, fmt.Errorf("cannot run as %s: only root can", user.Name)
	}
	as := &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
	for _, gid := range user.Groups {
		as.Groups = append(as.Groups, uint32(gid))
	}
	return as, nil
}

func wait(ctx context.Context, cmd *exec.Cmd) error {
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case err := <-done:
		if errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		return err
	case <-ctx.Done():
		endGroup(cmd.Process.Pid)
		<-done
		return context.Cause(ctx)
	}
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // ours were only for the child to inherit
	}
}
