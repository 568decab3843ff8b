package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	// historyPrefix and an owner give a RollbackState.
	historyPrefix = "history/"
	journalsDir   = "undo"
	maxListed     = 100
)

// RollbackState is what one owner's revisions have come to on this host: the history
// that decides on a rollback, and what carrying one out has left.
type RollbackState struct {
	rollback.History
	// Journal numbers the undo journal. Counting it up discards the old one in
	// the same commit that records why.
	Journal int `json:"journal,omitempty"`
	// LastJournal is the highest number so far, while a late rollback has gone back to an earlier one.
	LastJournal int `json:"last_journal,omitempty"`
	// Summary is that of rolling back History.Rejected.
	Summary RollbackSummary `json:"aftermath,omitzero"`
	// Postponed is what that rollback had no room for.
	Postponed Postponed `json:"postponed,omitzero"`
	Pin       Pin       `json:"pin,omitzero"`
	// Signed has the last few revisions that the host took under [verify].
	Signed []Signed `json:"signed,omitempty"`
	Ahead  Ahead    `json:"ahead,omitzero"`
}

// Ahead says how far a pinned host's revocations have gone beyond its own revision.
type Ahead struct {
	Own rollback.Revision `json:"own"`
	// Revision is the last whose revocations were taken. Polled is the last that an upload has shown.
	Revision string `json:"revision,omitempty"`
	Polled   string `json:"polled,omitempty"`
	// Things give access, and some revision since Own has them otherwise.
	Things []step.Thing `json:"things,omitempty"`
}

// Of returns what counts for a host whose own revision is own.
func (a Ahead) Of(own rollback.Revision) Ahead {
	if a.Own != own {
		return Ahead{Own: own}
	}
	return a
}

// Signed is a revision, and a digest of the keys that were listed when it passed [verify].
type Signed struct {
	Revision string `json:"revision"`
	Keys     string `json:"keys"`
}

// A Pin tells a ref that takes the host back from a new commit that reverts.
type Pin struct {
	// Reached is the last commit that the host took without a pin, by Ref of Source.
	Reached string `json:"reached,omitempty"`
	Source  string `json:"source,omitempty"`
	Ref     string `json:"ref,omitempty"`
	// Revision is the one that the host is pinned to, if any.
	Revision string `json:"revision,omitempty"`
}

// Postponed is the part of a rollback that waits for room on a disk.
type Postponed struct {
	// Paths are still to be put back. The journal is kept while there are any.
	Paths []string `json:"paths,omitempty"`
	// Steps are the addresses of those that may have changed them.
	Steps []string `json:"steps,omitempty"`
	// The rest is owed once they are back, as in Intent and RollbackSummary.
	Causes            []step.Thing `json:"causes,omitempty"`
	Notify            []string     `json:"notify,omitempty"`
	Triggers          []string     `json:"chores,omitempty"`
	OrphanedRefreshes []string     `json:"strays,omitempty"`
}

// RollbackSummary is what a rollback did and left.
type RollbackSummary struct {
	Undone      []string      `json:"undone,omitempty"`
	NotReverted []NotReverted `json:"left,omitempty"`
	// Targets are those of all the steps whose changes were to be taken back.
	Targets []string `json:"targets,omitempty"`
	// OrphanedRefreshes are the targets of refreshes that only the rejected revision declares.
	OrphanedRefreshes []string `json:"strays,omitempty"`
}

// Merge adds what an earlier try of the same revision left for good, such as a
// command that ran only then, and cuts both lists to size. No command is cut.
func (a RollbackSummary) Merge(earlier RollbackSummary) RollbackSummary {
	for _, left := range earlier.NotReverted {
		if !slices.ContainsFunc(a.NotReverted, func(l NotReverted) bool { return l.What == left.What }) && !slices.Contains(a.Undone, left.What) {
			a.NotReverted = append(a.NotReverted, left)
		}
	}
	if more := len(a.Undone) - maxListed; more > 0 {
		a.Undone = append(a.Undone[:maxListed], fmt.Sprintf("%d more paths", more))
	}
	var listed []NotReverted
	for _, left := range a.NotReverted {
		if left.Command || len(listed) < maxListed {
			listed = append(listed, left)
		}
	}
	if more := len(a.NotReverted) - len(listed); more > 0 {
		a.NotReverted = append(listed, NotReverted{What: "further changes", Why: fmt.Sprintf("%d are not listed", more)})
	}
	return a
}

// A NotReverted is a change that is still in effect.
type NotReverted struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Recoverable says that What is a step, whose namesake in the good revision may
	// yet set it right.
	Recoverable bool `json:"mendable,omitempty"`
	// Refresh says that the step only refreshed, which another refresh sets right.
	Refresh bool `json:"refresh,omitempty"`
	// Command says that What is a step that manages nothing, and only ran.
	Command bool `json:"command,omitempty"`
}

// RollbackState returns the owner's.
func (l Ledger) RollbackState() RollbackState {
	return decode[RollbackState](l.db.records[historyPrefix+string(l.owner)])
}

// SaveRollbackState stores it. If it is as it was, nothing is written.
func (l Ledger) SaveRollbackState(history RollbackState) error {
	return l.db.commit(l.historyEdit(history))
}

func (l Ledger) historyEdit(history RollbackState) edit {
	return edit{historyPrefix + string(l.owner), unlessEmpty(encode(history))}
}

// Journal returns the folder of an owner's undo journal.
func (d Dir) Journal(owner Owner, number int) string {
	sum := sha256.Sum256([]byte(owner))
	return filepath.Join(d.path(journalsDir), fmt.Sprintf("%x-%d", sum[:8], number))
}

// TrimRollbacks drops the rollback state of the owners that enforce nothing any
// more, and every discarded journal. It returns the revisions that a rollback
// or a pin may still need.
func (s *Store) TrimRollbacks() (needed []string, err error) {
	d, enforced := s.dir, s.Revisions().Enforced
	var edits []edit
	var journals, shelves []string
	for key := range s.db.records {
		name, ok := strings.CutPrefix(key, historyPrefix)
		if !ok {
			continue
		}
		ledger := s.Ledger(Owner(name))
		if !slices.ContainsFunc(enforced, func(e Enforced) bool { return e.Owner == ledger.owner }) {
			edits = slices.Concat(edits, []edit{{key: key}}, ledger.dropChanges(), ledger.dropProvenance())
			continue
		}
		history := ledger.RollbackState()
		needed = append(needed, history.Good.ID, history.Rejected.Revision.ID, history.LastRejected().ID)
		for _, previous := range history.Previous {
			needed = append(needed, previous.ID)
		}
		journals = append(journals, d.Journal(ledger.owner, history.Journal))
		for _, probation := range history.Probations {
			if history.KeepsJournal(probation.Journal) {
				needed, journals = append(needed, probation.Fallback.ID), append(journals, d.Journal(ledger.owner, probation.Journal))
				shelves = append(shelves, ledger.shelf(probation.Journal))
			}
		}
	}
	err = s.db.commit(append(edits, s.staleShelves(shelves)...)...)
	found, readErr := os.ReadDir(d.path(journalsDir))
	if !errors.Is(readErr, fs.ErrNotExist) {
		err = errors.Join(err, readErr)
	}
	for _, folder := range found {
		if name := filepath.Join(d.path(journalsDir), folder.Name()); !slices.Contains(journals, name) {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	return slices.DeleteFunc(needed, func(id string) bool { return id == "" }), err
}

// ForgetMachine lets a cloned machine soak and judge revisions for itself. A rollback
// that was under way is still finished, since the disk is as that left it. The
// caller has not opened the store.
func (d Dir) ForgetMachine() error {
	if !d.Exists() {
		return nil
	}
	store, err := d.Open()
	if err != nil {
		return err
	}
	defer store.Close()
	edits := []edit{{key: rolloutKey}}
	for key, record := range store.db.records {
		if owner, ok := strings.CutPrefix(key, historyPrefix); ok {
			if history := decode[RollbackState](record); history.Phase == rollback.Steady {
				history.History, history.Summary = history.Forgive(), RollbackSummary{}
				edits = append(edits, store.Ledger(Owner(owner)).historyEdit(history))
			}
		}
	}
	return errors.Join(store.db.commit(edits...), d.removeLatestRollout())
}
