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
func removal(ctx context.Context, host *step.Host, dest string) (step.Change, error) {
	have, err := readOrigin(host, dest)
	if hostfs.IsAbsent(err) {
		return finishInterrupted(host, dest), nil
	}
	if err != nil {
		return step.Change{}, err
	}
	old, err := readManifestIn(host, dest)
	if err != nil {
		return step.Change{}, err
	}
	err = walk(ctx, host, dest, func(e hostfs.TreeEntry) error {
		if old.condition(e) == unchanged {
			return nil
		}
		return &destError{dest, fmt.Sprintf("%q in it was added or changed after unpacking", e.Name), "to remove it all the same, use a directory step with absent and purge"}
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

func prune(orphan step.Orphan) step.Step {
	if !orphan.Created {
		return nil
	}
	return orphanedFolder(orphan.Thing.Name)
}

// An orphanedFolder was unpacked by a step that is no longer declared.
type orphanedFolder string

// Check spares a folder that holds anything else.
func (o orphanedFolder) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	change, err := removal(ctx, host, string(o))
	if refused, ok := errors.AsType[*destError](err); ok {
		host.Warn(string(o) + " stays: " + refused.cause)
		return step.Change{}, nil
	}
	if errors.Is(err, hostfs.ErrUntrustedLink) {
		host.Warn(string(o) + " stays: " + err.Error())
		return step.Change{}, nil
	}
	return change, err
}
