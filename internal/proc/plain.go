package proc

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// runPlain runs Command.Plain as the script's shell would have. It reports false if that
// has not started, and the shell is to do so, or to say why it cannot.
func (r *Runner) runPlain(ctx context.Context, command Command) (output string, started bool, err error) {
	// A shell has its own ways with a PATH that has relative folders, and with links in PWD.
	ownPath := slices.ContainsFunc(command.Env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
	if command.Plain == nil || command.Started != nil || ownPath || command.dir() != "/" {
		return "", false, nil
	}
	plain := command
	plain.Script, plain.Argv, plain.Env = nil, command.Plain, append(slices.Clone(command.Env), "PWD=/")
	cmd, err := r.prepare(plain)
	if err != nil {
		return "", false, nil //nolint:nilerr // the shell says what is wrong
	}
	output, err = r.run(ctx, cmd, command, scriptPath)
	reportSignalAsShell(err)
	return output, cmd.Process != nil, err
}

func reportSignalAsShell(err error) {
	exit, exited := errors.AsType[*ExitError](err)
	ended, reaped := errors.AsType[*exec.ExitError](err)
	if !exited || !reaped {
		return
	}
	if status, ok := ended.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Code = codeSignalBase + int(status.Signal())
		exit.cause = fmt.Errorf("exit status %d", exit.Code)
	}
}
