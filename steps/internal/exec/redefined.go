package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A named command that is changed from A to B and back must run A again, although A
// has succeeded before. A command that is only renamed must not. Two records tell
// these apart:
//
//   - Each named step has a lastDefinition.
//   - Each definition's history has an owner, from its success until that step
//     starts another definition.
//
// A definition has been reverted to if it has no owner, and its step has had another.
//
// A pin leaves the lastDefinition alone, so that going forward again changes nothing.
// What first runs under a pin is listed beside it, and loses its owner along with it.

// A lastDefinition is the one that a named step last started, or was converged with.
type lastDefinition struct {
	// digest is a Turn.Digest, which numbers identical commands in run order. So
	// it changes when an earlier twin is edited, and unnumbered does not.
	digest, unnumbered string
}

func lastDefinitionKey(turn step.Turn) string { return "step/" + turn.Address }

func pinnedDefinitionsKey(turn step.Turn) string { return "pinned/" + turn.Address }

func loadLastDefinition(turn step.Turn) lastDefinition {
	digest, unnumbered, _ := strings.Cut(turn.Memo.Get(lastDefinitionKey(turn)), " ")
	return lastDefinition{digest, unnumbered}
}

func (e *Exec) unnumberedDigest(ctx context.Context, host *step.Host) (string, error) {
	parts, err := e.Definition(ctx, host)
	return host.Key.Digest(parts...), err
}

// storeLastDefinition writes nothing if the record is up to date.
func (e *Exec) storeLastDefinition(ctx context.Context, host *step.Host, turn step.Turn) error {
	if e.Name == "" || loadLastDefinition(turn).digest == turn.Digest {
		return nil
	}
	unnumbered, err := e.unnumberedDigest(ctx, host)
	if err == nil {
		err = turn.Memo.Set(lastDefinitionKey(turn), turn.Digest+" "+unnumbered)
	}
	if err != nil {
		return fmt.Errorf("cannot record the definition of the command: %w", err)
	}
	return nil
}

// reverted reports whether the step has gone back to a definition that succeeded
// before another took its place.
func (e *Exec) reverted(ctx context.Context, host *step.Host, turn step.Turn, past history) (bool, error) {
	if e.Name == "" || host.Fallback || host.Pinned || !past.succeeded || past.owner != "" {
		return false, nil
	}
	switch last := loadLastDefinition(turn); last.digest {
	case "":
		return false, nil
	case turn.Digest:
		return true, nil // it was started again, and has not succeeded yet
	default:
		unnumbered, err := e.unnumberedDigest(ctx, host)
		return unnumbered != last.unnumbered, err
	}
}

// supersede comes before a command starts: even a try that fails may undo what
// the step's last definition did.
func (e *Exec) supersede(ctx context.Context, host *step.Host, turn step.Turn) error {
	pinned := strings.Fields(turn.Memo.Get(pinnedDefinitionsKey(turn)))
	if host.Pinned {
		if e.Name == "" || slices.Contains(pinned, turn.Digest) {
			return nil
		}
		return turn.Memo.Set(pinnedDefinitionsKey(turn), strings.Join(append(pinned, turn.Digest), " "))
	}
	for _, digest := range append(pinned, loadLastDefinition(turn).digest) {
		earlier := step.Turn{Digest: digest, Memo: turn.Memo}
		if past := loadHistory(earlier); digest != turn.Digest && past.owner == turn.Address {
			past.owner = ""
			if err := past.store(earlier); err != nil {
				return err
			}
		}
	}
	if err := turn.Memo.Set(pinnedDefinitionsKey(turn), ""); err != nil {
		return err
	}
	return e.storeLastDefinition(ctx, host, turn)
}

// adoption returns what makes the step the owner of a definition that is not due,
// as after a rename or in state that has no owners yet. It returns nil if there is
// nothing to write. A fallback or a pin adopts nothing, so that a later revert still counts.
func (e *Exec) adoption(ctx context.Context, host *step.Host, turn step.Turn, past history) func() error {
	upToDate := past.owner == turn.Address && (e.Name == "" || loadLastDefinition(turn).digest == turn.Digest)
	if upToDate || !past.succeeded || host.Fallback || host.Pinned {
		return nil
	}
	if slices.Contains(strings.Fields(turn.Memo.Get(pinnedDefinitionsKey(turn))), turn.Digest) && past.owner == turn.Address {
		return func() error { return e.supersede(ctx, host, turn) } // a commit has taken up what ran under a pin
	}
	return func() error {
		// In this order, or a kill in between would look like a rerun that failed.
		past.owner = turn.Address
		if err := past.store(turn); err != nil {
			return err
		}
		return e.storeLastDefinition(ctx, host, turn)
	}
}
