package setting

import (
	"fmt"
	"strings"
)

var iniDialect = dialect{separator: " = ", header: func(name string) string { return "[" + name + "]" }, spell: asWritten, oneCase: true}

// parseINI takes what the common dialects share. Where they would read a line
// differently, its key is entangled.
func parseINI(text string) (*lineDocument, error) {
	d := newLineDocument(text, iniDialect)
	continued := false
	for start, number := 0, 1; start < len(text); start, number = nextLine(text, start), number+1 {
		from := skipSpace(text, start)
		line := strings.TrimRight(text[from:lineEnd(text, from)], " \t")
		last := d.current().last
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
			continued = continued && line != ""
			continue
		case continued, last != nil && from-start > last.nameFrom-last.start && line[0] != '[' && continuesValue(line, last):
			last.entangled = fmt.Sprintf("may go on in line %d", number)
			d.current().end = nextLine(text, start)
		case line[0] == '[':
			header := strings.TrimSpace(line[:commentStart(line, "#;")])
			name, closed := strings.CutSuffix(header[1:], "]")
			if !closed {
				return nil, fmt.Errorf("line %d: the section's name has no closing bracket", number)
			}
			d.beginSection(strings.TrimSpace(name), start)
			continue
		case isInclude(line):
			continue
		default:
			a, ok := iniAssignment(line, from)
			if !ok {
				return nil, fmt.Errorf("line %d is no key = value, [section] or comment", number)
			}
			a.line = number
			d.add(a)
		}
		continued = endsInBackslash(line)
	}
	if continued {
		d.current().last.entangled = "ends in a backslash"
	}
	return d, nil
}

// continuesValue reports whether a line that is indented below a key could be more of its value.
func continuesValue(line string, above *assignment) bool {
	name, _, assigns := strings.Cut(line, "=")
	return !assigns || above.entangled != "" || strings.Contains(name, "://") || strings.Contains(line, "==") || strings.HasSuffix(name, ">") || strings.HasSuffix(name, "<")
}

// isInclude takes the ways of MySQL, PostgreSQL, systemd and Mercurial.
func isInclude(line string) bool {
	return strings.HasPrefix(strings.TrimLeft(line, "!.%"), "include") && !strings.Contains(line, "=")
}

// iniAssignment reads a line that begins at an offset. A lone word is a key without a value.
func iniAssignment(line string, offset int) (*assignment, bool) {
	bare := strings.TrimRight(line[:commentStart(line, "#;")], " \t")
	separator := strings.IndexByte(bare, '=')
	if colon := strings.IndexByte(bare, ':'); colon >= 0 && (separator < 0 || colon < separator && bare[colon+1] == ' ') {
		separator = colon
	}
	if separator < 0 {
		end := offset + len(bare)
		return &assignment{name: bare, nameFrom: offset, nameTo: end, from: end, to: end}, !strings.ContainsAny(bare, " \t{}<>")
	}
	name, from := strings.TrimRight(line[:separator], " \t"), skipSpace(line, separator+1)
	value := line[from:]
	// A value may begin with a mark, as the colour #fff does.
	if strings.HasPrefix(value, "# ") || strings.HasPrefix(value, "; ") {
		value = ""
	}
	value = strings.TrimRight(value[:commentStart(value, "#;")], " \t")
	return &assignment{name: name, nameFrom: offset, nameTo: offset + len(name), from: offset + from, to: offset + from + len(value), meaning: value}, name != ""
}
