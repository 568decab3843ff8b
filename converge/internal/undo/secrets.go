package undo

import (
	"context"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// sharedSecret, an attribute, " of " and a thing, among the names that are held, except that
// attribute from the thing's hold.
const sharedSecret = "shared secret "

func sharedSecretName(attribute string, thing step.Thing) string {
	return sharedSecret + attribute + " of " + thing.String()
}

// DespiteHold returns what is still to be enforced of a step that WhyHeld holds, or nil.
func DespiteHold(held []string, s *desired.Step, why string) step.Step {
	thing, attributes := accessSecrets(s)
	attributes = slices.DeleteFunc(attributes, func(name string) bool { return !slices.Contains(held, sharedSecretName(name, thing)) })
	if len(attributes) == 0 {
		return nil
	}
	defined, ok := s.Lenient.(step.Defined)
	if !ok {
		defined = s.Impl.(step.Defined)
	}
	return defined.Only(attributes, why)
}

// withSharedSecrets returns stored.Held with the secrets that are to come back.
//
// A revision that gives a role a new password, and writes that into the application's file
// in place of the old one, locks no one out. The rollback puts the file back, so the role must
// follow. The newest revision decides, since it may lock out whom an older one did not.
func (u Undoer) withSharedSecrets(ctx context.Context, stored state.RollbackState, good *desired.State) []string {
	held := slices.DeleteFunc(slices.Clone(stored.Held), func(name string) bool { return strings.HasPrefix(name, sharedSecret) })
	if good == nil {
		return held
	}
	for _, s := range good.Steps {
		thing, attributes := accessSecrets(s)
		if len(attributes) == 0 || !slices.Contains(held, thing.String()) {
			continue
		}
		rejected := u.compile(ctx, stored.Rejected.Revision).Desired
		if rejected == nil {
			break
		}
		for _, name := range attributes {
			if isHandedOver(secretOf(good, thing, name), secretOf(rejected, thing, name), good, rejected) {
				held = append(held, sharedSecretName(name, thing))
			}
		}
	}
	return held
}

// accessSecrets returns the sensitive attributes of a step whose kind block has grants_access.
func accessSecrets(s *desired.Step) (thing step.Thing, attributes []string) {
	if s.Kind.Definition == nil || !s.Kind.Definition.GrantsAccess {
		return thing, nil
	}
	for _, a := range s.Kind.Definition.Attributes {
		if a.Sensitive {
			attributes = append(attributes, a.Name)
		}
	}
	return step.FootprintOf(s.Impl).Claims[0], attributes
}

// secretOf returns "" unless the revision keeps the thing, and sets the attribute to a string.
func secretOf(revision *desired.State, thing step.Thing, attribute string) string {
	for _, s := range revision.Steps {
		defined, ok := s.Impl.(step.Defined)
		if ok && slices.Contains(step.FootprintOf(defined).Claims, thing) && !defined.Value("absent").RawEquals(cty.True) {
			return textOf(defined.Value(attribute))
		}
	}
	return ""
}

func textOf(value cty.Value) string {
	value, _ = value.UnmarkDeep()
	if value.IsNull() || value.Type() != cty.String {
		return ""
	}
	return rawtext.Unescape(value.AsString())
}

// isHandedOver reports whether some thing, such as a file, gets the earlier secret from good
// and the later one from rejected. It goes by how often each occurs, since a poor password
// may also be the user's name or a part of a path.
func isHandedOver(earlier, later string, good, rejected *desired.State) bool {
	if earlier == "" || later == "" {
		return false
	}
	before, after := textsByThing(good), textsByThing(rejected)
	for thing, was := range before {
		now := after[thing]
		if earlier == later && occurrences(earlier, was) > 0 && occurrences(later, now) > 0 ||
			occurrences(earlier, was) > occurrences(earlier, now) && occurrences(later, now) > occurrences(later, was) {
			return true
		}
	}
	return false
}

// textsByThing returns what the steps say of each thing that a rollback sets back. That
// leaves out commands, which touch no thing, and accounts.
func textsByThing(revision *desired.State) map[step.Thing][]string {
	texts := map[step.Thing][]string{}
	for _, s := range revision.Steps {
		footprint := step.FootprintOf(s.Impl)
		things := slices.Concat(footprint.Claims, footprint.Edits)
		if grantsAccess(s, things) {
			continue
		}
		said := append(s.AttributeTexts(), textOf(s.Rendered))
		for _, thing := range things {
			texts[thing] = append(texts[thing], said...)
		}
	}
	return texts
}

// occurrences also counts those that are escaped or encoded, as in a URL.
func occurrences(password string, texts []string) (count int) {
	var known secret.Known
	known.Add(password)
	for _, text := range texts {
		count += strings.Count(known.Redact(text), secret.Placeholder)
	}
	return count
}
