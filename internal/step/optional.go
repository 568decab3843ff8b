package step

import (
	"context"
	"time"
)

// A step has these interfaces only if it needs them. Assert each that it has, so that a
// misspelt method does not compile:
//
//	var _ step.Validator = (*Symlink)(nil)

// A Definer remembers what it did by its definition. The engine calls
// Definition once a run, at the step's first turn, to make Turn.Digest.
type Definer interface {
	Definition(ctx context.Context, host *Host) ([]string, error)
}

// A Commander runs a command of the config's, which a plan shows.
type Commander interface {
	ShowCommand() Command
}

// A Command is what a step runs, for people to read.
type Command struct {
	Text string `json:"text"`
	User string `json:"user"`
	Cwd  string `json:"cwd"`
}

// A Preparer has upkeep to do before each of its turns, such as refreshing a
// cache. That may write to the memo, is no change to the host, and notifies
// nothing. A plan leaves it out.
type Preparer interface {
	Prepare(ctx context.Context, host *Host, memo Memo) error
}

// A Noter leaves a note for Kind.Prune, which gets no attributes. What the step found on
// the host belongs in the Memo instead, which the removal's Check gets too.
// The note is stored, so it holds no secret, and later versions must understand it.
// Note is called in every run and must not read the host.
type Noter interface {
	Note(host *Host) string
}

// A Patient health check gives the host some time to become healthy.
type Patient interface {
	Patience() time.Duration
}

// A Waiter is a health check that may also run at its own place among the steps, so that
// those after it wait until it passes.
type Waiter interface {
	Waits() bool
}

// Waits reports whether s is a Waiter that does.
func Waits(s Step) bool {
	waiter, ok := s.(Waiter)
	return ok && waiter.Waits()
}

// A Validator judges its attributes beyond their types, when compiling. It
// must not read the host, and is not called while an attribute is unknown,
// except as Unknown says. It returns an *AttributeError, or several joined by
// errors.Join.
type Validator interface {
	Validate() error
}
