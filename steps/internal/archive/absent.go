package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// removal returns the change that removes dest, if it holds nothing that the
// archive could not bring back.
func removal(host *step.Host, dest string) (step.Change, error) {
	stamps := map[string]bool{}
	have, err := readMarker(host, dest, stamps)
	if hostfs.IsAbsent(err) {
		return tidying(host, dest), nil
	}
	if err != nil {
		return step.Change{}, err
	}
	err = walk(host, dest, ".", func(name string, info hostfs.Info) error {
		if name == "." || name == markerName || stamps[stamp(name, info.Type, info.Size, info.Modified)] {
			return nil
		}
		return &keptError{dest, fmt.Sprintf("%q in it was added or changed after unpacking", name), "to remove it all the same, use a directory step with absent and purge"}
	})
	if err != nil {
		return step.Change{}, err
	}
	return step.Change{
		Action: step.Remove,
		Diffs:  []step.Diff{{Field: "sha256", From: fmt.Sprintf("%.12s", have.SHA256), To: "absent"}},
		Apply:  func(context.Context) error { return step.Atomic(withStage(host, dest, (*hostfs.Stage).Withdraw)) },
	}, nil
}

func prune(left step.Leftover) step.Step {
	if !left.Created {
		return nil
	}
	return leftFolder(left.Thing.Name)
}

// A leftFolder was unpacked by a step that is gone.
type leftFolder string

// Check spares a folder that holds anything else.
func (l leftFolder) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	change, err := removal(host, string(l))
	if kept, ok := errors.AsType[*keptError](err); ok {
		host.Warn(string(l) + " stays: " + kept.cause)
		return step.Change{}, nil
	}
	if errors.Is(err, hostfs.ErrUntrustedLink) {
		host.Warn(string(l) + " stays: " + err.Error())
		return step.Change{}, nil
	}
	return change, err
}
