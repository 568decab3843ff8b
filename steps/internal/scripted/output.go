package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The errors here quote nothing that was printed, since that may be a secret.

var errNotText = errors.New("it is not UTF-8 text")

// object is a JSON object that a script printed.
type object map[string]json.RawMessage

// parseOne reads what get printed, and returns nil for a thing that is absent. multiline
// has the attributes whose values may run over several lines, each with the one expected.
func parseOne(d *step.Definition, output string, multiline map[string]string) (values, error) {
	output = strings.TrimPrefix(output, input.BOM)
	trimmed := strings.TrimSpace(output)
	switch {
	case !utf8.ValidString(output) || strings.Contains(output, "\x00"):
		return nil, errNotText
	case trimmed == "" || trimmed == "null":
		return nil, nil //nolint:nilnil // documented above
	case trimmed[0] != '{':
		printed, err := parseLines(d, output, multiline)
		if err != nil {
			return nil, err
		}
		return printed.values(d)
	}
	var printed object
	if err := json.Unmarshal([]byte(trimmed), &printed); err != nil {
		return nil, errors.New("it starts as a JSON object, but is not one")
	}
	return printed.values(d)
}

// parseLines reads name=value lines.
func parseLines(d *step.Definition, output string, multiline map[string]string) (object, error) {
	texts := map[string][]string{}
	var open string // the attribute that a line without a name continues
	if !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	for rest := output; rest != ""; {
		line, after, _ := strings.Cut(rest, "\n")
		name, text, isPair := strings.Cut(line, "=")
		expected, mayContinue := multiline[name]
		switch {
		case isPair && mayContinue && strings.HasPrefix(rest, name+"="+expected+"\n"):
			open, texts[name], after = name, append(texts[name], expected), rest[len(name+"="+expected+"\n"):]
		case isPair && mayContinue:
			open, texts[name] = name, append(texts[name], text)
		case open != "" && (!isPair || d.Attribute(name) == nil):
			texts[open][len(texts[open])-1] += "\n" + line
		case isPair && isName(name):
			open, texts[name] = "", append(texts[name], strings.TrimSuffix(text, "\r"))
		case strings.TrimSpace(line) != "":
			return nil, fmt.Errorf("line %d is neither name=value nor the start of a JSON object", strings.Count(output[:len(output)-len(rest)], "\n")+1)
		}
		rest = after
	}
	printed := object{driftField: json.RawMessage(encode(strings.TrimSpace(strings.Join(texts[driftField], " "))))}
	for i := range d.Attributes {
		switch a, lines := &d.Attributes[i], texts[d.Attributes[i].Name]; {
		case lines == nil:
		case len(lines) == 1 && lines[0] == "":
			printed[a.Name] = json.RawMessage(`""`)
		case isList(a):
			printed[a.Name] = json.RawMessage(encode(lines))
		case len(lines) > 1:
			return nil, fmt.Errorf("it has %s twice", a.Name)
		case a.Type == step.MapType:
			printed[a.Name] = json.RawMessage(lines[0])
		default:
			printed[a.Name] = json.RawMessage(encode(lines[0]))
		}
	}
	return printed, nil
}

// parseAll reads what list printed.
func parseAll(d *step.Definition, output string) (map[step.Thing]values, error) {
	if !utf8.ValidString(output) {
		return nil, errNotText
	}
	objects, err := parseObjects(strings.TrimSpace(strings.TrimPrefix(output, input.BOM)))
	if err != nil {
		return nil, err
	}
	found := make(map[step.Thing]values, len(objects))
	for i, printed := range objects {
		have, err := printed.values(d)
		if err == nil {
			err = checkID(d, have)
		}
		if err != nil {
			return nil, fmt.Errorf("in object %d, %w", i+1, err)
		}
		thing := thingOf(d, have)
		if earlier := found[thing]; earlier != nil && !maps.Equal(earlier, have) {
			return nil, fmt.Errorf("object %d has the id of an earlier one, but other values", i+1)
		}
		found[thing] = have
	}
	return found, nil
}

func parseObjects(output string) (objects []object, err error) {
	if output == "null" { // as SQL's aggregates give for no rows
		return nil, nil
	}
	if strings.HasPrefix(output, "[") {
		if json.Unmarshal([]byte(output), &objects) != nil {
			return nil, errors.New("it starts as a JSON array, but is not one of objects")
		}
		return objects, nil
	}
	for decoder := json.NewDecoder(strings.NewReader(output)); ; {
		var next object
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("item %d is not a JSON object", len(objects)+1)
		}
		objects = append(objects, next)
	}
}

// checkID keeps a thing that exists from passing for absent, because nothing matches it.
func checkID(d *step.Definition, have values) error {
	var named bool
	for _, name := range d.ID {
		_, printed := have[name]
		if named = named || printed; !printed && d.Attribute(name).Required {
			return errors.New(name + " is missing")
		}
	}
	if !named {
		return errors.New(d.ID[0] + " is missing")
	}
	return nil
}

// values has an entry for each attribute that was printed, even as null.
func (o object) values(d *step.Definition) (values, error) {
	have := values{}
	for i := range d.Attributes {
		a := &d.Attributes[i]
		printed, ok := o[a.Name]
		if !ok {
			continue
		}
		name := a.Name
		if a.Hashed {
			name = hashOf(a)
		}
		var err error
		if have[name], err = parseValue(a, printed); err != nil {
			return nil, fmt.Errorf("%s is wrong: %w", a.Name, err)
		}
	}
	var drift string
	if printed, ok := o[driftField]; ok && json.Unmarshal(printed, &drift) != nil {
		return nil, errors.New(driftField + " is wrong: it is not a string")
	}
	if drift != "" {
		have[driftField] = encode(drift)
	}
	return have, nil
}
