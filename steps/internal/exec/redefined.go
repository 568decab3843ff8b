package exec

import (
	"context"
	"fmt"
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

// A lastDefinition is the one that a named step last started, or was converged with.
type lastDefinition struct {
	// digest is a Turn.Digest, which numbers identical commands in run order. So
	// it changes when an earlier twin is edited, and unnumbered does not.
	digest, unnumbered string
}

func lastDefinitionKey(turn step.Turn) string { return "step/" + turn.Address }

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
	if e.Name == "" || host.Fallback || !past.succeeded || past.owner != "" {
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
	earlier := step.Turn{Digest: loadLastDefinition(turn).digest, Memo: turn.Memo}
	if earlier.Digest != "" && earlier.Digest != turn.Digest {
		if past := loadHistory(earlier); past.owner == turn.Address {
			past.owner = ""
			if err := past.store(earlier); err != nil {
				return err
			}
		}
	}
	return e.storeLastDefinition(ctx, host, turn)
}

// adoption returns what makes the step the owner of a definition that is not due,
// as after a rename or in state that has no owners yet. It returns nil if there is
// nothing to write. A fallback adopts nothing, so that a later revert still counts.
func (e *Exec) adoption(ctx context.Context, host *step.Host, turn step.Turn, past history) func() error {
	upToDate := past.owner == turn.Address && (e.Name == "" || loadLastDefinition(turn).digest == turn.Digest)
	if upToDate || !past.succeeded || host.Fallback {
		return nil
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
