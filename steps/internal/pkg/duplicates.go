package pkg

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// outgoingNote has a line "NAME VERSION" for each package that a transaction of
// the agent's is to replace. rpm adds all new versions before it removes any old
// one, and keeps no record of what it left undone. Without the note, what an
// interruption leaves could not be told from two versions that someone wanted.
const outgoingNote = "outgoing"

// noteOutgoing notes the packages called names, and those that are left over
// from earlier transactions.
func (d dnf) noteOutgoing(ctx context.Context, names []string) error {
	if len(names) == 0 && d.memo.Get(outgoingNote) == "" {
		return nil
	}
	all, err := d.installed(ctx)
	if err != nil {
		return err
	}
	var note strings.Builder
	for _, name := range all.names() {
		bare, _, _ := strings.Cut(name, ":")
		for _, e := range all.entries[name] {
			if e.outgoing || len(all.entries[name]) == 1 && slices.Contains(names, bare) {
				note.WriteString(name + " " + e.version + "\n")
			}
		}
	}
	return d.memo.Set(outgoingNote, note.String())
}

// markDuplicates finds the packages in note that are still there, beside the
// version that was to replace them.
func (i *inventory) markDuplicates(note string) {
	for line := range strings.Lines(note) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries := i.entries[name]
		old := slices.IndexFunc(entries, func(e entry) bool { return e.version == version })
		if old < 0 || len(entries) == 1 {
			continue
		}
		i.interrupted, entries[old].outgoing = true, true
		for at := range entries {
			entries[at].unfinished = "duplicated"
		}
	}
}

// duplicates returns the specs that select the old, or else the new, version of
// each duplicated package.
func (i *inventory) duplicates(old bool) []string {
	var specs []string
	for _, name := range i.names() {
		for _, e := range i.entries[name] {
			if e.unfinished != "" && e.outgoing == old {
				specs = append(specs, rpmSpec(name, e.version, e.arch))
			}
		}
	}
	return specs
}

// repair installs the new versions again, since their scripts may not have run,
// and that takes the old ones away. If that fails, as when no repository has a new
// one, the old ones are only removed.
func (d dnf) repair(ctx context.Context) error {
	all, err := d.installed(ctx)
	if err != nil {
		return err
	}
	newer := all.duplicates(false)
	again := d.install(ctx, "reinstall", newer)
	if all, err = d.installed(ctx); err != nil || !all.interrupted {
		return errors.Join(again, err)
	}
	if err := d.remove(ctx, all.duplicates(true)); err != nil {
		return errors.Join(again, err)
	}
	d.host.Warn("an interrupted transaction was finished without reinstalling " + strings.Join(newer, ", ") +
		`, whose scripts may not have run; "dnf reinstall" runs them`)
	return d.noteOutgoing(ctx, nil)
}
