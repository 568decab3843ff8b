package scripted

import (
	"context"
	"maps"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Only implements step.Defined.
func (s *Step) Only(attributes []string, why string) step.Step {
	return partial{whole: s, attributes: attributes, why: why}
}

// A partial step sets some attributes of a thing that exists, and is held if more than those differ.
type partial struct {
	whole      *Step
	attributes []string
	why        string
}

func (p partial) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	held, in := step.Change{Held: p.why}, p.whole.instanceIn(turn)
	past := recall(turn.Memo, in.thing())
	have, err := p.whole.read(ctx, host, in, past)
	if err != nil || have == nil {
		return held, err
	}
	var allowed, others []string
	for _, name := range p.whole.differences(host.Key, have, past) {
		if slices.Contains(p.attributes, name) {
			allowed = append(allowed, name)
		} else {
			others = append(others, name)
		}
	}
	if others == nil && have[driftField] == unset {
		return p.whole.Check(ctx, host, turn)
	}
	// set gets the others as the thing has them. One that is not printed cannot be handed back.
	if allowed == nil || slices.ContainsFunc(others, func(name string) bool { return have[name] == unset }) {
		return held, nil
	}
	in = p.whole.withIgnored(in, have)
	for _, name := range others {
		in.Values[name] = have[name]
	}
	have = maps.Clone(have)
	delete(have, driftField)
	change := in.update(host, turn.Memo, have, allowed)
	change.Held = p.why
	return change, nil
}
