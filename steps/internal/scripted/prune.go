package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Note holds the scripts too, since the kind block may change or go with the step.
func (s *Step) Note(*step.Host) string {
	data, _ := json.Marshal(s.instance().withoutSecrets()) // it holds only text and booleans
	return string(data)
}

func prune(orphaned step.Orphan) step.Step {
	var o orphan
	if !orphaned.Created || json.Unmarshal([]byte(orphaned.Note), &o.instance) != nil {
		return nil
	}
	return o
}

// An orphan is a thing that the agent created and no step declares any more.
type orphan struct{ instance }

// Check spares what it cannot remove as the kind meant it to be.
func (o orphan) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if why := o.whyNotRemovable(); why != "" {
		host.Warn("it stays: " + why + "; to remove it, declare it with absent = true")
		return step.Change{}, nil
	}
	past := recall(turn.Memo, o.thing())
	have, err := o.read(ctx, host, past)
	switch {
	case errors.Is(err, step.ErrMissing) && !errors.Is(err, errUnavailable):
		host.Warn("it stays, if it is still there: " + err.Error())
		return step.Change{}, nil
	case err != nil:
		return step.Change{}, withStoredScripts(err)
	case have == nil:
		return step.Change{}, nil
	}
	change := o.removal(host, turn.Memo)
	change.Undo = newUndoRecord(host, o.instance, have, nil, past).text()
	change.Apply = func(ctx context.Context) error { return withStoredScripts(o.remove(ctx, host, turn.Memo)) }
	return change, nil
}

func withStoredScripts(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; pruning uses the scripts that the step last had, so to use mended ones, declare it with absent = true", err)
}

// whyNotRemovable says why a stored instance must not be handed to remove, or returns "". The
// author of a kind expects its sensitive attributes to be unset then, but no other: without
// the folder that it works in, a script could remove something else.
func (in instance) whyNotRemovable() string {
	d := in.Kind
	if d.HoldsData {
		return "it holds data"
	}
	for _, name := range in.Secret {
		removes := d.Prelude + "\n" + d.Remove
		isUsed := mentions(removes, name) || mentions(strings.Join([]string{removes, d.Get}, "\n"), variable(name))
		if isUsed && !d.Attribute(name).Sensitive {
			return "its scripts need " + name + ", which is a secret and so was not stored"
		}
	}
	return ""
}
