package state

import (
	"encoding/json"
	"slices"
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
	chorePrefix        = "chore/"
	ownedPrefix        = "owned/"
)

// A notification outlives its step by this long, in case the step comes back.
const notificationLife = 30 * 24 * time.Hour

// A Store is what earlier runs left for this one.
type Store struct {
	db *database
}

// Open opens the store for a run, and creates it on first use. The caller
// holds the lock.
func (d Dir) Open() (*Store, error) {
	db, err := d.openDatabase(false)
	if db == nil && err == nil {
		if err = d.createDatabase(edit{digestKey, string(secret.NewKey())}); err == nil {
			db, err = d.openDatabase(false)
		}
	}
	if err != nil {
		return nil, err
	}
	return &Store{db}, nil
}

// Imagine returns a copy of the store, for a plan: nothing done to it is saved.
func (d Dir) Imagine() (*Store, error) {
	db, err := d.openDatabase(true)
	if err != nil {
		return nil, err
	}
	if db == nil {
		db = &database{records: map[string]string{digestKey: string(secret.NewKey())}}
	}
	return &Store{db}, nil
}

// Close releases the store.
func (s *Store) Close() { s.db.close() }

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
	// Things are what the changing step claims.
	Things []step.Thing
	// Notify names the targets that are owed a refresh.
	Notify []string
	// Chores names the kinds whose chore is owed.
	Chores []string
	// Creator, if set, says that the change creates Things.
	Creator *Creator
}

// A Creator is the step that created a thing.
type Creator struct {
	Declarer Declarer `json:"declarer"`
	Kind     string   `json:"kind"`
	Address  string   `json:"address"`
}

// A Notification is a refresh that is owed.
type Notification struct {
	Causes []step.Thing `json:"causes,omitempty"`
	Since  time.Time    `json:"since"`
}

// Begin stores an intent. The change may start only once it has.
func (s *Store) Begin(intent Intent) error {
	var edits []edit
	for _, target := range intent.Notify {
		owed, ok := s.Notification(target)
		if !ok {
			owed.Since = time.Now().UTC().Truncate(time.Second)
		}
		for _, thing := range intent.Things {
			if !slices.Contains(owed.Causes, thing) {
				owed.Causes = append(owed.Causes, thing)
			}
		}
		edits = append(edits, edit{notificationPrefix + target, encode(owed)})
	}
	for _, kind := range intent.Chores {
		edits = append(edits, edit{chorePrefix + kind, "owed"})
	}
	if intent.Creator != nil {
		for _, thing := range intent.Things {
			edits = append(edits, edit{ownedPrefix + thing.String(), encode(*intent.Creator)})
		}
	}
	return s.db.commit(edits...)
}

func encode[T Notification | Creator](record T) string {
	data, _ := json.Marshal(record) // both hold only text and a time
	return string(data)
}

// Notification returns the refresh that target is owed, if there is one.
func (s *Store) Notification(target string) (Notification, bool) {
	var owed Notification
	record, ok := s.db.records[notificationPrefix+target]
	if ok {
		_ = json.Unmarshal([]byte(record), &owed) // the checksum vouches for it
	}
	return owed, ok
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

// ChoreOwed reports whether the chore of a kind is still to be done.
func (s *Store) ChoreOwed(kind string) bool { return s.db.records[chorePrefix+kind] != "" }

// ChoreDone clears the chore of a kind.
func (s *Store) ChoreDone(kind string) error { return s.db.commit(edit{key: chorePrefix + kind}) }
