package setting

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// A value is what a key is to be given.
type value struct {
	// meaning is the same for all spellings of it, and never "".
	meaning string
	// A step's value has a tree and, for a format of lines, a text for each line.
	tree  *node
	texts []string
	// raw is set instead for an earlier value, and is how the file spelled that.
	raw []string
	// above, if set, is the offset of a line that a new one must precede.
	above *int
	// mayLackSection says that the step names no section, which could be an oversight.
	mayLackSection bool
}

// wanted returns the step's value. Its errors quote no part of that.
func (s *Setting) wanted(k key) (value, error) {
	if s.Value.IsNull() {
		return value{}, errors.New("it is missing; give a value, or set absent = true")
	}
	tree, err := treeOf(s.Value, k)
	if err != nil {
		return value{}, err
	}
	if k.isTree() {
		if !tree.isUTF8() {
			return value{}, errors.New("it is not UTF-8, which JSON and YAML require")
		}
		return value{meaning: tree.meaning(), tree: tree}, nil
	}
	items := []member{{value: tree}}
	if tree.kind == list {
		if items = tree.members; len(items) == 0 {
			return value{}, errors.New("the list is empty; set absent = true to remove the key")
		}
		if k.Format == envFormat || k.Format == sshdFormat && !repeatsInSSHD(k.Name) {
			return value{}, fmt.Errorf("%s takes one value; join() makes one of a list", k.Name)
		}
	}
	want := value{tree: tree}
	var meanings []string
	for _, item := range items {
		text, meaning, err := lineText(item.value, k)
		if err != nil {
			return value{}, err
		}
		want.texts, meanings = append(want.texts, text), append(meanings, meaning)
	}
	want.meaning = joinMeanings(meanings)
	return want, nil
}

// lineText returns the text of one line's value, and what its reader makes of that.
func lineText(item *node, k key) (text, meaning string, err error) {
	text = item.text
	switch {
	case item.kind == list || item.kind == mapping || item.isNull():
		return "", "", errors.New("only JSON and YAML can hold null, a map or lists in a list")
	case strings.ContainsRune(text, 0):
		return "", "", errors.New("it holds a zero byte")
	case k.Format == envFormat:
		return text, text, nil
	case strings.ContainsAny(text, "\r\n"):
		return "", "", errors.New("it holds a line break, which this format cannot; chomp() drops a last newline")
	case text != strings.TrimSpace(text):
		return "", "", errors.New("space at its ends would be lost; put quotes inside the value, if the program reads them")
	case k.Format == iniFormat && endsInBackslash(text):
		return "", "", errors.New("it ends in a backslash, which would join the next line to it")
	case k.Format == iniFormat:
		return text, text, nil
	case item.kind == literal && text == "true":
		text = "yes"
	case item.kind == literal && text == "false":
		text = "no"
	}
	return text, sshdMeaning(text), checkSSHDValue(k.Name, text)
}

// treeOf converts a value by way of JSON, in which a number keeps its spelling.
func treeOf(v cty.Value, k key) (*node, error) {
	if k.Format == sshdFormat {
		v = doubt.Drop(v, func(d *doubt.Doubt) bool { return d.Kind == doubt.Bool }) // yes is written as yes again
	}
	if !k.isTree() {
		var refusal *doubt.Error
		if v, refusal = doubt.Settle(v, doubt.AsText); refusal != nil {
			return nil, refusal
		}
	}
	encoded, err := doubt.Encode(v, func(v cty.Value) (cty.Value, error) {
		plain, _ := v.UnmarkDeep()
		text, err := ctyjson.SimpleJSONValue{Value: plain}.MarshalJSON()
		return cty.StringVal(string(text)), err
	})
	if err != nil {
		return nil, err
	}
	tree, err := parseJSONValue(encoded.AsString())
	if err == nil {
		tree.unescape()
	}
	return tree, err
}

// unescape gives the strings of a config's value their own bytes.
func (n *node) unescape() {
	n.text = rawtext.Unescape(n.text)
	for i, m := range n.members {
		n.members[i].name = rawtext.Unescape(m.name)
		m.value.unescape()
	}
}

func (n *node) isUTF8() bool {
	return utf8.ValidString(n.text) && !slices.ContainsFunc(n.members, func(m member) bool { return !utf8.ValidString(m.name) || !m.value.isUTF8() })
}

func (v value) looksCommented() bool {
	return slices.ContainsFunc(v.texts, func(text string) bool { return commentStart(" "+text, "#;") <= len(text) })
}

// brief returns the value for a report.
func (n *node) brief() string {
	const most = 200
	text := n.text
	if n.kind == list || n.kind == mapping || text == "" || strings.ContainsAny(text, "\r\n") {
		text = flowStyle{quote: quoteJSON, colon: ": ", comma: ", "}.render(n, "")
	}
	if len(text) > most {
		return fmt.Sprintf("%d bytes", len(text)) // a cut could split a known secret, and hide it from redaction
	}
	return text
}

// joinMeanings returns the meaning of the lines of one key.
func joinMeanings(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", lines)
}
