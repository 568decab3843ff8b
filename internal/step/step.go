// Package step is the contract between the kinds of step, the front end that
// decodes them and the engine that runs them. It names no kind.
package step

import (
	"context"
)

// A Step is one piece of desired state. It does not change once it is compiled: what it
// learns in a run belongs in a Table or a Memo.
type Step interface {
	// Check reads the host and returns what would have to change. It never
	// writes, so a plan is Check without Apply. The engine checks again after
	// every Apply, and fails a step that still wants a change.
	Check(ctx context.Context, host *Host, turn Turn) (Change, error)
}

// Declared is a step that a config can declare.
type Declared interface {
	Step
	// Footprint goes by the attributes alone, and must not read the host.
	Footprint() Footprint
}

// Turn is what the engine knows about a step as it checks it.
type Turn struct {
	// Address is the step's address, which no other step of the config has.
	Address string
	// Digest identifies what a Definer defined, whatever the step is called.
	// Identical definitions are numbered in run order, so each has its own.
	Digest string
	// Notified says that a refresh is due.
	Notified bool
	// Causes are the things claimed by the steps that asked for the refresh.
	Causes []Thing
	// Applied says that the step has already changed the host in this run.
	Applied bool
	// Settled says, beyond that, that no other step has changed the host since, or that the
	// step has had its last repair. What keeps changing by itself can be left to the next run.
	Settled bool
	// Sensitive says that the step has sensitive = true.
	Sensitive bool
	// Last says that this is the turn which a kind with EndsRun gets after all else has gone well.
	Last bool
	// Memo holds the durable notes of the step's kind.
	Memo Memo
}

// A Memo holds notes that outlive the run. All steps of a kind share one, so
// that renaming a step loses nothing: key a note by Turn.Digest or by a thing.
// Notes must hold no secret. Apply, Record, Prepare and Import may write; Check may not.
type Memo interface {
	// Get returns a note, or "" if there is none.
	Get(key string) string
	// Set has stored the note on disk when it returns. "" deletes it.
	Set(key, value string) error
}

// Action says what sort of change a step wants.
type Action string

// The actions. Create makes the agent the owner of what the step claims.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Refresh Action = "refresh"
	Remove  Action = "remove"
)

// A Change is what Check found to do. The zero Change means converged.
type Change struct {
	Action Action
	Diffs  []Diff
	// Fresh says that Apply leaves the thing as a refresh would, as starting a
	// stopped service does, and so settles the notifications stored so far.
	Fresh bool
	// Upstream says that the change brings in something newer from elsewhere, such as a
	// branch's next commit. It is then no repair of drift.
	Upstream bool
	// Urgent says that the change only starts what is down, or finishes what an earlier run
	// began. Such a change is made at once, also by a disruptive step.
	Urgent bool
	// Routine says that the system asks for the change and the config does not, so that it
	// holds up no revision while it waits.
	Routine bool
	// Refusal, if set, says why the change must not be made. The step is then held.
	Refusal string
	// Touches lists what changes beyond the step's claims and edits, such as the
	// files of a tree. Watchers and triggers go by these too.
	Touches []Thing
	// Undo is the record that Rollback.Revert gets. It is stored, so it holds no
	// secret, and later versions must understand it.
	Undo string
	// Apply makes the change. An error with an Output() string method has that
	// text shown beside it, unless the step is sensitive.
	Apply func(context.Context) error
	// Joinable is the edit that Apply makes, if that may share a write with those of the
	// steps that follow. Host.EditChange sets it.
	Joinable *Edit
	// Groupable says that Apply is just one Host.WriteFile in a folder that exists, and reads nothing
	// that another step writes. It may then share its syncs with the steps that follow, and may be called twice.
	Groupable bool
	// Record is for a step that is converged, but whose memo is out of date, as
	// after a rename. It writes the memo, which is no change to the host, and is
	// called only if there is no Action, or a migration knows that the step has converged
	// before. A plan leaves it out.
	Record func() error
	// Held, with or without an Action, says why the step stops short of what is declared. It
	// is then reported as held, which fails nothing. The thing of a removal is kept on record.
	Held string
	// Crash, with or without an Action, says that the thing has died since the last run.
	Crash *Crash
}

// A Crash is the death of something that is to keep running. It fails a revision
// that is on probation, and any other if it is repeated.
type Crash struct {
	Err error
	// Repeated says that the thing has not stayed up since it last died.
	Repeated bool
}

// A Diff is one field that differs. From and To are short, and never secret.
type Diff struct {
	Field    string
	From, To string
	// Patch, if set, returns the difference line by line. It is called only
	// when someone asks to see it, and before Apply. It quotes a file that not everyone can
	// read only if public, which says that the step has sensitive = false.
	Patch func(public bool) string
}
