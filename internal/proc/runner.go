// Package proc runs commands: in a clean environment with umask 022, in their own
// process group, and as another user if asked. It knows nothing of steps.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// pipeDelay bounds the wait for a background child that holds Stdin or Stdout.
const pipeDelay = time.Second

// briefRun is how long a command goes unwatched. Most guards have ended by then, and watching
// one takes three goroutines and their threads.
const briefRun = 50 * time.Millisecond

// A Runner starts commands. The zero value is ready.
type Runner struct {
	// Env holds NAME=value pairs that every command gets, such as HPT_REPO.
	Env []string
	// Getenv finds the proxy settings. The default is os.Getenv.
	Getenv func(string) string
	// StatusDir is a private folder that outlasts the agent, in which commands
	// leave their exit status. Without it, the status of a command that
	// outlives the agent is lost. It is made when first needed.
	StatusDir string
}

// A User is an account to run as.
type User struct {
	Name     string
	UID, GID int
	Groups   []int
	Home     string
	Shell    string
}

// A Command is a program or a script to run.
type Command struct {
	// Argv is the program, looked up in the command's own PATH, and its
	// arguments. With Script, it is only the arguments.
	Argv []string
	// Script runs under its #! line, or else in /bin/sh -e. It reaches neither
	// the process list nor the disk. With Started, its children can read it at $0
	// even if they inherit no descriptors.
	Script []byte
	// Plain, if set, is the program and the arguments that are all that Script starts. It
	// saves starting a shell, which costs about as much as the program.
	Plain []string
	// Dir defaults to /.
	Dir string
	// Env holds NAME=value pairs that override the clean environment.
	Env []string
	// User defaults to the agent's own.
	User *User
	// Stdin defaults to nothing.
	Stdin io.Reader
	// Input takes the place of Stdin, as a file in memory: any user can open it again as
	// /dev/stdin, and it stays whole if the command outlives the agent.
	Input []byte
	// Stdout, if set, takes standard output, which then is not in the output
	// that Run returns.
	Stdout io.Writer
	// Polls says that each sleep in a loop of the command is a wait for something that
	// may never happen. See Patience.
	Polls bool
	// Log, if set, takes a copy of all the output as it comes, however long that is.
	Log io.Writer
	// Started, if set, makes this a command that may outlive the agent. It is
	// called before the command does anything, and an error cancels it. The
	// command and its children can go on writing output after the agent is gone.
	// Its parent is a shell, which reports a signal as 128 and its number.
	Started func(ID) error
	// StatusName, with Started, is the file name under which Status finds how
	// the command ended, even if the agent did not live to see it.
	StatusName string
}

// Run runs a command and returns the end of its output. It does not wait for
// background children. When ctx ends, so does the whole process group. A
// program that is not there gives an error that wraps exec.ErrNotFound.
func (r *Runner) Run(ctx context.Context, command Command) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if command.Input != nil {
		input, err := scriptFile(command.Input)
		if err != nil {
			return "", fmt.Errorf("cannot hand over the input: %w", err)
		}
		defer input.Close()
		command.Stdin = input
	}
	if output, started, err := r.runPlain(ctx, command); started {
		return output, err
	}
	cmd, err := r.prepare(command)
	if err != nil {
		return "", err
	}
	defer closeFiles(cmd.ExtraFiles)
	if command.Script == nil || command.Started == nil {
		return r.run(ctx, cmd, command, scriptPath)
	}
	held, err := holdScript(cmd, command)
	if err != nil {
		return "", fmt.Errorf("cannot hand over the script: %w", err)
	}
	defer held.release()
	return r.run(ctx, cmd, command, held.path)
}

// run shows scriptPath in the output in place of actualPath, so that a failure
// reads the same in every run.
func (r *Runner) run(ctx context.Context, cmd *exec.Cmd, command Command, actualPath string) (string, error) {
	output, err := newCapture(command.Started != nil, command.Log, nil)
	if err != nil {
		return "", fmt.Errorf("cannot collect the command's output: %w", err)
	}
	if as := cmd.SysProcAttr.Credential; as != nil {
		// Only a pipe's owner can open it again, as "> /dev/stderr" does.
		_ = output.writer.Chown(int(as.Uid), int(as.Gid))
	}
	cmd.Stderr = output.writer
	if cmd.Stdout == nil {
		cmd.Stdout = output.writer
	}
	if command.Started == nil {
		err = start(cmd)
	} else {
		err = r.startWrapped(cmd, command)
	}
	if err != nil {
		output.finish()
		return "", fmt.Errorf("cannot start the command in %s: %w", cmd.Dir, err)
	}
	var code int
	if endsWithin(cmd.Process, briefRun) && ctx.Err() == nil {
		code, err = reap(cmd)
	} else {
		output.follow()
		var release func()
		ctx, release = limit(ctx, command, cmd.Process.Pid)
		defer release()
		code, err = wait(ctx, cmd)
	}
	if command.Started != nil && code < 0 && ctx.Err() == nil {
		terminateGroup(cmd.Process.Pid) // its shell was killed, and nothing else would know that it still runs
	}
	text := strings.ReplaceAll(output.finish(), actualPath, scriptPath)
	if err != nil {
		return text, &ExitError{Code: code, cause: err, output: text}
	}
	return text, nil
}

// Find returns the program that command names, with the error that Run would
// give if it is not there. It starts nothing.
func (r *Runner) Find(command Command) (string, error) {
	argv := command.argv()
	if len(argv) == 0 {
		return "", errEmpty
	}
	_, err := lookPath(argv[0], r.environment(command), command.dir())
	return argv[0], err
}

var errEmpty = errors.New("the command is empty")

func (c Command) argv() []string {
	if c.Script == nil {
		return c.Argv
	}
	return append(interpreter(c.Script), c.Argv...)
}

func (c Command) dir() string { return cmp.Or(c.Dir, "/") }

func (r *Runner) prepare(command Command) (*exec.Cmd, error) {
	cmd := &exec.Cmd{
		Args:        command.argv(),
		Dir:         command.dir(),
		Env:         r.environment(command),
		Stdin:       command.Stdin,
		Stdout:      command.Stdout,
		WaitDelay:   pipeDelay,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	var err error
	if cmd.SysProcAttr.Credential, err = credential(command.User); err != nil {
		return nil, err
	}
	if len(cmd.Args) == 0 {
		return nil, errEmpty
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

var umaskMu sync.Mutex

// start starts cmd with umask 022. A child can only inherit its umask, so the whole
// process has it meanwhile. That is safe, since the service always has that umask.
func start(cmd *exec.Cmd) error {
	umaskMu.Lock()
	defer umaskMu.Unlock()
	defer syscall.Umask(syscall.Umask(0o022))
	return cmd.Start()
}

func reap(cmd *exec.Cmd) (code int, err error) {
	if err = cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return cmd.ProcessState.ExitCode(), err
}

func wait(ctx context.Context, cmd *exec.Cmd) (int, error) {
	var code int
	var result error
	done := make(chan struct{})
	go func() {
		defer close(done)
		code, result = reap(cmd)
	}()
	select {
	case <-done:
		return code, result
	case <-ctx.Done():
		terminateGroup(cmd.Process.Pid)
		select {
		case <-done:
		case <-time.After(killDelay): // not even KILL ends a process that waits for a dead mount
		}
		return -1, context.Cause(ctx) // the exit status after TERM says nothing about the command's work
	}
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // ours were only for the child to inherit
	}
}
