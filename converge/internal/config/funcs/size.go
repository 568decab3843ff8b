package funcs

import (
	"errors"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

const (
	// MaxSize limits the Size of a value.
	MaxSize = 2 * input.MaxSize
	// itemSize makes MaxSize a million items.
	itemSize = 64
	// maxMade limits the items that one call may make out of smaller arguments.
	maxMade = 200_000
)

// ErrTooLarge refuses a value that has grown, or would grow, without bound.
var ErrTooLarge = errors.New("the value is too large: the limits are 64 MiB, a million items, 200,000 items made by one call, and nesting 100 deep")

// Size returns roughly how many bytes value takes when written out. It stops
// counting above MaxSize, which is also the size of what is nested too deep.
func Size(value cty.Value) int {
	return addSize(0, value, 0)
}

func addSize(size int, value cty.Value, depth int) int {
	value, _ = value.Unmark()
	size += itemSize
	switch {
	case depth > input.MaxDepth:
		return MaxSize + 1
	case value.IsNull() || !value.IsKnown():
	case value.Type() == cty.String:
		size += len(value.AsString())
	case syntax.IsHuge(value):
		return MaxSize + 1
	case value.CanIterateElements():
		for _, element := range value.Elements() {
			if size = addSize(size, element, depth+1); size > MaxSize {
				break
			}
		}
	}
	return size
}

// checkArguments refuses a call whose result would be too large.
func checkArguments(name string, args []cty.Value) error {
	switch name {
	case "lookup", "length", "element", "keys", "templatefile":
		return nil // they only pick, and are called often on large maps
	case "jsondecode":
		return checkJSON(plainText(args[0]))
	case "tonumber", "parseint":
		if len(plainText(args[0])) > input.MaxDigits {
			return errors.New("the text is too long for a number")
		}
	case "yamldecode":
		return checkYAML(plainText(args[0]))
	}
	size := 0
	for _, arg := range args {
		size = addSize(size, arg, 0)
	}
	if size > MaxSize || growth(name, args, size) > MaxSize || itemsMade(name, args) > maxMade {
		return ErrTooLarge
	}
	return nil
}

// growth returns how many bytes a call may add to its arguments, which take size.
func growth(name string, args []cty.Value, size int) int {
	switch name {
	case "indent":
		if spaces, _ := args[0].Unmark(); spaces.IsKnown() && !spaces.IsNull() {
			width, _ := spaces.AsBigFloat().Int64()
			return int(min(width, MaxSize+1)) * (1 + strings.Count(plainText(args[1]), "\n"))
		}
	case "join":
		items := 0
		for _, list := range args[1:] {
			items += count(list)
		}
		return len(plainText(args[0])) * items
	case "replace":
		return replaceGrowth(plainText(args[0]), plainText(args[1]), plainText(args[2]))
	case "format", "formatlist":
		return formatGrowth(plainText(args[0]), args[1:], size)
	}
	return 0
}

func formatGrowth(format string, args []cty.Value, size int) int {
	rows, row := 1, len(format)
	for _, arg := range args {
		rows = max(rows, count(arg))
		row += len(plainText(arg))
	}
	for _, verb := range strings.Split(format, "%")[1:] {
		flags := verb[:len(verb)-len(strings.TrimLeft(verb, "0123456789.+-# "))]
		for digits := range strings.FieldsFuncSeq(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			width, _ := strconv.Atoi(digits) // the largest int if out of range
			row += min(width, MaxSize+1)
		}
		if strings.HasPrefix(verb[len(flags):], "[") {
			row += size / rows
		}
	}
	return min(row, MaxSize+1) * rows
}

func itemsMade(name string, args []cty.Value) int {
	switch name {
	case "setproduct":
		product := len(args)
		for _, arg := range args {
			product = min(product*count(arg), maxMade+1)
		}
		return product
	case "split":
		return strings.Count(plainText(args[1]), plainText(args[0]))
	case "regexall":
		return countMatches(plainText(args[0]), plainText(args[1]))
	case "csvdecode":
		return strings.Count(plainText(args[0]), ",") + strings.Count(plainText(args[0]), "\n")
	}
	return 0
}

func plainText(value cty.Value) string {
	if value, _ = value.Unmark(); value.IsKnown() && !value.IsNull() && value.Type() == cty.String {
		return value.AsString()
	}
	return ""
}

func count(value cty.Value) int {
	if value, _ = value.Unmark(); value.IsKnown() && !value.IsNull() && value.CanIterateElements() {
		return value.LengthInt()
	}
	return 0
}

func checkJSON(text string) error {
	if input.CheckJSON("", []byte(text)) != nil || strings.Count(text, ",") > maxMade {
		return ErrTooLarge
	}
	return nil
}

// checkYAML measures a document with its aliases expanded. The parser has a
// depth limit of its own, and leaves aliases as pointers.
func checkYAML(text string) error {
	if strings.Count(text, ",")+strings.Count(text, "\n") > maxMade {
		return ErrTooLarge
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	if addYAMLSize(0, &document, -1) > MaxSize {
		return ErrTooLarge
	}
	return nil
}

func addYAMLSize(size int, node *yaml.Node, depth int) int {
	if depth > input.MaxDepth {
		return MaxSize + 1
	}
	if node.Alias != nil {
		node = node.Alias
	}
	size += itemSize + len(node.Value)
	for _, child := range node.Content {
		if size = addYAMLSize(size, child, depth+1); size > MaxSize {
			break
		}
	}
	return size
}
