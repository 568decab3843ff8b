package converge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata"
)

// vet keeps a step from breaking the files that every later run needs: with
// one of them broken, the host could not even take the push that mends it.
func (j *job) vet(ctx context.Context, dest, staged string) error {
	err := j.settings.Vet(dest, staged)
	if err == nil && filepath.Dir(dest) == j.settings.FactsDir() {
		err = j.tryFacts(ctx, dest, staged)
	}
	if err != nil {
		return fmt.Errorf("the new content would stop every later run, so it was not written: %w", err)
	}
	return nil
}

// tryFacts gathers facts from a folder that holds only the new file, under its
// real name and mode, since those decide how it is read.
func (j *job) tryFacts(ctx context.Context, dest, staged string) error {
	info, err := os.Stat(staged)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(staged)
	if err != nil {
		return err
	}
	dir, err := j.state.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(dest)), data, info.Mode().Perm()); err != nil {
		return err
	}
	if _, err := hieradata.GatherFacts(ctx, dir); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), dir, filepath.Dir(dest)))
	}
	return nil
}
