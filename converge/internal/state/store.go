package state

import (
	"maps"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The key of a record starts with its type.
const (
	digestKey          = "digest-key"
	memoPrefix         = "memo/"
	notificationPrefix = "notification/"
	triggerPrefix      = "chore/"
)

// A notification outlives its step by this long, in case the step comes back.
const notificationLife = 30 * 24 * time.Hour

// A Store is what earlier runs left for this one.
type Store struct {
	db *database
	// dir is empty for a dry run.
	dir Dir
	// latestRollout is what Rollout decodes.
	latestRollout string
}

// Open opens the store for a run, and creates it on first use. The caller
// holds the lock.
func (d Dir) Open() (*Store, error) {
	if err := d.checkNoOlderDaemon(); err != nil {
		return nil, err
	}
	db, err := d.openDatabase(false)
	if db == nil && err == nil {
		if err = d.createDatabase(edit{digestKey, string(secret.NewKey())}); err == nil {
			db, err = d.openDatabase(false)
		}
	}
	if err != nil {
		return nil, err
	}
	store := &Store{db: db, dir: d}
	if err := d.upgrade(db); err != nil {
		store.Close()
		return nil, err
	}
	store.latestRollout = d.readLatestRollout(db)
	// A kill or a full disk may have left the copy behind.
	store.copyRevisions()
	return store, nil
}

// OpenDryRun returns a copy of the store, for a plan: nothing done to it is saved.
func (d Dir) OpenDryRun() (*Store, error) {
	db, err := d.openDatabase(true)
	if err != nil {
		return nil, err
	}
	if db == nil {
		db = emptyDatabase()
	}
	if err := d.migrate(db); err != nil {
		return nil, err
	}
	return &Store{db: db, latestRollout: d.readLatestRollout(db)}, nil
}

// StandIn returns an empty store for a run whose own does not open. It knows only the
// host's place in its ring, so that the run can still be reported there.
func (d Dir) StandIn() *Store {
	return &Store{db: emptyDatabase(), dir: d, latestRollout: d.readLatestRollout(nil)}
}

func emptyDatabase() *database {
	return &database{records: map[string]string{digestKey: string(secret.NewKey())}}
}

// DryRun returns a copy of an open store: nothing done to the copy is saved.
func (s *Store) DryRun() *Store {
	return &Store{db: &database{records: maps.Clone(s.db.records), sum: s.db.sum}, latestRollout: s.latestRollout}
}

// Close releases the store.
func (s *Store) Close() {
	s.db.close()
	if s.dir != "" && s.db.dir != "" {
		s.dir.fillReserve(s.db.madeRoom)
	}
}

// SyncFirst has sync called before anything is stored for good, so that the store is
// never ahead of the host on disk.
func (s *Store) SyncFirst(sync func() error) { s.db.before = sync }

// Key returns this host's key for digests.
func (s *Store) Key() secret.Key { return secret.Key(s.db.records[digestKey]) }

// Memo returns the notes of one kind of step.
func (s *Store) Memo(kind string) step.Memo { return memo{s.db, kind} }

type memo struct {
	db   *database
	kind string
}

func (m memo) Get(key string) string { return m.db.records[memoPrefix+m.kind+"/"+key] }

func (m memo) Set(key, value string) error {
	return m.db.commit(edit{memoPrefix + m.kind + "/" + key, value})
}

// An Intent is all that a change will owe once it has begun.
type Intent struct {
	// Causes are the things that the change touches.
	Causes []step.Thing
	// Notify names the targets that are owed a refresh.
	Notify []string
	// Triggers names the kinds whose trigger must run.
	Triggers []string
	// Creates are the things that it creates, for Owner.
	Creates []step.Thing
	Owner   Owner
	// Prunable and Access, if set, are what it declares and grants under Scope.
	Prunable *Prunable
	Access   *Access
	Scope    Scope
	// Change, if set, is kept for a rollback. NeedsProbe records that the source
	// must be probed after the run.
	Change     *Change
	NeedsProbe bool
}

// A Notification is a refresh that is owed.
type Notification struct {
	Causes []step.Thing `json:"causes,omitempty"`
	Since  time.Time    `json:"since"`
}

// Begin stores an intent. The change may start only once it has. If it turns
// out to have changed nothing, withdraw takes the intent back.
func (s *Store) Begin(intent Intent) (withdraw func() error, err error) {
	edits := s.intentEdits(intent)
	before := s.db.valuesNow(edits)
	withdraw = func() error { return s.db.commit(before...) }
	if len(edits) == len(intent.Creates) {
		// A thing that is not known to be the agent's is only spared by pruning.
		return withdraw, s.db.append(edits...)
	}
	return withdraw, s.db.commit(edits...)
}

func (s *Store) intentEdits(intent Intent) []edit {
	var edits []edit
	for _, target := range intent.Notify {
		owed, ok := s.Notification(target)
		if !ok {
			owed.Since = time.Now().UTC().Truncate(time.Second)
		}
		owed.Causes = union(owed.Causes, intent.Causes)
		edits = append(edits, edit{notificationPrefix + target, encode(owed)})
	}
	for _, kind := range intent.Triggers {
		edits = append(edits, edit{triggerPrefix + kind, "owed"})
	}
	for _, thing := range intent.Creates {
		edits = append(edits, edit{createdPrefix + thing.String(), string(intent.Owner)})
	}
	if intent.Prunable != nil {
		edits = append(edits, s.Ledger(intent.Owner).prunableEdits(intent.Scope, *intent.Prunable)...)
	}
	if intent.Access != nil {
		edits = append(edits, s.Ledger(intent.Owner).accessEdits(intent.Scope, *intent.Access)...)
	}
	if intent.Change != nil {
		edits = append(edits, s.Ledger(intent.Owner).changeEdits(intent)...)
	}
	return edits
}

// Notification returns the refresh that target is owed, if there is one.
func (s *Store) Notification(target string) (Notification, bool) {
	if record, ok := s.db.records[notificationPrefix+target]; ok {
		return decode[Notification](record), true
	}
	return Notification{}, false
}

// Refreshed clears target's notification.
func (s *Store) Refreshed(target string) error {
	return s.db.commit(edit{key: notificationPrefix + target})
}

// ExpireNotifications drops the old notifications of targets that are not declared.
func (s *Store) ExpireNotifications(now time.Time, declared func(target string) bool) error {
	var edits []edit
	for key := range s.db.records {
		if target, ok := strings.CutPrefix(key, notificationPrefix); ok && !declared(target) {
			if owed, _ := s.Notification(target); now.Sub(owed.Since) > notificationLife {
				edits = append(edits, edit{key: key})
			}
		}
	}
	return s.db.commit(edits...)
}

// TriggerPending reports whether the trigger of a kind has yet to run.
func (s *Store) TriggerPending(kind string) bool { return s.db.records[triggerPrefix+kind] != "" }

// TriggerDone clears the trigger of a kind.
func (s *Store) TriggerDone(kind string) error { return s.db.commit(edit{key: triggerPrefix + kind}) }
