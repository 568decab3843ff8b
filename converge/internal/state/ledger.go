package state

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/withhold"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	// createdPrefix and a thing give the owner whose run created it.
	createdPrefix = "created/"
	// prunablePrefix, an owner and a thing give a Prunable.
	prunablePrefix = "prunable/"
	// scopePrefix and a digest give the facts and scope that Prunables refer to.
	scopePrefix = "scope/"
)

// A Prunable is a thing whose step said prune = true, with all that is needed
// to remove it once that step is gone.
type Prunable struct {
	Thing   step.Thing `json:"thing"`
	Kind    string     `json:"kind"`
	Address string     `json:"address"`
	// Position is the step's place in the run.
	Position       int      `json:"position"`
	Note           string   `json:"note,omitempty"`
	Notify         []string `json:"notify,omitempty"`
	PreventDestroy bool     `json:"prevent_destroy,omitempty"`
	Sensitive      bool     `json:"sensitive,omitempty"`
	// Disruptive says that the removal waits as the step's changes did.
	Disruptive bool `json:"disruptive,omitempty"`
	// Uses holds the addresses of the resources that a resource depends on.
	Uses []string `json:"uses,omitempty"`
	// Kept marks a resource that is never pruned, and recorded only for destroy.
	Kept bool `json:"kept,omitempty"`
	// Scope is the digest of the facts and scope that last declared the thing.
	Scope string `json:"scope"`
}

// A Scope is the facts and scope of one run. Its digest leaves out what differs
// from run to run, so that a quiet host stores nothing.
type Scope struct {
	Digest, Text string
}

// A Ledger is one owner's part of the store. No other's run prunes from it.
type Ledger struct {
	store *Store
	db    *database
	owner Owner
}

// Ledger returns the things of one owner.
func (s *Store) Ledger(owner Owner) Ledger { return Ledger{s, s.db, owner} }

func (l Ledger) prefix() string { return prunablePrefix + string(l.owner) + "\x00" }

// Created reports whether a run of this owner created thing.
func (l Ledger) Created(thing step.Thing) bool {
	return l.db.records[createdPrefix+thing.String()] == string(l.owner)
}

// Prunables returns them in the order of removal: the last declared first.
func (l Ledger) Prunables() []Prunable {
	var all []Prunable
	prefix := l.prefix()
	for key, record := range l.db.records {
		if strings.HasPrefix(key, prefix) {
			all = append(all, decode[Prunable](record))
		}
	}
	slices.SortFunc(all, func(a, b Prunable) int {
		return cmp.Or(cmp.Compare(b.Position, a.Position), cmp.Compare(b.Thing.Name, a.Thing.Name))
	})
	return all
}

// Scope returns the text of the scope that has a digest.
func (l Ledger) Scope(digest string) string { return l.db.records[scopePrefix+digest] }

// Update stores some prunables, as declared under scope, and drops others.
func (l Ledger) Update(scope Scope, keep []Prunable, drop []step.Thing) error {
	edits := l.prunableEdits(scope, keep...)
	for _, thing := range drop {
		edits = append(edits, edit{key: l.prefix() + thing.String()})
	}
	return l.db.commit(edits...)
}

func (l Ledger) prunableEdits(scope Scope, prunables ...Prunable) []edit {
	var edits []edit
	if len(prunables) > 0 && l.Scope(scope.Digest) == "" {
		edits = append(edits, edit{scopePrefix + scope.Digest, scope.Text})
	}
	for _, prunable := range prunables {
		prunable.Scope = scope.Digest
		edits = append(edits, edit{l.prefix() + prunable.Thing.String(), encode(prunable)})
	}
	return edits
}

// Gone records that things no longer exist, so that if someone else makes them
// again, they do not pass for the agent's.
func (l Ledger) Gone(things ...step.Thing) error {
	var edits []edit
	for _, thing := range things {
		edits = append(edits, edit{key: createdPrefix + thing.String()})
	}
	return l.db.commit(edits...)
}

// Sweep forgets having created what is now neither declared nor prunable, and
// drops the scopes that nothing refers to.
func (l Ledger) Sweep(declared map[step.Thing]bool) error {
	var edits []edit
	scopes := map[string]bool{}
	for key, record := range l.db.records {
		if strings.HasPrefix(key, prunablePrefix) || strings.HasPrefix(key, accessPrefix) {
			scopes[scopePrefix+decode[Prunable](record).Scope] = true
		}
	}
	for key, record := range l.db.records {
		if name, ok := strings.CutPrefix(key, createdPrefix); ok && record == string(l.owner) {
			kind, rest, _ := strings.Cut(name, " ")
			if !declared[step.Thing{Type: step.ThingType(kind), Name: rest}] && l.db.records[l.prefix()+name] == "" {
				edits = append(edits, edit{key: key})
			}
		} else if strings.HasPrefix(key, scopePrefix) && !scopes[key] {
			edits = append(edits, edit{key: key})
		}
	}
	return l.db.commit(edits...)
}

// TakeOver makes the things of another owner this one's. A host that was
// set up with --source, and then given a config for that source, needs it.
func (l Ledger) TakeOver(from Owner) error {
	var edits []edit
	prefix, accessKeys := Ledger{owner: from}.prefix(), Ledger{owner: from}.accessKeys()
	for key, record := range l.db.records {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			edits = append(edits, edit{key: key}, edit{l.prefix() + name, record})
		} else if name, ok := strings.CutPrefix(key, accessKeys); ok {
			edits = append(edits, edit{key: key}, edit{l.accessKeys() + name, record})
		} else if record == string(from) && strings.HasPrefix(key, createdPrefix) {
			edits = append(edits, edit{key, string(l.owner)})
		}
	}
	return l.db.commit(edits...)
}

// stored lists the types that the database holds as JSON.
type stored interface {
	Notification | Prunable | Access | Definitions | RollbackState | Change | Revisions | rollout.Memory | formatOneChange |
		disruption.Memory | withhold.Memory | exports.Memory | exports.Published
}

func encode[T stored](record T) string {
	data, _ := json.Marshal(record) // all hold only text, numbers and times
	return string(data)
}

func decode[T stored](text string) (record T) {
	_ = json.Unmarshal([]byte(text), &record) // the checksum vouches for it
	return record
}
