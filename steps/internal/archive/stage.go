package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// withStage finishes what a killed run left beside dest, calls change, and then clears
// the folder that change took away.
func withStage(host *step.Host, dest string, change func(*hostfs.Stage) error) error {
	stage, err := host.FS.Stage(dest)
	if err != nil {
		return err
	}
	if err := drain(host, stage); err != nil {
		_ = stage.Close() // which fails too, for the same folder
		return err
	}
	if err := change(stage); err != nil {
		return errors.Join(err, stage.Close())
	}
	err = drain(host, stage)
	if closeErr := stage.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return fmt.Errorf("%w: %w", hostfs.ErrUnfinished, err)
	}
	return nil
}

// drain clears a folder that was swapped out. Of what has not been dealt with, it deletes
// only what that folder's own manifest shows to be the archive's.
func drain(host *step.Host, stage *hostfs.Stage) error {
	dispositions := map[condition]hostfs.Disposition{unchanged: hostfs.Delete, edited: hostfs.SetAside, added: hostfs.Move}
	aside, err := stage.Drain(hostfs.Classifier{Index: manifestName, Open: func(folder string) (func(hostfs.TreeEntry) hostfs.Disposition, error) {
		old, err := readManifestIn(host, folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return func(e hostfs.TreeEntry) hostfs.Disposition { return dispositions[old.condition(e)] }, nil
	}})
	var kept nameList
	for _, name := range aside {
		kept.add(name)
	}
	kept.warn(host, "what was edited or added and has no backup is kept there, until you delete it")
	return err
}

// finishInterrupted returns the change that clears what a killed run left beside dest, if
// it left anything.
func finishInterrupted(host *step.Host, dest string) step.Change {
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
