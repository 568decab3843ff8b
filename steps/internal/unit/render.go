package unit

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	unitfile "github.com/coreos/go-systemd/v22/unit"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Header begins each file that the agent words itself.
const Header = "# Written by hpt-agent, which undoes any change to this file.\n"

type section struct {
	name  string
	table cty.Value
}

func (s section) attribute() string { return strings.ToLower(s.name) }

// sections returns those that are set.
func (u *Unit) sections() []section {
	all := []section{{"Unit", u.Unit}, {"Service", u.Service}, {"Socket", u.Socket}, {"Timer", u.Timer}, {"Path", u.Path}, {"Mount", u.Mount}, {"Install", u.Install}}
	return slices.DeleteFunc(all, func(s section) bool { return s.table.IsNull() })
}

// render returns the file's text, or an *step.AttributeError.
func (u *Unit) render() (string, error) {
	if u.Content != nil {
		return u.Content.Value, checkContent(u.Content.Value)
	}
	name, _ := u.names()
	var options []*unitfile.UnitOption
	for _, s := range u.sections() {
		more, err := s.options(strings.Contains(name, "@"))
		if err != nil {
			return "", step.Invalid(s.attribute(), err.Error())
		}
		options = append(options, more...)
	}
	if options == nil {
		return "", step.Invalid("content", "the file would be empty; set content, or a section such as service")
	}
	return Serialize(options), nil
}

// Serialize returns a file with options, whose values are escaped already.
func Serialize(options []*unitfile.UnitOption) string {
	text, _ := io.ReadAll(unitfile.Serialize(options)) // it reads from memory
	return Header + string(text)
}

// checkContent refuses the lines that systemd would skip with no more than a log message.
func checkContent(text string) error {
	inSection, continued, number := false, false, 0
	for line := range strings.Lines(input.TrimBOM(text)) {
		number++
		switch line = strings.TrimSpace(line); {
		case line != "" && (line[0] == '#' || line[0] == ';'):
			continue
		case line == "" || continued:
		case line[0] == '[' && strings.HasSuffix(line, "]"):
			inSection = true
		case !inSection || !strings.Contains(line, "="):
			return step.Invalid("content", fmt.Sprintf("its line %d is no [Section], and no Key=value in one", number))
		}
		continued = strings.HasSuffix(line, `\`)
	}
	if !inSection {
		return step.Invalid("content", "it has no section; to mask a unit, use a service step")
	}
	return nil
}

// installSection returns what decides the links that enable a unit.
func installSection(text string) string {
	var lines []string
	inside := false
	for line := range strings.Lines(input.TrimBOM(text)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			inside = line == "[Install]"
		} else if inside && line != "" && line[0] != '#' && line[0] != ';' {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func isMap(v cty.Value) bool { return v.Type().IsObjectType() || v.Type().IsMapType() }

func (s section) options(hasInstance bool) ([]*unitfile.UnitOption, error) {
	table, refusal := doubt.Settle(s.table, doubt.AsText)
	if refusal != nil {
		return nil, refusal
	}
	if !isMap(table) {
		return nil, errors.New(`it must be a map, such as { Description = "Shop" }`)
	}
	var options []*unitfile.UnitOption
	for key, value := range table.Elements() {
		name := key.AsString()
		if name == "" || name[0] < 'A' || name[0] > 'Z' || strings.ContainsFunc(name, func(c rune) bool { return c != '-' && !isWordCharacter(c) }) {
			return nil, fmt.Errorf("%q is no setting; spell it as systemd does, as in ExecStart", name)
		}
		lines, err := valueLines(name, value, hasInstance)
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
		for _, line := range lines {
			options = append(options, unitfile.NewUnitOption(s.name, name, line))
		}
	}
	return options, nil
}

// valueLines returns the value of each line that a setting is to have.
func valueLines(name string, value cty.Value, hasInstance bool) ([]string, error) {
	var lines []string
	switch {
	case value.IsNull():
	case isMap(value) && name == "Environment":
		for key, element := range value.Elements() {
			text, ok := textOf(element)
			if !IsVariable(key.AsString()) || !ok || strings.ContainsRune(text, 0) {
				return nil, fmt.Errorf("cannot hold %q; give a name of letters, digits and _, and text as its value", key.AsString())
			}
			lines = append(lines, Quote(key.AsString()+"="+text))
		}
	case value.CanIterateElements() && !isMap(value):
		for _, element := range value.Elements() {
			more, err := valueLines(name, element, hasInstance)
			if err != nil {
				return nil, err
			}
			lines = append(lines, more...)
		}
	default:
		text, ok := textOf(value)
		switch {
		case !ok:
			return nil, errors.New("must be text, a number, a bool or a list")
		case strings.ContainsAny(text, "\r\n\x00") || !utf8.ValidString(text):
			return nil, errors.New("must be one line of UTF-8; a list gives several lines, and chomp() drops a last newline")
		case (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1:
			return nil, errors.New("ends in a backslash, which would join the next line to it")
		case namesUnitsOrAccounts(name):
			return []string{text}, nil // no such name holds a %, so it is a specifier
		case strings.HasPrefix(name, "Exec"):
			// systemd would take $(date) for a variable, where $MAINPID is meant as one.
			text = strings.NewReplacer("$$", "$$", "$(", "$$(").Replace(text)
		}
		folder := ""
		if name != "Description" {
			folder = leadingFolder().FindString(text)
		}
		lines = append(lines, folder+escapeSpecifiers(text[len(folder):], hasInstance))
	}
	return lines, nil
}

// leadingFolder finds a specifier that begins a path, as in %t/shop.sock. As text, it would make the path a relative one.
var leadingFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+!@:]*%[CEhLStTVd](/|$)`) })

func namesUnitsOrAccounts(setting string) bool {
	return slices.Contains([]string{
		"After", "Before", "Wants", "Requires", "Requisite", "BindsTo", "PartOf", "Upholds", "Conflicts", "OnFailure", "OnSuccess",
		"PropagatesReloadTo", "ReloadPropagatedFrom", "PropagatesStopTo", "StopPropagatedFrom", "JoinsNamespaceOf",
		"WantedBy", "RequiredBy", "UpheldBy", "Alias", "Also", "Unit", "Service", "Sockets", "Slice", "User", "Group", "SupplementaryGroups",
	}, setting)
}

func textOf(v cty.Value) (string, bool) {
	switch {
	case v.IsNull():
		return "", false
	case v.Type() == cty.String:
		return rawtext.Unescape(v.AsString()), true
	case v.Type() == cty.Number:
		return v.AsBigFloat().Text('f', -1), true
	case v.Type() == cty.Bool:
		return strconv.FormatBool(v.True()), true
	}
	return "", false
}

// escapeSpecifiers doubles each %, apart from an instance's name. A last one is text as it
// is, and settings such as CPUQuota would not take it doubled.
func escapeSpecifiers(text string, hasInstance bool) string {
	body, isShare := strings.CutSuffix(text, "%")
	if body = strings.ReplaceAll(body, "%", "%%"); hasInstance {
		body = strings.NewReplacer("%%i", "%i", "%%I", "%I").Replace(body)
	}
	if isShare {
		return body + "%"
	}
	return body
}

// Quote returns text as one word of a setting that takes quotes and specifiers.
func Quote(text string) string { return strings.ReplaceAll(strconv.Quote(text), "%", "%%") }

// IsVariable reports whether every shell would pass on a variable of that name.
func IsVariable(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(c rune) bool { return !isWordCharacter(c) })
}

func isWordCharacter(c rune) bool {
	return c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}
