package exec

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/exec/shell"
)

// The words of a stored history, in their order. Hosts keep them for ever.
const (
	succeededWord = "succeeded "
	ownerWord     = "owner "
	failedWord    = "failed "
)

// history is what a host remembers of one definition.
type history struct {
	// succeeded says that some try did. It is never taken back.
	succeeded bool
	// owner is the address of the step whose last success this is; see revert.go.
	owner string
	// failed says that the last try is not known to have succeeded.
	failed bool
	// process is the last try, until its end has been recorded.
	process proc.ID
}

func loadHistory(turn step.Turn) history {
	note, succeeded := strings.CutPrefix(turn.Memo.Get(turn.Digest), succeededWord)
	var owner string
	if rest, owned := strings.CutPrefix(note, ownerWord); owned {
		quoted, _ := strconv.QuotedPrefix(rest) // store wrote it, and the state has a checksum
		owner, _ = strconv.Unquote(quoted)
		note = strings.TrimPrefix(rest, quoted+" ")
	}
	note, failed := strings.CutPrefix(note, failedWord)
	return history{succeeded: succeeded, owner: owner, failed: failed, process: proc.ID(note)}
}

func (h history) store(turn step.Turn) error {
	note := string(h.process)
	if h.failed {
		note = failedWord + note
	}
	if h.owner != "" {
		note = ownerWord + strconv.Quote(h.owner) + " " + note
	}
	if h.succeeded {
		note = succeededWord + note
	}
	if err := turn.Memo.Set(turn.Digest, note); err != nil {
		return fmt.Errorf("cannot record the state of the command: %w", err)
	}
	return nil
}

// isOrphaned reports whether a try that nobody saw end is running or succeeded.
// Any other is simply one that failed.
func (h history) isOrphaned(host *step.Host, turn step.Turn) bool {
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
func (e *Exec) run(ctx context.Context, host *step.Host, turn step.Turn, command proc.Command) error {
	command.Polls = !isBinaryScript(command.Script) && shell.Polls(string(command.Script), command.Argv)
	command = checkFeeds(command)
	command.StatusName = turn.Digest
	command.Started = func(id proc.ID) error {
		if err := e.supersede(ctx, host, turn); err != nil {
			return err
		}
		past := loadHistory(turn)
		past.failed, past.process = true, id
		return past.store(turn)
	}
	_, err := host.Proc.Run(ctx, command)
	if exit := (*proc.ExitError)(nil); errors.As(err, &exit) {
		err = fmt.Errorf("the command failed: %w", err)
	} else if err != nil {
		return err // it never began
	}
	return errors.Join(err, recordResult(host, turn, err == nil))
}

// await waits for the last try and records how it ended. Only a failure that is
// known is an error: a try that left no status is to be made again.
func await(ctx context.Context, host *step.Host, turn step.Turn) (history, error) {
	err := loadHistory(turn).process.Await(ctx)
	if err != nil {
		err = fmt.Errorf("cannot wait for the command that an earlier run started: %w", err)
		if loadHistory(turn).process.Running() {
			return history{}, err
		}
	}
	code, known := host.Proc.Status(turn.Digest)
	if err == nil && known && code != 0 {
		err = fmt.Errorf("the command that an earlier run started failed: exit status %d", code)
	}
	err = errors.Join(err, recordResult(host, turn, err == nil && known))
	return loadHistory(turn), err
}

func recordResult(host *step.Host, turn step.Turn, success bool) error {
	past := loadHistory(turn)
	past.failed, past.process = !success, ""
	if success {
		past.succeeded, past.owner = true, turn.Address
	}
	err := past.store(turn)
	if err == nil {
		host.Proc.ForgetStatus(turn.Digest)
	}
	return err
}
