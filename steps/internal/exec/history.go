package exec

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The words of a stored history, in their order. Hosts keep them for ever.
const (
	succeededWord = "succeeded "
	failedWord    = "failed "
)

// history is what a host remembers of one definition.
type history struct {
	// succeeded says that some try did. It is never taken back.
	succeeded bool
	// failed says that the last try is not known to have succeeded.
	failed bool
	// process is the last try, until its end has been recorded.
	process proc.ID
}

func recall(turn step.Turn) history {
	note, succeeded := strings.CutPrefix(turn.Memo.Get(turn.Digest), succeededWord)
	note, failed := strings.CutPrefix(note, failedWord)
	return history{succeeded: succeeded, failed: failed, process: proc.ID(note)}
}

func (h history) store(turn step.Turn) error {
	note := string(h.process)
	if h.failed {
		note = failedWord + note
	}
	if h.succeeded {
		note = succeededWord + note
	}
	if err := turn.Memo.Set(turn.Digest, note); err != nil {
		return fmt.Errorf("cannot record the state of the command: %w", err)
	}
	return nil
}

// outlived reports whether a try that nobody saw end is running or succeeded.
// Any other is simply one that failed.
func (h history) outlived(host *step.Host, turn step.Turn) bool {
	if h.process == "" {
		return false
	}
	// In this order, since it writes its status before it ends.
	if h.process.Running() {
		return true
	}
	code, known := host.Proc.Status(turn.Digest)
	return known && code == 0
}

// run runs the command, which does nothing until its start is on disk.
func run(ctx context.Context, host *step.Host, turn step.Turn, command proc.Command) error {
	command.StatusName = turn.Digest
	command.Started = func(id proc.ID) error {
		return history{succeeded: recall(turn).succeeded, failed: true, process: id}.store(turn)
	}
	_, err := host.Proc.Run(ctx, command)
	if exit := (*proc.ExitError)(nil); errors.As(err, &exit) {
		err = fmt.Errorf("the command failed: %w", err)
	} else if err != nil {
		return err // it never began
	}
	return errors.Join(err, conclude(host, turn, err == nil))
}

// await waits for the last try and records how it ended. Only a failure that is
// known is an error: a try that left no status is to be made again.
func await(ctx context.Context, host *step.Host, turn step.Turn) (history, error) {
	err := recall(turn).process.Await(ctx)
	if err != nil {
		err = fmt.Errorf("cannot wait for the command that an earlier run started: %w", err)
		if recall(turn).process.Running() {
			return history{}, err
		}
	}
	code, known := host.Proc.Status(turn.Digest)
	if err == nil && known && code != 0 {
		err = fmt.Errorf("the command that an earlier run started failed: exit status %d", code)
	}
	err = errors.Join(err, conclude(host, turn, err == nil && known))
	return recall(turn), err
}

func conclude(host *step.Host, turn step.Turn, success bool) error {
	err := history{succeeded: success || recall(turn).succeeded, failed: !success}.store(turn)
	if err == nil {
		host.Proc.ForgetStatus(turn.Digest)
	}
	return err
}
