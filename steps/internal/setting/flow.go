package setting

import (
	"slices"
	"strings"
)

// A flowStyle writes values between brackets and commas, as JSON does and YAML may.
type flowStyle struct {
	quote        func(text string) string
	colon, comma string
	// With a newline, each member has a line of its own.
	indent, newline string
}

// render returns a value that begins on a line with some indentation.
func (s flowStyle) render(n *node, indent string) string {
	brackets := "[]"
	switch n.kind {
	case textual:
		return s.quote(n.text)
	case literal:
		return n.text
	case mapping:
		brackets = "{}"
	}
	parts := make([]string, len(n.members))
	for i, m := range n.members {
		if parts[i] = s.render(m.value, indent+s.indent); n.kind == mapping {
			parts[i] = s.quote(m.name) + s.colon + parts[i]
		}
	}
	if s.newline == "" || len(parts) == 0 {
		return brackets[:1] + strings.Join(parts, s.comma) + brackets[1:]
	}
	inner := s.newline + indent + s.indent
	return brackets[:1] + inner + strings.Join(parts, ","+inner) + s.newline + indent + brackets[1:]
}

func (s flowStyle) onOneLine() flowStyle {
	s.newline = ""
	return s
}

// putInFlow sets or adds a member of a collection that is in brackets.
func (t tree) putInFlow(r route, v value, style flowStyle) string {
	old := t.holder(r, len(r.members))
	if len(r.missing) == 0 || old.isNull() {
		hadOneLine := len(old.members) > 0 && !strings.Contains(t.text[old.start:old.end], "\n")
		if hadOneLine || len(r.members) > 0 && !beginsLine(t.text, r.members[len(r.members)-1].start) {
			style = style.onOneLine()
		}
		return spliced(t.text, splice{old.start, old.end, style.render(v.nested(r.missing), indentAt(t.text, old.start))})
	}
	added := func(style flowStyle, indent string) string {
		return style.quote(r.missing[0]) + style.colon + style.render(v.nested(r.missing[1:]), indent)
	}
	members := old.written()
	if len(members) == 0 {
		inside := strings.TrimRight(t.text[:old.end-1], " \t\r\n")
		if style.newline == "" {
			return spliced(t.text, splice{old.end - 1, old.end - 1, added(style, "")})
		}
		indent := indentAt(t.text, old.start)
		return spliced(t.text, splice{len(inside), old.end - 1, style.newline + indent + style.indent + added(style, indent+style.indent) + style.newline + indent})
	}
	last := members[len(members)-1]
	end := last.value.end
	if !beginsLine(t.text, last.start) {
		return spliced(t.text, splice{end, end, style.comma + added(style.onOneLine(), "")})
	}
	indent := indentAt(t.text, last.start)
	line := newline(t.text, end) + indent + added(style, indent)
	if t.commaAfter(last) >= 0 && lineEnd(t.text, end) < old.end {
		return spliced(t.text, splice{lineEnd(t.text, end), lineEnd(t.text, end), line + ","})
	}
	at := end
	if lineEnd(t.text, end) < old.end {
		at = lineEnd(t.text, end) // below the comment that may follow
	}
	return spliced(t.text, splice{end, end, ","}, splice{at, at, line})
}

// removeFromFlow removes the last member of a route, and one comma.
func (t tree) removeFromFlow(r route, missing entry) string {
	m, holder := r.members[len(r.members)-1], t.holder(r, len(r.members)-1)
	members := holder.written()
	cut := splice{from: m.start, to: m.value.end}
	var splices []splice
	if comma := t.commaAfter(m); comma == skipSpace(t.text, cut.to) {
		cut.to = skipSpace(t.text, comma+1)
	} else if comma >= 0 {
		splices = append(splices, splice{from: comma, to: comma + 1})
	} else if i := slices.IndexFunc(members, func(other member) bool { return other.start == m.start }); i > 0 {
		if comma = max(t.commaAfter(members[i-1]), 0); skipSpace(t.text, comma+1) == m.start {
			cut.from = comma
		} else {
			splices = append(splices, splice{from: comma, to: comma + 1})
		}
	}
	if len(members) == 1 && strings.TrimSpace(t.text[holder.start+1:cut.from]+t.text[min(cut.to, holder.end-1):holder.end-1]) == "" {
		if missing.Null && len(r.members) > 1 {
			return spliced(t.text, splice{holder.start, holder.end, "null"})
		}
		return spliced(t.text, splice{holder.start, holder.end, "{}"})
	}
	if beginsLine(t.text, cut.from) && skipSpace(t.text, cut.to) == lineEnd(t.text, cut.to) {
		cut.from, cut.to = lineStart(t.text, cut.from), nextLine(t.text, cut.to)
	}
	return spliced(t.text, append(splices, cut)...)
}

// commaAfter returns the offset of the comma that follows a member, or -1.
func (t tree) commaAfter(m member) int {
	if at := skipComments(t.text, m.value.end); strings.HasPrefix(t.text[at:], ",") {
		return at
	}
	return -1
}

// skipComments skips white space too, and takes the comments of both JSON and YAML.
func skipComments(text string, at int) int {
	for {
		rest := strings.TrimLeft(text[at:], " \t\r\n")
		at = len(text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "#"), strings.HasPrefix(rest, "//"):
			at = nextLine(text, at)
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			at += 2 + strings.Index(rest[2:], "*/") + len("*/")
		default:
			return at
		}
	}
}
