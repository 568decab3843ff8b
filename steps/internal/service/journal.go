package service

import (
	"context"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const journalLimit = 15 * time.Second

// A unitError is a failure with what the unit logged.
type unitError struct {
	error
	journal string
}

func (e *unitError) Unwrap() error { return e.error }

// Output returns the unit's last journal lines.
func (e *unitError) Output() string { return e.journal }

// withJournal adds the unit's last lines to cause, also when the step has run
// out of time. A journal that cannot be read must not hide the cause.
func withJournal(ctx context.Context, host *step.Host, name string, since time.Time, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), journalLimit)
	defer cancel()
	_, _ = host.Proc.Run(ctx, proc.Command{Argv: []string{"journalctl", "--sync"}})
	lines, err := host.Proc.Run(ctx, proc.Command{Argv: []string{
		"journalctl", "--unit=" + name, fmt.Sprintf("--since=@%d", since.Unix()), "--lines=20", "--output=cat", "--quiet", "--no-pager",
	}})
	if err != nil {
		lines = "cannot read the journal: " + err.Error()
	}
	return &unitError{error: cause, journal: lines}
}
