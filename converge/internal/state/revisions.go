package state

import (
	"maps"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/source"
)

const (
	revisionsKey = "revisions"
	// revisionsFile is a copy of the record, for commands that do not wait for the lock.
	revisionsFile = "revisions.json"
	// maxEnforced bounds the snapshots kept for sources tried by hand.
	maxEnforced = 4
)

// An Owner says whose config a run enforces: Configured, Applied, or the URL
// of another source. No run prunes or rolls back what another owner declared.
type Owner string

// The owners that are not a URL.
const (
	Configured Owner = "config"
	Applied    Owner = "apply"
)

// Enforced is the last revision of a source that compiled on this host.
type Enforced struct {
	Owner    Owner  `json:"declarer"`
	Source   string `json:"source"`
	Revision string `json:"revision"`
	Path     string `json:"path"`
	// BeforeTrial is set if the revision is only being tried with --ref or, with Pinned, stands
	// in for the host's own because of the pin command.
	BeforeTrial rollback.Revision `json:"before_trial,omitzero"`
	Pinned      bool              `json:"pinned,omitempty"`
}

// WithoutTrial returns the record as it was before any run with another --ref, or under a pin.
func (e Enforced) WithoutTrial() Enforced {
	if e.BeforeTrial.ID != "" {
		e = e.At(e.BeforeTrial)
	}
	e.BeforeTrial, e.Pinned = rollback.Revision{}, false
	return e
}

// At returns the record with another revision.
func (e Enforced) At(revision rollback.Revision) Enforced {
	e.Revision, e.Path = revision.ID, revision.Path
	return e
}

// Snapshot returns the record's revision and path.
func (e Enforced) Snapshot() rollback.Revision {
	return rollback.Revision{ID: e.Revision, Path: e.Path}
}

// Revisions say where the host stands with each source.
type Revisions struct {
	// Enforced has one record for each owner, the last one changed first.
	Enforced []Enforced `json:"enforced,omitempty"`
	// Verified has the last revision that passed [verify], by source.
	Verified map[string]source.Floor `json:"verified,omitempty"`
	// Upgrading says that the host's config has compiled only under format 1 so far.
	Upgrading bool `json:"upgrading,omitempty"`
}

// IsUpgrading reports whether Upgrading is about like's config. That is the pulled
// one, or on a host that has pulled none, whichever is run next.
func (r Revisions) IsUpgrading(like Enforced) bool {
	_, found := r.Find(like)
	return r.Upgrading && (found || len(r.Enforced) == 0)
}

// Find returns the record of like's owner, so that a mistake in the config's source
// leaves the last revision enforced. Without one, it takes what another owner has
// enforced from the same source.
func (r Revisions) Find(like Enforced) (Enforced, bool) {
	i := slices.IndexFunc(r.Enforced, func(e Enforced) bool { return e.Owner == like.Owner })
	if i < 0 {
		i = slices.IndexFunc(r.Enforced, func(e Enforced) bool { return e.Source == like.Source && e.Path == like.Path })
	}
	if i < 0 {
		return Enforced{}, false
	}
	return r.Enforced[i], true
}

// Enforcing returns the revisions with record in the place of its owner's.
func (r Revisions) Enforcing(record Enforced) Revisions {
	if slices.Contains(r.Enforced, record) {
		return r
	}
	kept := []Enforced{record}
	for _, other := range r.Enforced {
		if other.Owner != record.Owner && (len(kept) < maxEnforced || other.Owner == Configured) {
			kept = append(kept, other)
		}
	}
	r.Enforced = kept
	return r
}

// Verifying returns the revisions with a source's floor raised.
func (r Revisions) Verifying(name string, floor source.Floor) Revisions {
	if floor.Revision == "" {
		return r
	}
	verified := map[string]source.Floor{}
	maps.Copy(verified, r.Verified)
	verified[name] = floor
	r.Verified = verified
	return r
}

// Revisions returns them as they are stored.
func (s *Store) Revisions() Revisions { return decode[Revisions](s.db.records[revisionsKey]) }

// SaveRevisions stores them alone, for a run that enforces nothing.
func (s *Store) SaveRevisions(revisions Revisions) error {
	defer s.copyRevisions()
	return s.db.commit(revisionsEdit(revisions))
}

// Revisions returns the copy of them, which needs no lock.
func (d Dir) Revisions() (Revisions, error) {
	found, err := d.readFormat()
	if err != nil {
		return Revisions{}, err
	}
	if found < format {
		return d.formatOneRevisions()
	}
	var revisions Revisions
	err = d.readDisposable(revisionsFile, &revisions)
	return revisions, err
}

// copyRevisions cannot fail a run, since no run goes by the copy.
func (s *Store) copyRevisions() {
	record := s.db.records[revisionsKey]
	if s.dir == "" || record == "" {
		return
	}
	if copied, _ := os.ReadFile(s.dir.path(revisionsFile)); string(copied) != record {
		_ = s.dir.replace(revisionsFile, []byte(record))
	}
}

func revisionsEdit(revisions Revisions) edit {
	return edit{revisionsKey, unlessEmpty(encode(revisions))}
}

// unlessEmpty keeps a value that says nothing from costing a write.
func unlessEmpty(record string) string {
	if record == "{}" {
		return ""
	}
	return record
}

// A Position is all that decides which revision an owner's next run takes.
type Position struct {
	Revisions Revisions
	Rollback  RollbackState
	Rollout   rollout.Memory
}

// Position returns it as it is stored.
func (l Ledger) Position() Position {
	return Position{Revisions: l.store.Revisions(), Rollback: l.RollbackState(), Rollout: l.store.Rollout()}
}

// SavePosition stores all of it in one transaction. If it is as it was, nothing is written.
func (l Ledger) SavePosition(position Position) error { return l.savePosition(position, nil) }

func (l Ledger) savePosition(position Position, more []edit) error {
	before := l.db.records[revisionsKey]
	edits := append(l.store.rolloutEdits(position.Rollout), revisionsEdit(position.Revisions), l.historyEdit(position.Rollback))
	if err := l.db.commit(append(edits, more...)...); err != nil {
		return err
	}
	if l.db.records[revisionsKey] != before {
		l.store.copyRevisions()
	}
	_ = l.store.keepLatestRollout(position.Rollout) // the Report stage tries again, and warns
	return nil
}
