package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// ErrTooMuchOutput ends a Query whose command prints more than its limit.
var ErrTooMuchOutput = errors.New("it printed too much")

// Query is Run for a command whose standard output is an answer. It returns all of that,
// however slow the machine is, since part of an answer could pass for another.
func (r *Runner) Query(ctx context.Context, command Command, limit int) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var answer strings.Builder
	output, err := newCapture(false, nil, func(chunk []byte) {
		if answer.Len() <= limit {
			answer.Write(chunk)
		}
		if answer.Len() > limit {
			cancel(ErrTooMuchOutput)
		}
	})
	if err != nil {
		return "", fmt.Errorf("cannot collect the command's output: %w", err)
	}
	if as := command.User; as != nil && os.Geteuid() == 0 {
		_ = output.writer.Chown(as.UID, as.GID) // so that it can open /dev/stdout
	}
	command.Stdout = output.writer
	output.follow()
	_, err = r.Run(ctx, command)
	if output.finish(); answer.Len() > limit {
		return "", ErrTooMuchOutput
	}
	return answer.String(), err
}
