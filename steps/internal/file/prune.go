package file

import (
	"context"
	"errors"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// pruneAs returns the Prune of a kind that makes one type of thing.
func pruneAs(made fs.FileMode) func(step.Orphan) step.Step {
	return func(orphan step.Orphan) step.Step {
		if !orphan.Created {
			return nil
		}
		return orphanedPath{dest: orphan.Thing.Name, made: made}
	}
}

// An orphanedPath is a path that the agent made and no step declares any more.
type orphanedPath struct {
	dest string
	made fs.FileMode
}

// Check spares what has since become, or come to hold, something else.
func (l orphanedPath) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	change, err := removal(host, l.dest, l.made)
	if kept, ok := errors.AsType[*cannotRemoveError](err); ok {
		host.Warn(l.dest + " stays: " + kept.cause)
		return step.Change{}, nil
	}
	if errors.Is(err, hostfs.ErrUntrustedLink) || errors.Is(err, hostfs.ErrImmutable) {
		host.Warn(l.dest + " stays: " + err.Error())
		return step.Change{}, nil
	}
	if change.Action != "" && l.holdsOthersContent(host) {
		host.Warn(l.dest + " stays: something else has written to it")
		return step.Change{}, nil
	}
	return change, err
}

// holdsOthersContent is false where that cannot be known. The removal keeps a copy all the same.
func (l orphanedPath) holdsOthersContent(host *step.Host) bool {
	if have, err := host.FS.Lstat(l.dest); err != nil || have.Type == fs.ModeDir || have.Size == 0 {
		return false
	}
	origin := host.FS.Provenance(l.dest)
	return origin.Known && !origin.Ours
}
