// Package withhold decides which things stay although no step declares them any more,
// because it was no commit's wish that dropped them. It is pure.
package withhold

import (
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Memory is what a host remembers of where its things came from. The zero value
// withholds nothing.
type Memory struct {
	Loops     []Loop      `json:"loops,omitempty"`
	Inherited []Inherited `json:"inherited,omitempty"`
}

// A Loop is a desired.Loop, with the things of its steps.
type Loop struct {
	Block   string       `json:"block"`
	Found   []string     `json:"found,omitempty"`
	Missing []string     `json:"missing,omitempty"`
	Things  []step.Thing `json:"things,omitempty"`
	// LostKey is set for the loop of an earlier revision, whose things are withheld
	// because this key is not found.
	LostKey string `json:"lost_key,omitempty"`
}

// Inherited are the things that an unrelated repository has left.
type Inherited struct {
	// Source and Revision are the last that declared them.
	Source   string       `json:"source"`
	Revision string       `json:"revision"`
	Things   []step.Thing `json:"things"`
	// Unproven says that the history could not be read, so the two may yet be related.
	Unproven bool `json:"unproven,omitempty"`
}

// After returns the memory once the host enforces state.
func (m Memory) After(state *desired.State) Memory {
	var current []Loop
	for _, loop := range state.Loops {
		current = append(current, Loop{Block: loop.Block, Found: loop.Found, Missing: loop.Missing, Things: ThingsOf(loop.Steps)})
	}
	next := Memory{Loops: slices.Clone(current), Inherited: m.Inherited}
	for _, earlier := range m.Loops {
		if earlier.LostKey = m.lostKey(earlier, current); earlier.LostKey != "" {
			earlier.Things = Undeclared(earlier.Things, state.Steps)
			next.Loops = append(next.Loops, earlier)
		}
	}
	return next
}

// lostKey returns the key for want of which one of current has none of earlier's things, or "".
func (m Memory) lostKey(earlier Loop, current []Loop) string {
	if len(earlier.Found) == 0 || len(earlier.Things) == 0 {
		return ""
	}
	for _, loop := range current {
		for _, key := range loop.Missing {
			// The key is mistyped either in the data, or in the block.
			lost := key == earlier.LostKey || slices.Contains(earlier.Found, key) || loop.Block == earlier.Block && !m.missed(loop.Block, key) && !readsAny(current, earlier)
			if lost && (key == earlier.LostKey || len(without(earlier.Things, loop.Things)) == len(earlier.Things)) {
				return key
			}
		}
	}
	return ""
}

// missed reports whether a block has gone without a key before.
func (m Memory) missed(block, key string) bool {
	return slices.ContainsFunc(m.Loops, func(loop Loop) bool { return loop.Block == block && slices.Contains(loop.Missing, key) })
}

// readsAny reports whether earlier's block still finds a key that it did.
func readsAny(current []Loop, earlier Loop) bool {
	return slices.ContainsFunc(current, func(loop Loop) bool {
		return loop.Block == earlier.Block && slices.ContainsFunc(loop.Found, func(key string) bool { return slices.Contains(earlier.Found, key) })
	})
}

// Adopting returns the memory without the inherited things that steps declare.
func (m Memory) Adopting(steps []*desired.Step) Memory {
	inherited := m.Inherited
	m.Inherited = nil
	for _, from := range inherited {
		if from.Things = Undeclared(from.Things, steps); len(from.Things) > 0 {
			m.Inherited = append(m.Inherited, from)
		}
	}
	return m
}

// A Hold is why a thing stays.
type Hold struct {
	Reason string
	// LostKey is set if the reason is a Hiera key, which fails the run.
	LostKey string
}

// Holds returns the things that stay.
func (m Memory) Holds() map[step.Thing]Hold {
	holds := map[step.Thing]Hold{}
	for _, from := range m.Inherited {
		for _, thing := range from.Things {
			holds[thing] = Hold{Reason: fmt.Sprintf("an unrelated repository declared it, %s at %.12s", from.Source, from.Revision)}
		}
	}
	for _, loop := range m.Loops {
		if loop.LostKey == "" {
			continue
		}
		for _, thing := range loop.Things {
			holds[thing] = Hold{Reason: fmt.Sprintf("the Hiera key %q is not found", loop.LostKey), LostKey: loop.LostKey}
		}
	}
	return holds
}

// ThingsOf returns what steps claim.
func ThingsOf(steps []*desired.Step) (things []step.Thing) {
	for _, s := range steps {
		things = append(things, step.FootprintOf(s.Impl).Claims...)
	}
	return things
}

// Undeclared returns those of things that none of steps claims.
func Undeclared(things []step.Thing, steps []*desired.Step) []step.Thing {
	return without(things, ThingsOf(steps))
}

func without(things, others []step.Thing) []step.Thing {
	leave := make(map[step.Thing]bool, len(others))
	for _, thing := range others {
		leave[thing] = true
	}
	return slices.DeleteFunc(slices.Clone(things), func(thing step.Thing) bool { return leave[thing] })
}
