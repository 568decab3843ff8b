package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/merge"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Expand interpolates a value of hiera.yaml. The hash locals, if any, adds variables.
func (e *Engine) Expand(v, locals *tree.Value) (*tree.Value, error) {
	return (&search{Engine: e, locals: locals, inConfig: true}).expand(v, nil, 0)
}

// Variable returns the value of a dotted name in the scope, or nil.
func (e *Engine) Variable(name string) (*tree.Value, error) {
	return (&search{Engine: e}).variable(name)
}

// expand interpolates every key and string in v, which lies inside depth
// containers. With a level that is encrypted, it first decrypts the strings.
func (s *search) expand(v *tree.Value, level *hierarchy.Level, depth int) (*tree.Value, error) {
	switch v.Kind {
	case tree.String:
		if level != nil && level.Encrypted {
			return s.decrypt(v, level, depth)
		}
		return s.interpolate(v.WithDoubt(undecrypted(v, level)), depth)
	case tree.Symbol:
		return nil, v.Errorf("an unquoted value that starts with a colon is a Ruby symbol; quote it")
	case tree.List, tree.Hash:
		return s.expandContainer(v, level, depth)
	default:
		return v, nil
	}
}

func (s *search) expandContainer(v *tree.Value, level *hierarchy.Level, depth int) (*tree.Value, error) {
	out := v.Empty()
	for i := range v.Items {
		item, err := s.expand(v.Item(i), level, depth+1)
		if err != nil {
			return nil, err
		}
		if v.Kind == tree.List {
			out.Items = append(out.Items, item)
			continue
		}
		key, err := s.expand(v.Keys[i], nil, depth+1)
		if err != nil {
			return nil, err
		}
		if key.Kind != tree.String && key.Kind != tree.Int && key.Kind != tree.Float && key.Known() {
			return nil, key.Errorf("a key must be a string or a number, and YAML reads this one as %s; quote it", key.Kind)
		}
		out.Add(key, item)
	}
	return out, nil
}

func (s *search) interpolate(subject *tree.Value, depth int) (*tree.Value, error) {
	if subject.Verbatim || !strings.Contains(subject.Text, "%{") {
		return subject, nil
	}
	v, err := s.substitute(subject, depth)
	if err != nil && subject.Secret {
		return nil, subject.Errorf("cannot interpolate a %%{...} inside a secret; write a literal %% as %%{literal('%%')}")
	}
	return v, withPlace(err, subject.Place)
}

func (s *search) substitute(subject *tree.Value, depth int) (*tree.Value, error) {
	out := *subject
	var text strings.Builder
	for rest := subject.Text; ; {
		before, inside, _ := strings.Cut(rest, "%{")
		expression, after, closed := strings.Cut(inside, "}")
		if !closed {
			out.Text = text.String() + rest
			return &out, nil
		}
		function, argument := parseCall(strings.TrimSpace(expression))
		if function == "alias" && len(expression)+len("%{}") != len(subject.Text) {
			return nil, errors.New("%{alias(...)} must be the whole string; use %{lookup(...)} inside text")
		}
		v, err := s.evaluate(function, argument, depth)
		if err != nil {
			return nil, err
		}
		if v == nil || v.Kind == tree.Null && function != "alias" {
			v = tree.Text("").WithDoubt(s.unset(subject, function, argument))
		}
		if function == "alias" {
			return aliasOf(v, subject), nil
		}
		piece := v.ToString()
		out.Doubt = cmp.Or(out.Doubt, piece.Doubt, s.respelled(subject, function, argument, piece))
		out.Secret, out.Verbatim = out.Secret || piece.Secret, out.Verbatim || piece.Verbatim
		if !piece.Known() {
			out.Kind = tree.UnknownString
		}
		text.WriteString(before)
		text.WriteString(piece.Text)
		rest = after
	}
}

// aliasOf returns v in the place of subject.
func aliasOf(v, subject *tree.Value) *tree.Value {
	aliased := v.At(subject.Place)
	aliased.Secret, aliased.Doubt = v.Secret || subject.Secret, cmp.Or(subject.Doubt, v.Doubt)
	if v.Kind == tree.Null {
		aliased.Written = doubt.Aliased
	}
	return aliased
}

// unset returns the doubt about a %{...} in subject that gives nothing. There is
// none in hiera.yaml, where it means that a level has no file for this host.
func (s *search) unset(subject *tree.Value, function, name string) *doubt.Doubt {
	const escape = "If the text is meant as it stands, write %{literal('%')} for its percent sign."
	switch isVariable := function == "" || function == "scope"; {
	case s.inConfig || isVariable && isEmptyName(name):
		return nil
	case subject.Secret:
		return subject.Misread("a %{...} inside a secret is unset, and would be left out", escape)
	case isVariable:
		return subject.Misread(fmt.Sprintf("%%{%s} is unset, and would be left out", name), "Correct the name, or set it as a fact or in [scope]. "+escape)
	}
	return subject.Misread(fmt.Sprintf("%%{%s('%s')} finds no value, and would be left out", function, name), `Correct the key, or give it a value, which may be "".`)
}

// respelled returns the doubt about a variable in subject whose text an upgrade has changed.
func (s *search) respelled(subject *tree.Value, function, name string, piece *tree.Value) *doubt.Doubt {
	if s.Former == nil || s.inConfig || function != "" && function != "scope" || piece.Secret {
		return nil
	}
	before := &search{Engine: &Engine{Variables: s.Former}}
	former, _ := before.evaluate(function, name, 0) // it fails only where piece would have
	if former == nil || former.ToString().Text == piece.Text {
		return nil
	}
	cause := fmt.Sprintf("%%{%s} gave %q before this host's upgrade, and now gives %q", name, former.ToString().Text, piece.Text)
	if strings.EqualFold(former.ToString().Text, piece.Text) {
		return subject.Misread(cause+"; write %{facts.networking.fqdn} or %{facts.networking.hostname} to keep the capitals",
			"To take the new text, set host in the agent config to the name in lower case. A command that holds it then runs again.")
	}
	return subject.Misread(cause+"; put the text that is meant in quotes, where the variable is set", "With the new text, a command that holds it runs again.")
}

// isEmptyName reports whether %{name} is one of Puppet's ways to write nothing.
func isEmptyName(name string) bool {
	return slices.Contains([]string{"", "::", `""`, "''", `"::"`, "'::'"}, name)
}

// parseCall splits name('argument'). Anything else is a variable, with no function.
func parseCall(expression string) (function, argument string) {
	name, quoted, _ := strings.Cut(expression, "(")
	quoted, closed := strings.CutSuffix(quoted, ")")
	isWord := name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if isWord && closed && len(quoted) > 2 && (quoted[0] == '"' || quoted[0] == '\'') {
		if inside, after, ok := strings.Cut(quoted[1:], quoted[:1]); ok && after == "" {
			return name, inside
		}
	}
	return "", expression
}

// evaluate returns what one %{...} stands for. What is not found is nil.
func (s *search) evaluate(function, argument string, depth int) (v *tree.Value, err error) {
	if function != "" && s.inConfig {
		return nil, fmt.Errorf("%%{%s(...)} is not allowed in hiera.yaml; use only variables, such as %%{facts.role}", function)
	}
	name := argument
	switch function {
	case "", "scope":
		name = "%{" + argument + "}"
		v, err = s.variable(argument)
	case "lookup", "hiera", "alias":
		v, _, err = s.lookup(argument, merge.Strategy{}, nil)
	case "literal":
		v = tree.Text(argument)
	default:
		err = fmt.Errorf("unknown interpolation function %q; use lookup, alias, literal or scope", function)
	}
	if err != nil || v == nil {
		return nil, err
	}
	if err := s.budget.Count(v, depth); err != nil {
		return nil, fmt.Errorf("interpolation expands past %w; refer to less", err)
	}
	if function == "alias" {
		return v, nil
	}
	// Puppet interpolates what it inserts once more.
	if err := s.enter(name); err != nil {
		return nil, err
	}
	defer s.leave()
	return s.expand(v, nil, depth)
}

func (s *search) variable(name string) (*tree.Value, error) {
	if isEmptyName(name) {
		return nil, nil
	}
	segments, err := hierarchy.SplitKey(name)
	if err != nil {
		return nil, err
	}
	if s.locals != nil {
		if local := s.locals.Get(segments[0].Text); local != nil {
			v, _, err := dig(local, segments[1:])
			return v, err
		}
	}
	path := []string{strings.TrimPrefix(segments[0].Text, "::")}
	for _, segment := range segments[1:] {
		path = append(path, segment.Text)
	}
	if s.OnVariable != nil {
		s.OnVariable(path)
	}
	v, lost, err := dig(s.Variables.find(path[0], segments[1:]))
	if v == nil && lost != nil {
		v = tree.Text("").WithDoubt(lost)
	}
	return v, err
}
