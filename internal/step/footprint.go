package step

import "context"

// A Footprint is all that a step touches on the host, or relies on. The order of steps,
// conflicts, notifications, pruning and rollback all go by it.
type Footprint struct {
	// Claims are the things that it manages. The first is the one that is pruned, and
	// under which the step is notified. Two steps may claim one thing only if they ask
	// for the same.
	Claims []Thing
	// Edits are the things that it changes part of, as a line does its file.
	Edits []Thing
	// Fills are the things whose whole content it sets. To edit one is a compile error.
	Fills []Thing
	// Makes are the things that it leaves behind without managing them. No other step
	// may remove them.
	Makes []Thing
	// Needs are the things that it relies on. See Kind.MovesUp.
	Needs []Thing
	// Keeps, if set, reports whether it manages a thing that it cannot list when
	// compiled, such as a file of a tree. Such a thing is not pruned.
	Keeps func(ctx context.Context, host *Host, thing Thing) bool
	// Watches, if set, reports whether a change to a thing notifies the step, although
	// the step that makes the change does not name it.
	Watches func(thing Thing) bool
}

// FootprintOf returns the empty footprint for a step that no config declares and that
// states none, such as most removals.
func FootprintOf(s Step) Footprint {
	if declared, ok := s.(Declared); ok {
		return declared.Footprint()
	}
	return Footprint{}
}
