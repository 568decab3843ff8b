// Package scripted runs the kinds that configs define with kind blocks. It knows the
// contract with their scripts, which docs/kinds.md states, and no syntax.
package scripted

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind returns the kind that stands for all that configs define.
func Kind(library fs.FS) *step.Kind {
	kind := storedKind()
	kind.Doc = "Defines a kind of step by its attributes and scripts."
	kind.Define, kind.Library = define, library
	return kind
}

// storedKind has what works from stored records alone.
func storedKind() *step.Kind {
	return &step.Kind{Name: "kind", Prune: prune, Rollback: step.Rollback{Policy: step.Reverts, Revert: revert}}
}

func define(definition *step.Definition) (*step.Kind, error) {
	if definition.IsID("name") && definition.Attribute("name") == nil {
		definition.Attributes = append(definition.Attributes, step.Attribute{Name: "name", Type: step.StringType, Required: true, Description: "Name of the thing."})
	}
	if len(definition.ID) == 1 && definition.Attribute(definition.ID[0]) != nil {
		definition.Attribute(definition.ID[0]).Required = true
	}
	patterns, err := checkDefinition(definition)
	if err != nil {
		return nil, err
	}
	kind := storedKind()
	kind.Doc, kind.Definition = definition.Description, definition
	kind.New = func() step.Declared { return &Step{definition: definition, patterns: patterns} }
	if definition.Remove == "" && !definition.HoldsData {
		kind.Prune = nil
	}
	if definition.HoldsData {
		kind.Rollback.Policy = step.HoldsData // so that the report says when one was made anew
	}
	if definition.GrantsAccess {
		kind.Rollback.Policy = step.GrantsAccess // so that the good revision's step is held
	}
	return kind, nil
}

const nameAdvice = "use lower-case letters, digits and _, and a letter first"

func isName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789_") == ""
}

// checkDefinition returns the patterns of the attributes, compiled.
func checkDefinition(d *step.Definition) (map[string]*regexp.Regexp, error) {
	if !isName(d.Name) {
		return nil, fmt.Errorf("%q cannot name a kind; %s", d.Name, nameAdvice)
	}
	var refuse step.Refusals
	refuse.If(d.Get == "" && d.List == "", "get", "the kind needs get or list, to read the host")
	refuse.If(d.Set == "", "set", "the script is empty")
	for _, name := range []string{getScript, listScript, setScript, removeScript, refreshScript} {
		text := scriptText(d, name)
		refuse.If(text != "" && strings.TrimSpace(text) == "", name, "the script is empty")
		refuse.If(d.Prelude != "" && strings.HasPrefix(text, "#!"), name, "its #! line would come after the prelude; move it there")
	}
	refuse.If(d.Reversible && d.Remove == "", "reversible", "the kind has no remove script")
	refuse.If(d.Reversible && d.HoldsData, "reversible", "it contradicts holds_data; keep one of them")
	refuse.If(len(d.ID) == 0, "id", "it is empty")
	for i, name := range d.ID {
		switch a := d.Attribute(name); {
		case a == nil:
			refuse.If(true, "id", fmt.Sprintf("the kind has no attribute %q; declare it", name))
		case a.Sensitive:
			refuse.If(true, "id", name+" is sensitive, but an id is shown and stored")
		default:
			refuse.If(isCollection(a), "id", fmt.Sprintf("%s is a %s; use a string, a number or a bool", name, a.Type))
			refuse.If(slices.Contains(d.ID[:i], name), "id", "it lists "+name+" twice")
		}
	}
	patterns := map[string]*regexp.Regexp{}
	for i := range d.Attributes {
		a, path := &d.Attributes[i], fmt.Sprintf("attribute[%d]", i)
		refuse.If(!isName(a.Name), path, "it is no name; "+nameAdvice)
		refuse.If(slices.Contains([]string{"repo", "revision", "exists", "changed", driftField, "rollback", "ids"}, a.Name), path, "scripts already get "+variable(a.Name)+"; choose another name")
		refuse.If(a.Hashed && (a.Type != step.StringType || d.IsID(a.Name)), path+".hashed", "only a string that is no id can be hashed")
		holdsText := a.Type == step.StringType || isList(a)
		refuse.If(a.Enum != nil && !holdsText, path+".enum", "only a string, a list or a set can have one")
		refuse.If(a.Enum != nil && len(a.Enum) == 0, path+".enum", "it is empty")
		refuse.If(a.Pattern != "" && !holdsText, path+".pattern", "only a string, a list or a set can have one")
		if a.Pattern != "" {
			pattern, err := regexp.Compile(a.Pattern)
			if refuse.Blame(path+".pattern", err); err == nil {
				pattern.Longest()
				patterns[a.Name] = pattern
			}
		}
	}
	return patterns, refuse.Err()
}

func isList(a *step.Attribute) bool { return a.Type == step.ListType || a.Type == step.SetType }

func isCollection(a *step.Attribute) bool { return isList(a) || a.Type == step.MapType }
