package scripted

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An instance is one thing of a kind, with all that its scripts need. Its JSON is
// stored for pruning and rollback, so later versions must understand it.
type instance struct {
	Kind   *step.Definition `json:"kind"`
	Values values           `json:"values"`
	// Secret names the attributes whose values are secrets. A stored instance lacks those values.
	Secret []string `json:"secret,omitempty"`
	// Env overrides what the host gives every script.
	Env []string `json:"env,omitempty"`
	// restoring is set while a rollback gives the thing its earlier values.
	restoring bool
}

func thingType(d *step.Definition) step.ThingType { return step.ThingType("kind." + d.Name) }

// thingOf names the attributes of the id too, so that a change of the id can be told from another thing.
func thingOf(d *step.Definition, given values) step.Thing {
	id := url.Values{}
	for _, name := range d.ID {
		id.Set(name, given[name].text())
	}
	return step.Thing{Type: thingType(d), Name: strings.ReplaceAll(id.Encode(), "%2F", "/")}
}

func (in instance) thing() step.Thing { return thingOf(in.Kind, in.Values) }

// withoutSecrets returns the instance as it may be stored.
func (in instance) withoutSecrets() instance {
	in.Values = maps.Clone(in.Values)
	maps.DeleteFunc(in.Values, func(name string, _ value) bool { return slices.Contains(in.Secret, name) })
	return in
}

// hides reports whether what the thing has for an attribute may be a secret.
func (in instance) hides(a *step.Attribute, past memory) bool {
	return a.Sensitive || slices.Contains(in.Secret, a.Name) || slices.Contains(past.Secret, a.Name)
}

// digest covers the hash that the thing has for an attribute too, so that a change of either shows.
func (in instance) digest(key secret.Key, a *step.Attribute, have values) string {
	return key.Digest(in.thing().String(), a.Name, string(in.Values[a.Name].comparable(a)), string(have[hashOf(a)]))
}

// multiline names the strings that have several lines.
func (in instance) multiline() (names []string) {
	for _, a := range in.Kind.Attributes {
		if a.Type == step.StringType && strings.ContainsAny(in.Values[a.Name].text(), "\r\n") {
			names = append(names, a.Name)
		}
	}
	return names
}

// Prepare waits for a script that an earlier agent started on the thing, so that two never run at once.
func (in instance) Prepare(ctx context.Context, _ *step.Host, memo step.Memo) error {
	if err := recall(memo, in.thing()).Process.Await(ctx); err != nil {
		return fmt.Errorf("cannot wait for the script that an earlier run started: %w", err)
	}
	return nil
}

// read returns the attributes that the thing has, or nil if it is absent.
func (in instance) read(ctx context.Context, host *step.Host, past memory) (values, error) {
	if in.Kind.List != "" {
		found, err := list(ctx, host, []instance{in})
		return found[in.thing()], err
	}
	output, err := query(ctx, host, in.Kind, asJSON(in.Kind, in.Values), slices.Concat(in.Env, environment(in.Kind, in.Values)))
	if err != nil {
		return nil, err
	}
	multiline := map[string]string{}
	for _, name := range slices.Concat(in.multiline(), past.Multiline) {
		multiline[name] = in.Values[name].text()
	}
	have, err := parseOne(in.Kind, output, multiline)
	if err != nil {
		return nil, unreadable(in.Kind, err, output, len(in.Secret)+len(past.Secret) > 0)
	}
	return have, nil
}

// list reads instances of one kind with one process.
func list(ctx context.Context, host *step.Host, all []instance) (map[step.Thing]values, error) {
	d := all[0].Kind
	objects := make([]string, len(all))
	for i, in := range all {
		objects[i] = asJSON(d, in.Values)
	}
	output, err := query(ctx, host, d, "["+strings.Join(objects, ",")+"]", all[0].Env)
	if err != nil {
		// One step reports what the script said of all, and it may not be the sensitive one.
		for _, in := range all {
			for _, name := range in.Secret {
				host.Secrets.Add(in.Values[name].text())
			}
		}
		return nil, err
	}
	found, err := parseAll(d, output)
	if err != nil {
		return nil, unreadable(d, err, output, slices.ContainsFunc(all, func(in instance) bool { return len(in.Secret) > 0 }))
	}
	return found, nil
}

// set gives the thing the instance's values. have is what was read before.
func (in instance) set(ctx context.Context, host *step.Host, memo step.Memo, have values, changed []string) error {
	during := recall(memo, in.thing())
	after := memory{Digests: map[string]string{}}
	if have != nil {
		after = recall(memo, in.thing())
	}
	var unread []*step.Attribute
	for _, name := range changed {
		delete(after.Digests, name)
		if _, printed := have[name]; !printed && in.Values[name] != unset && in.isCompared(name) {
			during.Digests[name], unread = uncertain, append(unread, in.Kind.Attribute(name))
		}
	}
	// The old values may stay if set fails, and the new ones may be there.
	during.Secret, during.Multiline = union(during.Secret, in.Secret), union(during.Multiline, in.multiline())
	err := in.run(ctx, host, memo, setScript, during, "HPT_EXISTS="+strconv.FormatBool(have != nil), "HPT_CHANGED="+strings.Join(changed, "\n"),
		"HPT_DRIFT="+have[driftField].text(), "HPT_ROLLBACK="+strconv.FormatBool(in.restoring))
	if err != nil {
		return err
	}
	var now values
	if slices.ContainsFunc(unread, func(a *step.Attribute) bool { return a.Hashed }) {
		if now, err = in.read(ctx, host, during); err != nil {
			return err
		}
	}
	for _, a := range unread {
		after.Digests[a.Name] = in.digest(host.Key, a, now)
	}
	after.Secret, after.Multiline, after.Process = during.Secret, during.Multiline, ""
	return after.store(memo, in.thing())
}

func (in instance) isCompared(name string) bool {
	return in.Kind.Attribute(name).Compare && !in.Kind.IsID(name)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (in instance) remove(ctx context.Context, host *step.Host, memo step.Memo) error {
	if err := in.run(ctx, host, memo, removeScript, recall(memo, in.thing())); err != nil {
		return err
	}
	return memory{}.store(memo, in.thing())
}

// run runs a script that changes the host. It does nothing until during is stored, with its process.
func (in instance) run(ctx context.Context, host *step.Host, memo step.Memo, script string, during memory, env ...string) error {
	command, err := command(ctx, host, in.Kind, script, asJSON(in.Kind, in.Values), slices.Concat(in.Env, environment(in.Kind, in.Values), env))
	if err != nil {
		return step.Untouched(err)
	}
	command.Started = func(id proc.ID) error {
		during.Process = id
		return during.store(memo, in.thing())
	}
	_, err = host.Proc.Run(ctx, command)
	if _, began := errors.AsType[*proc.ExitError](err); began {
		return failed(in.Kind, script, err)
	} else if err != nil {
		return step.Untouched(failed(in.Kind, script, err))
	}
	return nil
}

// given names the attributes that are set, in the order of the definition.
func (in instance) given() (names []string) {
	for _, a := range in.Kind.Attributes {
		if in.Values[a.Name] != unset {
			names = append(names, a.Name)
		}
	}
	return names
}

// creation is the change that makes a thing which is absent.
func (in instance) creation(host *step.Host, memo step.Memo) step.Change {
	compared := slices.DeleteFunc(in.given(), func(name string) bool { return !in.isCompared(name) })
	return step.Change{
		Action: step.Create,
		Diffs:  append([]step.Diff{{Field: "state", From: "absent", To: "present"}}, in.diffs(nil, compared, memory{})...),
		Fresh:  in.Kind.Refresh != "",
		Apply:  func(ctx context.Context) error { return in.set(ctx, host, memo, nil, in.given()) },
	}
}

// update is the change that gives some attributes of a thing the instance's values.
func (in instance) update(host *step.Host, memo step.Memo, have values, changed []string) step.Change {
	diffs := in.diffs(have, changed, recall(memo, in.thing()))
	if drift := have[driftField]; drift != unset {
		diffs = append(diffs, step.Diff{Field: driftField, From: summary(drift), To: "none"})
	}
	return step.Change{
		Action: step.Update,
		Diffs:  diffs,
		Apply:  func(ctx context.Context) error { return in.set(ctx, host, memo, have, changed) },
	}
}

// removal is the change that removes a thing which exists.
func (in instance) removal(host *step.Host, memo step.Memo) step.Change {
	return step.Change{
		Action: step.Remove,
		Diffs:  []step.Diff{{Field: "state", From: "present", To: "absent"}},
		Apply:  func(ctx context.Context) error { return in.remove(ctx, host, memo) },
	}
}
