package mount

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// placeOf returns an entry that says only what thing does.
func placeOf(thing step.Thing) entry {
	if thing.Type == swapThing {
		return entry{Device: thing.Name, Type: "swap"}
	}
	return entry{Dest: thing.Name, Type: "auto"}
}

func prune(orphan step.Orphan) step.Step {
	if !orphan.Created {
		return nil
	}
	place := placeOf(orphan.Thing)
	return orphanedMount{&Mount{Dest: place.Dest, Device: place.Device, Type: place.Type, Absent: true}, orphan.Note}
}

// An orphanedMount is one that the agent made, and no step declares any more.
type orphanedMount struct {
	*Mount
	device string
}

// Check spares an entry that someone has since given another device, or taken away.
func (o orphanedMount) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	_, listed, err := findEntry(host, o.entry(nil))
	if err != nil || listed.entry == nil {
		return step.Change{}, err
	}
	if listed.Device != o.device {
		host.Warn(fmt.Sprintf("%s stays: something else has changed its device in %s", listed.Dest, fstabPath))
		return step.Change{}, nil
	}
	return o.Mount.Check(ctx, host, turn)
}

// An undoRecord says what was mounted before a change.
type undoRecord struct {
	// Was has only such options as cannot be secret. It is nil if nothing was mounted.
	Was *entry `json:"was,omitempty"`
	// Created says that there was no mount point.
	Created bool `json:"created,omitempty"`
	// FileOnly says that the change was only to fstab.
	FileOnly bool `json:"file_only,omitempty"`
}

func (c *check) undoRecord() string {
	record := undoRecord{Created: c.creates, FileOnly: c.Len() == 1 && c.Diffs[0].Field == fstabField}
	if c.live != nil {
		record.Was = new(c.live.describe())
	}
	return worklist.Encode(record)
}

// revert comes after the files, so that those on the mounted disk are put back too.
func revert(thing step.Thing, records []string) step.Reversal {
	for _, text := range records {
		if record := worklist.Decode[undoRecord](text); !record.FileOnly {
			return step.Reversal{After: restoration{placeOf(thing), record}}
		}
	}
	return step.Reversal{}
}

// A restoration mounts what was mounted, by the entry that the journal has put back.
type restoration struct {
	place entry
	undoRecord
}

func (r restoration) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	live, err := findLive(host, r.place)
	if err != nil || turn.Applied {
		return step.Change{}, err
	}
	todo, diff := &worklist.List{Host: host}, step.Diff{Field: "mounted"}
	if r.Was == nil {
		if live != nil {
			todo.Add(diff, func(ctx context.Context) error { return r.takeAway(ctx, host) })
		}
		return todo.Change(step.Update, ""), nil
	}
	_, listed, err := findEntry(host, r.place)
	want := *r.Was
	if listed.entry != nil {
		want = *listed.entry
		saysWhat := func(option string) bool { return option == "bind" || strings.HasPrefix(option, "subvol=") }
		want.Options = slices.Concat(want.Options, slices.DeleteFunc(slices.Clone(r.Was.Options), saysWhat))
	}
	switch {
	case live == nil:
		todo.Add(diff, func(ctx context.Context) error { return attach(ctx, host, want, true) })
	case live.is(ctx, host, want) && !want.isOpaque():
		live.adjust(todo, want, nil)
		todo.Diffs = append(todo.Diffs, diff) // not every option can be compared
	default:
		todo.Add(diff, func(ctx context.Context) error { return replace(ctx, host, live.describe(), want, true) })
	}
	return todo.Change(step.Update, ""), err
}

// takeAway also unmounts what the failed revision went on to mount below.
func (r restoration) takeAway(ctx context.Context, host *step.Host) error {
	for _, below := range mountedBelow(host, r.place) {
		if err := detach(ctx, host, below); err != nil {
			return err
		}
	}
	err := detach(ctx, host, r.place)
	if err == nil && r.Created {
		removeIfEmpty(host, r.place.Dest)
	}
	return err
}
