package setting

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

type yamlDocument struct{ tree }

var yamlFlow = flowStyle{quote: quoteInFlow, colon: ": ", comma: ", "}

// quoteYAML leaves a string plain if every reader takes that for the string.
func quoteYAML(text string) string {
	if encoded, err := yaml.Marshal(text); err == nil && string(encoded) == text+"\n" && !isOldLiteral(text) && text != "=" && text != "<<" {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}

func quoteInFlow(text string) string {
	if strings.ContainsAny(text, ",[]{}:?") {
		return strconv.Quote(text)
	}
	return quoteYAML(text)
}

func (d yamlDocument) put(k key, v value) (string, error) {
	r, err := d.editable(k)
	if err != nil {
		return "", err
	}
	last := len(r.members) - 1
	end := d.holder(r, last+1)
	switch adds := len(r.missing) > 0; {
	case adds && end.isNull() && last < 0:
		return spliced(d.text, insertLines(d.text, len(d.text), d.lines(v.nested(r.missing), "")...)), nil
	case adds && end.block:
		members := end.written()
		at := outsideBlocks(d.text, nextLine(d.text, members[len(members)-1].value.end))
		return spliced(d.text, insertLines(d.text, at, d.lines(v.nested(r.missing), d.column(members[0]))...)), nil
	case adds && !end.isNull(), !d.holder(r, last).block:
		return d.putInFlow(r, v, yamlFlow), nil
	}
	return d.replace(r.members[last], v, r.missing), nil
}

// column returns the spaces that line up with a member.
func (d yamlDocument) column(m member) string {
	return strings.Repeat(" ", utf8.RuneCountInString(d.text[lineStart(d.text, m.start):m.start]))
}

// replace gives a member of a block collection a value. The comment on its first line stays.
func (d yamlDocument) replace(m member, v value, path []string) string {
	old, n := m.value, v.nested(path)
	if v.raw != nil && len(path) == 0 {
		if strings.Contains(v.raw[0], "\n") {
			return spliced(d.text, splice{m.head, lineEnd(d.text, old.end), v.raw[0]})
		}
		if !old.block {
			return spliced(d.text, splice{m.head, old.end, v.raw[0]})
		}
	}
	isBlock := len(n.members) > 0 && (old.block || len(old.members) == 0)
	inline := yamlFlow.render(n, "")
	if n.kind == textual {
		inline = quoteLike(n.text, d.text[old.start:old.end])
	}
	if !isBlock && !old.block && old.start < old.end {
		return spliced(d.text, splice{old.start, old.end, inline})
	}
	comment := d.text[old.end:lineEnd(d.text, old.end)]
	if first := d.text[m.head:lineEnd(d.text, m.head)]; old.block && old.members[0].start > m.head+len(first) {
		comment = first
	}
	whole := splice{m.head, lineEnd(d.text, old.end), " " + inline + comment}
	if isBlock {
		indent := d.column(m) + d.indentUnit()
		if old.block && (old.kind == n.kind || old.kind == mapping) {
			indent = d.column(old.members[0])
		}
		end := newline(d.text, m.head)
		whole.text = comment + end + strings.Join(d.lines(n, indent), end)
	}
	return spliced(d.text, whole)
}

// quoteLike keeps the quotes that the old value has.
func quoteLike(text, old string) string {
	switch quoted := strconv.Quote(text); {
	case strings.HasPrefix(old, `"`):
		return quoted
	case strings.HasPrefix(old, "'") && quoted == `"`+text+`"`:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return quoteYAML(text)
}

// lines lays out a collection that has members.
func (d yamlDocument) lines(n *node, indent string) []string {
	var lines []string
	for _, m := range n.members {
		head := indent + "-"
		if n.kind == mapping {
			head = indent + quoteYAML(m.name) + ":"
		}
		switch v := m.value; {
		case len(v.members) > 0 && n.kind == list:
			inner := d.lines(v, indent+"  ")
			inner[0] = head + inner[0][len(head):]
			lines = append(lines, inner...)
		case len(v.members) > 0:
			lines = append(append(lines, head), d.lines(v, indent+d.indentUnit())...)
		case v.kind == textual:
			lines = append(lines, head+" "+quoteYAML(v.text))
		case v.kind == literal && strings.TrimSpace(v.text[:nextLine(v.text, 0)]) == "":
			lines = append(lines, head+v.text) // an earlier value that began on the next line
		default:
			lines = append(lines, head+" "+yamlFlow.render(v, ""))
		}
	}
	return lines
}

func (d yamlDocument) remove(k key, missing entry) (string, error) {
	r, err := d.removable(k, missing)
	if err != nil {
		return "", err
	}
	last := len(r.members) - 1
	m, holder := r.members[last], d.holder(r, last)
	if !holder.block {
		return d.removeFromFlow(r, missing), nil
	}
	members := holder.written()
	cut := splice{from: lineStart(d.text, m.start), to: nextLine(d.text, m.value.end)}
	switch i := slices.IndexFunc(members, func(other member) bool { return other.start == m.start }); {
	case !beginsLine(d.text, m.start) && i+1 < len(members): // it shares the line of its item's dash
		return spliced(d.text, splice{from: m.start, to: members[i+1].start}), nil
	case !beginsLine(d.text, m.start):
		return spliced(d.text, splice{m.start, m.value.end, "{}"}), nil
	case len(members) == 1 && last > 0 && !missing.Null: // or the mapping would become null
		head := r.members[last-1].head
		return spliced(d.text, splice{head, head, " {}"}, cut), nil
	}
	return spliced(d.text, cut), nil
}
