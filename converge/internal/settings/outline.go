package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// An outline says where the keys and tables of a TOML text are, so that one key
// can be set and every other byte kept. Paths have dots between their levels.
type outline struct {
	text   string
	values []valueSpan
	tables []tableSpan // the first is the root
}

// A valueSpan spans from the end of its key to the end of its value.
type valueSpan struct {
	path, data string
	quoted     bool
	from, to   int
}

// A tableSpan spans its lines below the header, or starts behind its brace.
type tableSpan struct {
	prefix   string // its path and a dot
	from, to int
	inline   bool
	// last is where its last value ends, or 0.
	last int
}

func outlineOf(text []byte) (*outline, error) {
	o := &outline{text: withFinalNewline(string(text))}
	o.tables = []tableSpan{{to: len(o.text)}}
	var parser unstable.Parser
	parser.Reset([]byte(o.text))
	for current := 0; parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			o.addValue(current, node)
			continue
		}
		path, end := keyOf(node)
		o.tables[current].to = strings.LastIndexByte(o.text[:end], '\n') + 1
		current = len(o.tables)
		o.tables = append(o.tables, tableSpan{prefix: path + ".", from: o.nextLine(end), to: len(o.text)})
	}
	return o, parser.Error()
}

func (o *outline) addValue(table int, node *unstable.Node) {
	key, from := keyOf(node)
	value, to := node.Value(), int(node.Raw.Offset+node.Raw.Length)
	path := o.tables[table].prefix + key
	o.tables[table].last = to
	o.values = append(o.values, valueSpan{path, string(value.Data), value.Kind == unstable.String, from, to})
	if value.Kind != unstable.InlineTable {
		return
	}
	inner := len(o.tables)
	o.tables = append(o.tables, tableSpan{prefix: path + ".", from: int(value.Raw.Offset) + 1, inline: true})
	for children := value.Children(); children.Next(); {
		o.addValue(inner, children.Node())
	}
}

func keyOf(node *unstable.Node) (path string, end int) {
	var levels []string
	for key := node.Key(); key.Next(); {
		level := key.Node()
		// A dot inside quotes does not separate levels.
		levels = append(levels, strings.ReplaceAll(string(level.Data), ".", "\x00"))
		end = int(level.Raw.Offset + level.Raw.Length)
	}
	return strings.Join(levels, "."), end
}

// with returns the text with path set to value, which literal spells.
func (o *outline) with(path, value, literal string) string {
	if i := slices.IndexFunc(o.values, func(v valueSpan) bool { return v.path == path }); i >= 0 {
		old := o.values[i]
		if old.data == value && old.quoted == (literal != value) {
			return o.text
		}
		start := old.to - len(strings.TrimLeft(o.text[old.from:old.to], " \t="))
		return o.text[:start] + literal + o.text[old.to:]
	}
	home := o.tables[0]
	for _, table := range o.tables {
		if strings.HasPrefix(path, table.prefix) && len(table.prefix) > len(home.prefix) {
			home = table
		}
	}
	key := strings.TrimPrefix(path, home.prefix)
	if table, rest, nested := strings.Cut(key, "."); nested && home.prefix == "" && !o.dottedAtRoot(table) {
		return strings.TrimLeft(o.text+"\n["+table+"]\n"+rest+" = "+literal+"\n", "\n")
	}
	entry := key + " = " + literal
	switch {
	case home.inline && home.last > 0:
		return o.text[:home.last] + ", " + entry + o.text[home.last:]
	case home.inline:
		return o.text[:home.from] + entry + o.text[home.from:]
	}
	at := o.lineFor(home, key)
	return o.text[:at] + entry + "\n" + o.text[at:]
}

// dottedAtRoot reports whether a table is made by keys such as scope.role, and
// so can have no header.
func (o *outline) dottedAtRoot(table string) bool {
	return slices.ContainsFunc(o.values, func(v valueSpan) bool {
		return v.to <= o.tables[0].to && strings.HasPrefix(v.path, table+".")
	})
}

// lineFor puts a new key below the comment that shows it, or else below the
// table's other keys.
func (o *outline) lineFor(table tableSpan, key string) int {
	example := regexp.MustCompile(`(?m)^#[ \t]*` + regexp.QuoteMeta(key) + `[ \t]*=`)
	if found := example.FindStringIndex(o.text[table.from:table.to]); found != nil {
		at := table.from + found[0]
		if !slices.ContainsFunc(o.values, func(v valueSpan) bool { return v.from < at && at < v.to }) {
			return o.nextLine(at)
		}
	}
	if table.last > 0 {
		return o.nextLine(table.last)
	}
	return table.from
}

func (o *outline) nextLine(at int) int { return at + strings.IndexByte(o.text[at:], '\n') + 1 }

func withFinalNewline(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// quoted returns a TOML string.
func quoted(value string) string {
	var text strings.Builder
	for _, c := range value {
		switch {
		case c == '"' || c == '\\':
			text.WriteString(`\` + string(c))
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&text, `\u%04X`, c)
		default:
			text.WriteRune(c)
		}
	}
	return `"` + text.String() + `"`
}
