package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	// changePrefix, an owner and an address give a Change.
	changePrefix = "change/"
	// needsProbePrefix and an owner say that the source must be probed.
	needsProbePrefix = "unasked/"
)

// A Change is what one step of a new revision has begun to change since the last
// good run. With the undo journal, it is all that a rollback has to go by.
type Change struct {
	Order   int    `json:"order"`
	Address string `json:"address"`
	Kind    string `json:"kind"`
	// Target is the name under which the step itself is notified.
	Target string `json:"target"`
	// Things are those that it claims or edits. Owned are those of them that the
	// agent had created before.
	Things []step.Thing `json:"things,omitempty"`
	Owned  []step.Thing `json:"owned,omitempty"`
	// Refresh says that it did nothing but refresh.
	Refresh bool `json:"refresh,omitempty"`
	// Undo holds the kind's distinct records of its changes, oldest first.
	Undo []string `json:"undo,omitempty"`
	// Causes, Notify and Triggers are those of its intents.
	Causes   []step.Thing `json:"causes,omitempty"`
	Notify   []string     `json:"notify,omitempty"`
	Triggers []string     `json:"chores,omitempty"`
	// OnProbation files it with the changes of the good revision, whose step it is.
	OnProbation bool `json:"-"`
}

func (l Ledger) changesPrefix() string { return changePrefix + string(l.owner) + "\x00" }

// changeEdits adds an intent to what its step has changed before.
func (l Ledger) changeEdits(intent Intent) []edit {
	next, prefix := *intent.Change, l.changesPrefix()
	if next.OnProbation {
		probation, _ := l.RollbackState().Probation()
		prefix = l.shelf(probation.Journal)
	}
	key := prefix + next.Address
	known := decode[Change](l.db.records[key])
	if len(known.Undo) > 0 && known.Target != next.Target {
		// The address has come to manage another thing, which is reverted by itself.
		key += "\x00" + next.Target
		known = decode[Change](l.db.records[key])
	}
	if known.Address == "" {
		known = Change{Address: next.Address, Refresh: true}
		for other := range l.db.records {
			if strings.HasPrefix(other, prefix) {
				known.Order++
			}
		}
		known.Owned = slices.DeleteFunc(slices.Clone(next.Things), func(thing step.Thing) bool { return !l.Created(thing) })
	}
	known.Kind, known.Target, known.Refresh = next.Kind, next.Target, known.Refresh && next.Refresh
	known.Things, known.Causes = union(known.Things, next.Things), union(known.Causes, intent.Causes)
	known.Notify, known.Triggers = union(known.Notify, intent.Notify), union(known.Triggers, intent.Triggers)
	known.Undo = union(known.Undo, next.Undo)
	edits := []edit{{key, encode(known)}}
	if intent.NeedsProbe {
		edits = append(edits, edit{needsProbePrefix + string(l.owner), "owed"})
	}
	return edits
}

func union[T comparable](known, more []T) []T {
	for _, item := range more {
		if !slices.Contains(known, item) {
			known = append(known, item)
		}
	}
	return known
}

// Changes returns those since the last good run, the last begun first.
func (l Ledger) Changes() []Change {
	var all []Change
	prefix := l.changesPrefix()
	for key, record := range l.db.records {
		if strings.HasPrefix(key, prefix) {
			all = append(all, decode[Change](record))
		}
	}
	slices.SortFunc(all, func(a, b Change) int { return cmp.Compare(b.Order, a.Order) })
	return all
}

// NeedsProbe reports whether a new revision has changed the host since the
// source last answered.
func (l Ledger) NeedsProbe() bool { return l.db.records[needsProbePrefix+string(l.owner)] != "" }

// OweProbe records that the source must be probed after the next run.
func (l Ledger) OweProbe() error {
	return l.db.commit(edit{needsProbePrefix + string(l.owner), "owed"})
}

// ProbeDone records that the source has been probed.
func (l Ledger) ProbeDone() error {
	return l.db.commit(edit{key: needsProbePrefix + string(l.owner)})
}

// Settle stores history, discards the changes and the undo journal, and stores
// what undoing them owes, all in one commit. The journal stays if paths are postponed. What a
// probation needs is put aside instead.
func (l Ledger) Settle(history RollbackState, owed Intent) error {
	changes := l.dropChanges()
	if history.KeepsJournal(history.Journal) {
		changes = append(changes, l.move(l.changesPrefix(), l.shelf(history.Journal))...)
	}
	if len(history.Postponed.Paths) == 0 {
		history.Journal, history.LastJournal = max(history.Journal, history.LastJournal)+1, 0
	}
	owed.Owner = l.owner
	return l.db.commit(append(slices.Concat(changes, l.store.intentEdits(owed)), l.historyEdit(history))...)
}

func (l Ledger) dropChanges() []edit {
	var edits []edit
	prefix, needsProbe := l.changesPrefix(), needsProbePrefix+string(l.owner)
	for key := range l.db.records {
		if strings.HasPrefix(key, prefix) || key == needsProbe {
			edits = append(edits, edit{key: key})
		}
	}
	return edits
}
