package scripted

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Step keeps one thing of a defined kind.
type Step struct {
	definition *step.Definition
	patterns   map[string]*regexp.Regexp `kept:"-"`

	declared map[string]cty.Value
	values   values
	// ignored names the attributes of ignore_changes.
	ignored []string
}

var (
	_ step.Defined   = (*Step)(nil)
	_ step.Noter     = (*Step)(nil)
	_ step.Preparer  = (*Step)(nil)
	_ step.Validator = (*Step)(nil)
)

// Value implements step.Defined.
func (s *Step) Value(name string) cty.Value { return s.declared[name] }

// SetValue implements step.Defined.
func (s *Step) SetValue(name string, declared cty.Value) {
	if s.declared == nil {
		s.declared, s.values = map[string]cty.Value{}, values{}
	}
	if s.declared[name] = declared; s.definition.Attribute(name) != nil {
		s.values[name] = valueOf(declared)
	}
}

// Ignore implements step.Defined.
func (s *Step) Ignore(name string) { s.ignored = append(slices.Clip(s.ignored), name) }

func (s *Step) isAbsent() bool { return s.declared["absent"].RawEquals(cty.True) }

func (s *Step) instance() instance {
	in := instance{Kind: s.definition, Values: s.values}
	for _, a := range s.definition.Attributes {
		if declared, ok := s.declared[a.Name]; ok && !s.definition.IsID(a.Name) && (secret.In(declared) || isPrivateKey(s.values[a.Name])) {
			in.Secret = append(in.Secret, a.Name)
		}
	}
	return in
}

// instanceIn takes all but the id for secret if the step is sensitive.
func (s *Step) instanceIn(turn step.Turn) instance {
	in := s.instance()
	if turn.Sensitive {
		in.Secret = slices.DeleteFunc(attributeNames(in.Kind), in.Kind.IsID)
	}
	return in
}

// Validate refuses a value that would not reach the scripts as it is.
func (s *Step) Validate() error {
	var refuse step.Refusals
	d := s.definition
	refuse.If(s.isAbsent() && d.Remove == "", "absent", "the kind has no remove script")
	for i := range d.Attributes {
		a := &d.Attributes[i]
		texts := textsIn(s.declared[a.Name])
		has := func(fault func(string) bool) bool { return slices.ContainsFunc(texts, fault) }
		refuse.If(has(func(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }), a.Name,
			"it holds a zero byte, or bytes that are not UTF-8 text; pass them as base64")
		refuse.If(a.Required && d.IsID(a.Name) && s.values[a.Name] == `""`, a.Name, "it is empty")
		if pattern := s.patterns[a.Name]; pattern != nil {
			refuse.If(has(func(text string) bool { return !pattern.MatchString(text) || pattern.FindString(text) != text }), a.Name, "it does not match "+a.Pattern)
		}
		tooLong := len(s.values[a.Name].text()) > maxVariable
		splits := isList(a) && has(func(text string) bool { return strings.Contains(text, "\n") })
		if (tooLong || splits) && mentions(strings.Join([]string{d.Prelude, d.Get, d.Set, d.Remove, d.Refresh}, "\n"), variable(a.Name)) {
			refuse.If(tooLong, a.Name, fmt.Sprintf("it is over %d KiB, which is too long for %s; have the scripts read it from standard input", maxVariable>>10, variable(a.Name)))
			refuse.If(splits, a.Name, fmt.Sprintf("an item holds a newline, which would make two of it in %s; have the scripts read it from standard input", variable(a.Name)))
		}
	}
	return refuse.Err()
}

// textsIn returns the strings in a value, and the keys of a map.
func textsIn(declared cty.Value) (texts []string) {
	declared, _ = declared.UnmarkDeep()
	switch {
	case declared.IsNull() || !declared.IsKnown():
	case declared.Type() == cty.String:
		texts = append(texts, rawString(declared))
	case declared.CanIterateElements():
		for key, element := range declared.Elements() {
			texts = slices.Concat(texts, textsIn(key), textsIn(element))
		}
	}
	return texts
}

// Footprint claims the thing that the id names.
func (s *Step) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{thingOf(s.definition, s.values)}, Keeps: s.keeps}
}

// keeps reports whether thing is the step's own, as an earlier id of its kind named it.
func (s *Step) keeps(_ context.Context, _ *step.Host, thing step.Thing) bool {
	earlier, err := url.ParseQuery(thing.Name)
	if thing.Type != thingType(s.definition) || err != nil {
		return false
	}
	for name := range earlier {
		candidates := []string{name}
		if s.definition.Attribute(name) == nil {
			candidates = s.definition.ID // it may have been renamed
		}
		if !slices.ContainsFunc(candidates, func(now string) bool { return s.values[now].text() == earlier.Get(name) }) {
			return false
		}
	}
	return true
}

// Prepare implements step.Preparer.
func (s *Step) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	return s.instance().Prepare(ctx, host, memo)
}

// Check runs get or list, and no other script.
func (s *Step) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if host.Inspecting {
		return step.Change{}, nil
	}
	in := s.instanceIn(turn)
	past := recall(turn.Memo, in.thing())
	have, err := s.read(ctx, host, in, past)
	if err != nil {
		return step.Change{}, err
	}
	var change step.Change
	changed := s.differences(host.Key, have, past)
	switch {
	case s.isAbsent() && have == nil:
		return step.Change{Record: recorder(turn.Memo, in.thing(), past, memory{})}, nil
	case s.isAbsent():
		change, changed = in.removal(host, turn.Memo), nil
	case have == nil:
		change, changed = in.creation(host, turn.Memo), slices.DeleteFunc(in.given(), func(name string) bool { return !in.isCompared(name) })
	case changed != nil || have[driftField] != unset:
		change = s.withIgnored(in, have).update(host, turn.Memo, have, changed)
	default:
		return s.withRefresh(host, turn, in, step.Change{Record: recorder(turn.Memo, in.thing(), past, s.settled(in, have, past))}), nil
	}
	change.Undo = newUndoRecord(host, in, have, changed, past).text()
	return s.withRefresh(host, turn, in, change), nil
}

func attributeNames(d *step.Definition) []string {
	names := make([]string, len(d.Attributes))
	for i, a := range d.Attributes {
		names[i] = a.Name
	}
	return names
}

// listings holds what each kind's list has printed since the host last changed.
type listings map[*step.Definition]listing

type listing struct {
	found map[step.Thing]values
	err   error
}

func (s *Step) read(ctx context.Context, host *step.Host, in instance, past memory) (values, error) {
	if s.definition.List == "" {
		return in.read(ctx, host, past)
	}
	table, _ := step.Table(host, func() (*listings, error) { return &listings{}, nil })
	listed, ok := (*table)[s.definition]
	if !ok {
		listed.found, listed.err = list(ctx, host, s.withSiblings(host))
		if ctx.Err() == nil { // the next step has time of its own
			(*table)[s.definition] = listed
		}
	}
	return listed.found[in.thing()], listed.err
}

// withSiblings returns an instance for each thing of the kind that the config declares.
func (s *Step) withSiblings(host *step.Host) []instance {
	all := map[string]instance{}
	for _, other := range append(host.Steps(), s) {
		if sibling, ok := other.(*Step); ok && sibling.definition == s.definition {
			all[thingOf(s.definition, sibling.values).Name] = sibling.instance()
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b instance) int { return strings.Compare(a.thing().Name, b.thing().Name) })
}

// differences names the declared attributes that the thing does not have.
func (s *Step) differences(key secret.Key, have values, past memory) (changed []string) {
	in := s.instance()
	for _, name := range in.given() {
		a := s.definition.Attribute(name)
		present, printed := have[name]
		switch {
		case !in.isCompared(name) || slices.Contains(s.ignored, name):
		case printed && present.comparable(a) != s.values[name].comparable(a), !printed && past.Digests[name] != in.digest(key, a, have):
			changed = append(changed, name)
		}
	}
	return changed
}

// withIgnored puts what the thing has in place of the attributes of ignore_changes.
func (s *Step) withIgnored(in instance, have values) instance {
	in.Values = maps.Clone(in.Values)
	for _, name := range s.ignored {
		in.Values[name] = have[name]
	}
	return in
}

// settled returns what is worth remembering of a thing that is converged. An attribute that
// is printed needs no digest: without one, it counts as changed if it is no longer printed.
func (s *Step) settled(in instance, have values, past memory) memory {
	isEnforced := func(name string) bool {
		return s.values[name] != unset && !slices.Contains(s.ignored, name) && in.isCompared(name)
	}
	settled := memory{
		Digests:   maps.Clone(past.Digests),
		Secret:    union(slices.DeleteFunc(slices.Clone(past.Secret), isEnforced), in.Secret),
		Multiline: union(slices.DeleteFunc(slices.Clone(past.Multiline), isEnforced), in.multiline()),
	}
	maps.DeleteFunc(settled.Digests, func(name, _ string) bool {
		_, printed := have[name]
		return printed
	})
	return settled
}

// recorder returns nil if there is nothing to write.
func recorder(memo step.Memo, thing step.Thing, past, now memory) func() error {
	if past.text() == now.text() {
		return nil
	}
	return func() error { return now.store(memo, thing) }
}

// withRefresh adds the refresh script to a change, if that is due.
func (s *Step) withRefresh(host *step.Host, turn step.Turn, in instance, change step.Change) step.Change {
	if !turn.Notified || s.definition.Refresh == "" || s.isAbsent() || change.Fresh {
		return change
	}
	first := change.Apply
	change.Action = cmp.Or(change.Action, step.Refresh)
	change.Diffs = append(change.Diffs, step.Diff{Field: refreshScript, From: "notified", To: "run"})
	change.Apply = func(ctx context.Context) error {
		if first != nil {
			if err := first(ctx); err != nil {
				return err
			}
		}
		err := in.run(ctx, host, turn.Memo, refreshScript, recall(turn.Memo, in.thing()))
		if first != nil {
			return step.Touched(err)
		}
		return err
	}
	return change
}
