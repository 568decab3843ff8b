package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// withStage calls change, and then deletes whichever folder it left aside.
func withStage(host *step.Host, dest string, change func(*hostfs.Stage) error) error {
	stage, err := host.FS.Stage(dest)
	if err != nil {
		return err
	}
	if err := change(stage); err != nil {
		return errors.Join(err, stage.Close())
	}
	if err := stage.Close(); err != nil {
		return fmt.Errorf("%w: %w", hostfs.ErrUnfinished, err)
	}
	return nil
}

// tidying returns the change that clears what a killed run left beside dest, if
// it left anything.
func tidying(host *step.Host, dest string) step.Change {
	if !host.FS.HasStage(dest) {
		return step.Change{}
	}
	return step.Change{
		Action: step.Update,
		Diffs:  []step.Diff{{Field: "leftovers", From: "from an interrupted run", To: "absent"}},
		Apply: func(context.Context) error {
			return step.Atomic(withStage(host, dest, func(*hostfs.Stage) error { return nil }))
		},
	}
}
