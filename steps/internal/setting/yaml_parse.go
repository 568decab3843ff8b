package setting

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// mergeKey names the member << of a mapping. No path can spell it.
const mergeKey = ""

func parseYAML(text string) (yamlDocument, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return yamlDocument{tree{text, &node{kind: literal, text: "null"}}}, nil
	}
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return yamlDocument{}, fmt.Errorf("line %d: a second document begins, and a key could be in either", second.Line)
		}
		if errors.Is(err, io.EOF) {
			err = first.Decode(new(any)) // which refuses a key that is there twice, and aliases without end
		}
	}
	if fault, ok := errors.AsType[*yaml.TypeError](err); ok {
		return yamlDocument{}, errors.New(strings.Replace(fault.Errors[0], "already defined", "is there twice, also", 1))
	}
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), "`") // it quotes values so
		return yamlDocument{}, errors.New(cause)
	}
	r := yamlReader{text: text, anchored: map[*yaml.Node]*node{}, lines: []int{0}}
	for at := 0; at < len(text); at = nextLine(text, at) {
		r.lines = append(r.lines, nextLine(text, at))
	}
	return yamlDocument{tree{text, r.read(first.Content[0], -1)}}, nil
}

// A yamlReader finds where each value ends, which the parser does not tell.
type yamlReader struct {
	text string
	// lines holds the offset at which each begins.
	lines    []int
	anchored map[*yaml.Node]*node
}

func (r *yamlReader) offset(y *yaml.Node) int {
	at := r.lines[min(max(y.Line, 1), len(r.lines))-1]
	for range y.Column - 1 {
		_, size := utf8.DecodeRuneInString(r.text[at:])
		at += size
	}
	return at
}

// skipProperty returns the offset after the anchor or tag at at.
func (r *yamlReader) skipProperty(at int) int {
	if length := strings.IndexAny(r.text[at:], " \t\r\n"); length >= 0 {
		return at + length
	}
	return len(r.text)
}

// read converts a value whose key or dash is in a column.
func (r *yamlReader) read(y *yaml.Node, column int) *node {
	n := &node{start: r.offset(y)}
	if origin := r.anchored[y.Alias]; origin != nil {
		return origin.repeated(n.start, min(n.start+len("*")+len(y.Value), len(r.text)))
	}
	if y.Anchor != "" {
		r.anchored[y] = n
	}
	isEmpty := y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
	n.block = y.Kind != yaml.ScalarNode && y.Style&yaml.FlowStyle == 0
	body := n.start
	for !n.block && !isEmpty && body < len(r.text) && (r.text[body] == '&' || r.text[body] == '!') {
		isAnchor := r.text[body] == '&' && body == n.start
		if body = skipComments(r.text, r.skipProperty(body)); isAnchor {
			n.start = body // the anchor stays when the value changes
		}
	}
	switch y.Kind {
	case yaml.MappingNode:
		r.readMapping(n, y)
	case yaml.SequenceNode:
		r.readSequence(n, y)
	default:
		n.kind, n.text = scalarOf(y)
		n.end = r.scalarEnd(y, body, column)
		return n
	}
	n.end = min(body+1, len(r.text))
	if members := n.written(); len(members) > 0 {
		n.end = members[len(members)-1].value.end
	}
	if !n.block {
		if n.end = skipComments(r.text, n.end); strings.HasPrefix(r.text[n.end:], ",") {
			n.end = skipComments(r.text, n.end+1)
		}
		n.end = min(n.end+1, len(r.text))
	}
	return n
}

func (n *node) repeated(start, end int) *node {
	repeat := *n
	repeat.start, repeat.end, repeat.block, repeat.origin = start, end, false, n
	if n.origin != nil {
		repeat.origin = n.origin
	}
	return &repeat
}

func (r *yamlReader) readMapping(n *node, y *yaml.Node) {
	n.kind = mapping
	var merged []*node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key := y.Content[i]
		m := member{name: key.Value, start: r.offset(key), nameEnd: r.read(key, -1).end}
		if m.head = skipSpace(r.text, m.nameEnd); strings.HasPrefix(r.text[m.head:], ":") {
			m.head++
		}
		r.readValue(&m, y.Content[i+1], key.Column-1)
		if key.Tag == "!!merge" {
			if m.name = mergeKey; m.value.kind == mapping {
				merged = append(merged, m.value)
			}
			for _, item := range m.value.members {
				if m.value.kind == list {
					merged = append(merged, item.value)
				}
			}
		}
		n.members = append(n.members, m)
	}
	for _, source := range merged {
		for _, m := range source.members {
			if !slices.ContainsFunc(n.members, func(own member) bool { return own.name == m.name }) {
				m.merged, m.value = true, m.value.repeated(m.value.start, m.value.end)
				n.members = append(n.members, m)
			}
		}
	}
}

func (r *yamlReader) readSequence(n *node, y *yaml.Node) {
	n.kind = list
	for i, item := range y.Content {
		start := r.offset(item)
		m := member{name: strconv.Itoa(i), start: start, nameEnd: start, head: start}
		if n.block {
			m.start = max(strings.LastIndexByte(r.text[:start], '-'), 0)
			m.head = m.start + 1
		}
		r.readValue(&m, item, m.start-lineStart(r.text, m.start))
		n.members = append(n.members, m)
	}
}

func (r *yamlReader) readValue(m *member, y *yaml.Node, column int) {
	m.value = r.read(y, column)
	if at := skipSpace(r.text, m.head); y.Anchor != "" && strings.HasPrefix(r.text[at:], "&") {
		m.head = r.skipProperty(at)
	}
	if m.value.end <= max(m.head, m.value.start) {
		m.value.start, m.value.end = m.head, m.head
	}
}

// scalarOf makes a literal of whatever some reader would not take for a string, such as
// an unquoted no. That then equals neither "no" nor false.
func scalarOf(y *yaml.Node) (nodeKind, string) {
	var decoded any
	switch tag := y.ShortTag(); {
	case tag == "!!null":
		return literal, "null"
	case tag == "!!str" && (y.Style != 0 || !isOldLiteral(y.Value)):
		return textual, y.Value
	case (tag == "!!bool" || tag == "!!int") && y.Decode(&decoded) == nil:
		return literal, fmt.Sprint(decoded)
	case tag == "!!float":
		return literal, y.Value
	default:
		return literal, tag + " " + y.Value
	}
}

// isOldLiteral reports whether YAML 1.1 reads a plain word as a bool, or as a number in base 60.
func isOldLiteral(word string) bool {
	return slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(word)) ||
		strings.Contains(word, ":") && strings.Trim(word, "+-_:.0123456789") == "" && strings.Count(word, ".") < 2
}

func (r *yamlReader) scalarEnd(y *yaml.Node, at, column int) int {
	switch {
	case at >= len(r.text):
		return len(r.text)
	case y.Style&yaml.DoubleQuotedStyle != 0:
		return max(at, closingQuote(r.text, at, true))
	case y.Style&yaml.SingleQuotedStyle != 0:
		for strings.HasPrefix(r.text[at:], "'") && closingQuote(r.text, at, false) > 0 {
			at = closingQuote(r.text, at, false)
		}
		return at
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		end, least := lineEnd(r.text, at), -1
		for line := nextLine(r.text, at); line < len(r.text); line = nextLine(r.text, line) {
			if strings.TrimSpace(r.text[line:lineEnd(r.text, line)]) == "" {
				continue
			}
			indent := len(indentAt(r.text, line))
			if least < 0 {
				least = max(indent, column+1)
			}
			if indent < least {
				break
			}
			end = lineEnd(r.text, line)
		}
		return end
	}
	for word := range strings.FieldsSeq(y.Value) {
		at += max(strings.Index(r.text[at:], word), 0)
		at = min(at+len(word), len(r.text))
	}
	return at
}
