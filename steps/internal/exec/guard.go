package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/exec/shell"
)

// due returns why the command is to run now, or "" if it is not.
func (e *Exec) due(ctx context.Context, host *step.Host, turn step.Turn, past history) (string, error) {
	reason, err := e.trigger(ctx, host, turn, past)
	if err != nil || reason == "" {
		return "", err
	}
	if e.OnlyIf != "" {
		if succeeded, err := e.runGuard(ctx, host, "only_if", e.OnlyIf); err != nil || !succeeded {
			return "", err
		}
	}
	if e.Unless != "" {
		if succeeded, err := e.runGuard(ctx, host, "unless", e.Unless); err != nil || succeeded {
			return "", err
		}
	}
	return reason, nil
}

// trigger returns why the command would run, leaving unless and only_if aside.
func (e *Exec) trigger(ctx context.Context, host *step.Host, turn step.Turn, past history) (string, error) {
	switch {
	case turn.Notified && e.RefreshOnly && e.Creates != "" && !past.failed:
		if exists, err := e.created(); err != nil || exists {
			return "", err
		}
		return "notified", nil
	case turn.Notified:
		return "notified", nil
	case e.RefreshOnly:
		return "", nil
	case e.Creates != "" && past.failed, past.failed && !past.succeeded:
		return "the last try did not succeed", nil
	case e.Creates != "":
		if exists, err := e.created(); err != nil || exists {
			return "", err
		}
		return e.createsPath() + " is missing", nil
	case e.Unless != "":
		return "unless fails", nil
	case e.OnlyIf != "":
		return "only_if succeeds", nil
	case e.Always:
		return "due in every run", nil
	case !past.succeeded:
		return "never run", nil
	}
	if reverted, err := e.reverted(ctx, host, turn, past); err != nil || !reverted {
		return "", err
	}
	return "changed back", nil
}

// verify fails if creates or unless is still unmet after the command ran, since
// the command would then run again in every run.
func (e *Exec) verify(ctx context.Context, host *step.Host) error {
	if e.Creates != "" {
		if exists, err := e.created(); err != nil {
			return err
		} else if !exists {
			return fmt.Errorf("the command ran, but %s is still missing; set creates to a path that it makes and that stays", e.createsPath())
		}
	}
	if e.Unless == "" {
		return nil
	}
	succeeded, err := e.runGuard(ctx, host, "unless", e.Unless)
	if err == nil && !succeeded {
		return errors.New("the command ran, but unless still fails; make unless test what the command does")
	}
	return err
}

func (e *Exec) createsPath() string {
	if path.IsAbs(e.Creates) {
		return e.Creates
	}
	return path.Join("/", e.Cwd, e.Creates)
}

// created follows any user's links. That is safe, since it only tests that a path exists.
func (e *Exec) created() (bool, error) {
	_, err := os.Stat(e.createsPath())
	if hostfs.IsAbsent(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot check creates: %w", err)
	}
	return true, nil
}

// runGuard reports whether a guard succeeded. One that was killed or could not
// start is an error, since guessing its answer could run the command wrongly.
func (e *Exec) runGuard(ctx context.Context, host *step.Host, attribute, script string) (bool, error) {
	command, err := e.baseCommand(ctx, host)
	if err != nil {
		return false, err
	}
	warnIfRepoIsUnreadable(host, command.User, script)
	command.Script, command.Plain, command.Polls = []byte(script), shell.Plain(script), shell.Polls(script, nil)
	_, err = host.Proc.Run(ctx, command)
	var exit *proc.ExitError
	switch {
	case err == nil:
		return true, nil
	case !errors.As(err, &exit), exit.Killed():
		return false, fmt.Errorf("cannot get an answer from %s: %w", attribute, err)
	case exit.NotStarted():
		missing := step.Missing("a program that "+attribute+" can run", `install it in an earlier step, or begin with "command -v PROGRAM &&"`)
		return false, fmt.Errorf("%w: %w", missing, err)
	}
	return false, nil
}
