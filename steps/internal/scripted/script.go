package scripted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/exec/shell"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// The scripts of a kind.
const (
	getScript     = "get"
	listScript    = "list"
	setScript     = "set"
	removeScript  = "remove"
	refreshScript = "refresh"
)

const (
	// maxVariable is under the kernel's limit of 128 KiB for one variable.
	maxVariable = 100 << 10
	maxOutput   = 16 << 20
	// codeUnavailable is EX_UNAVAILABLE, by which a script says that its server is not there.
	codeUnavailable = 69
	codeNotFound    = 127
)

// errUnavailable is wrapped beside step.ErrMissing when what is missing may come back by itself.
var errUnavailable = errors.New("the script says so")

func scriptText(d *step.Definition, name string) string {
	return map[string]string{getScript: d.Get, listScript: d.List, setScript: d.Set, removeScript: d.Remove, refreshScript: d.Refresh}[name]
}

// reader names the script that reads the host.
func reader(d *step.Definition) string {
	if d.List != "" {
		return listScript
	}
	return getScript
}

func variable(attribute string) string { return "HPT_" + strings.ToUpper(attribute) }

// mentions reports whether text has word, and not just as part of a longer name.
func mentions(text, word string) bool {
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.Contains(strings.FieldsFunc(text, isSeparator), word)
}

// environment leaves out a value that is too long. Validate has refused it if a script wants it.
func environment(d *step.Definition, given values) (pairs []string) {
	for _, a := range d.Attributes {
		if text := given[a.Name].text(); len(text) <= maxVariable {
			pairs = append(pairs, variable(a.Name)+"="+text)
		}
	}
	return pairs
}

// asJSON returns every attribute, in the order of the definition.
func asJSON(d *step.Definition, given values) string {
	members := make([]string, len(d.Attributes))
	for i, a := range d.Attributes {
		members[i] = fmt.Sprintf("%q:%s", a.Name, cmp.Or(given[a.Name], "null"))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// idsVariable lets the scripts of a thing that overlaps others leave those alone.
const idsVariable = "HPT_IDS"

// declaredIDs returns a JSON array with the id of each of the config's steps of a kind. It
// goes by the kind's name, since d may be a stored definition.
func declaredIDs(host *step.Host, d *step.Definition) string {
	var objects []string
	for _, declared := range host.Steps() {
		if s, ok := declared.(*Step); ok && s.definition.Name == d.Name {
			members := make([]string, len(s.definition.ID))
			for i, name := range s.definition.ID {
				members[i] = fmt.Sprintf("%q:%s", name, cmp.Or(s.values[name], "null"))
			}
			objects = append(objects, "{"+strings.Join(members, ",")+"}")
		}
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// command returns one of the kind's scripts, once all that it needs to start is there.
func command(ctx context.Context, host *step.Host, d *step.Definition, name, input string, env []string) (proc.Command, error) {
	text := scriptText(d, name)
	if d.Prelude != "" {
		text = strings.TrimSuffix(d.Prelude, "\n") + "\n" + text
	}
	if name != getScript && name != listScript {
		text = shell.CheckFeeds(text)
	}
	if mentions(text, idsVariable) {
		env = append(slices.Clip(env), idsVariable+"="+declaredIDs(host, d))
	}
	command := proc.Command{Script: []byte(text), Env: env, Input: []byte(input + "\n"), Polls: shell.Polls(text, nil)}
	if d.User != "" {
		accounts, err := passwd.Load(host)
		if err != nil {
			return command, err
		}
		if command.User, err = accounts.RunAs(ctx, d.User); err != nil {
			return command, err
		}
	}
	program, err := host.Proc.Find(command)
	if errors.Is(err, exec.ErrNotFound) {
		err = step.Missing(fmt.Sprintf("program %q", program), "install it in an earlier step")
	}
	return command, err
}

// query runs get or list, and returns what it printed.
func query(ctx context.Context, host *step.Host, d *step.Definition, input string, env []string) (string, error) {
	name := reader(d)
	command, err := command(ctx, host, d, name, input, env)
	if err != nil {
		return "", err
	}
	output, err := host.Proc.Query(ctx, command, maxOutput)
	exit, _ := errors.AsType[*proc.ExitError](err)
	switch {
	case errors.Is(err, proc.ErrTooMuchOutput):
		return "", fmt.Errorf("the %s script of %s printed more than %d MiB", name, d.Name, maxOutput>>20)
	case err == nil:
		return output, nil
	case exit != nil && exit.Code == codeUnavailable:
		err = fmt.Errorf("%w (%w, by %w)", step.Missing("the server behind "+d.Name, "start it in an earlier step"), errUnavailable, err)
	case exit != nil && (exit.Code == codeNotFound || exit.NotStarted()):
		err = fmt.Errorf("%w (%w)", step.Missing("a program that "+d.Name+" needs", "install it in an earlier step"), err)
	}
	return "", failed(d, name, err)
}

func failed(d *step.Definition, script string, err error) error {
	return fmt.Errorf("the %s script of %s failed: %w", script, d.Name, err)
}

// A badOutput keeps what a script printed apart from the message, which goes on to the report bucket.
type badOutput struct {
	error
	printed string
}

func (b badOutput) Output() string { return b.printed }

// unreadable shows the start of the output, unless that may hold a secret.
func unreadable(d *step.Definition, cause error, output string, holdsSecret bool) error {
	err := fmt.Errorf("cannot read what the %s script of %s printed: %w", reader(d), d.Name, cause)
	if holdsSecret || slices.ContainsFunc(d.Attributes, func(a step.Attribute) bool { return a.Sensitive }) {
		return err
	}
	const shown = 2000
	return badOutput{err, strings.ToValidUTF8(output[:min(len(output), shown)], "?")}
}
