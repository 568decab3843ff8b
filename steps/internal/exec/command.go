package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/exec/shell"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// Definition returns all that makes this command what it is. Hosts store its
// digest, so any change here would rerun every one-time command everywhere.
func (e *Exec) Definition(ctx context.Context, host *step.Host) ([]string, error) {
	script, err := e.loadScript(ctx, host)
	if err != nil {
		return nil, err
	}
	form := "script"
	if e.isArgv() {
		form = "argv"
	}
	return slices.Concat([]string{form, script.definition, e.Cwd, e.User, strconv.Itoa(len(e.Args))}, e.Args, e.environment()), nil
}

// attribute names the alternative that holds the command.
func (e *Exec) attribute() string {
	switch {
	case e.Src != nil:
		return "src"
	case e.Script != nil:
		return "script"
	}
	return "cmd"
}

func (e *Exec) isArgv() bool { return e.Cmd != nil && e.Args != nil }

// text is the command, unless that comes from Src.
func (e *Exec) text() string {
	switch {
	case e.Cmd != nil:
		return e.Cmd.Value
	case e.Script != nil:
		return e.Script.Value
	}
	return ""
}

func (e *Exec) environment() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		pairs = append(pairs, name+"="+e.Env[name])
	}
	return pairs
}

// command returns the command, once all that it needs to start is there.
func (e *Exec) command(ctx context.Context, host *step.Host) (proc.Command, error) {
	command, err := e.baseCommand(ctx, host)
	if err != nil {
		return command, err
	}
	script, err := e.loadScript(ctx, host)
	if err != nil {
		return command, err
	}
	warnIfRepoIsUnreadable(host, command.User, script.run)
	if e.isArgv() {
		command.Argv = append([]string{script.run}, e.Args...)
	} else {
		command.Script, command.Argv = []byte(script.run), e.Args
	}
	program, err := host.Proc.Find(command)
	if errors.Is(err, exec.ErrNotFound) {
		advice := "install it in an earlier step, or give its full path"
		if e.isArgv() {
			advice += " (with args, cmd is the program alone)"
		}
		err = step.Missing(fmt.Sprintf("program %q", program), advice)
	}
	return command, err
}

// checkFeeds makes the command fail if the left side of a "curl | sh" in it does.
// The definition stays as it was written.
func checkFeeds(command proc.Command) proc.Command {
	switch {
	case command.Script == nil:
		command.Argv = shell.CheckFeedsInArgv(command.Argv)
	case !isBinaryScript(command.Script): // one that is may find its payload by offset
		command.Script = []byte(shell.CheckFeeds(string(command.Script)))
	}
	return command
}

// warnIfRepoIsUnreadable warns when a script that runs as another user mentions
// $HPT_REPO. A guard that cannot read it would otherwise fail with no explanation.
func warnIfRepoIsUnreadable(host *step.Host, as *proc.User, script string) {
	if as == nil || as.UID == os.Geteuid() || !strings.Contains(script, "HPT_REPO") {
		return
	}
	if slices.ContainsFunc(host.Proc.Env, func(pair string) bool { return strings.HasPrefix(pair, "HPT_REPO="+host.StateDir+"/") }) {
		host.Warn(as.Name + " cannot read $HPT_REPO, which is private to the agent; give a script as src, or copy the files with a file or directory step")
	}
}

// baseCommand returns what the command shares with its guards.
func (e *Exec) baseCommand(ctx context.Context, host *step.Host) (proc.Command, error) {
	command := proc.Command{Dir: e.Cwd, Env: e.environment()}
	if e.User != "" {
		accounts, err := passwd.Load(host)
		if err != nil {
			return command, err
		}
		if command.User, err = accounts.RunAs(ctx, e.User); err != nil {
			return command, err
		}
	}
	if e.Cwd == "" {
		return command, nil
	}
	isDir, err := isFolder(host, e.Cwd, command.User)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = step.Missing("cwd "+e.Cwd, "create it in an earlier step")
	case err == nil && !isDir:
		err = fmt.Errorf("cannot use %s as cwd: it is not a folder", e.Cwd)
	}
	return command, err
}

// isFolder follows a user's links only for a command that does not run as root.
// Such a command drops its privileges before it enters the folder.
func isFolder(host *step.Host, path string, as *proc.User) (bool, error) {
	if as != nil && as.UID != 0 {
		info, err := os.Stat(path)
		return err == nil && info.IsDir(), err
	}
	info, err := host.FS.Stat(path)
	return info.Type == fs.ModeDir, err
}
