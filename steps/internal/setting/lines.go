package setting

import (
	"fmt"
	"slices"
	"strings"
)

// A lineDocument has one key to a line, as INI, environment and sshd files do.
type lineDocument struct {
	dialect
	text        string
	assignments []*assignment
	// sections begins with the one above the first header, whose name is "".
	sections []*section
	// byName holds the assignments under their names in lower case.
	byName map[string][]*assignment
}

// A dialect is what sets one such format apart when it is written.
type dialect struct {
	// separator and indent are for a new line that has no neighbour to go by. indent is for one in a section.
	separator, indent string
	header            func(section string) string
	// spell returns a value as the file must have it. old is what it replaces, or a neighbour.
	spell func(text, old string) string
	// oneCase says that some readers of the format ignore case and others do not.
	oneCase bool
}

type section struct {
	name string
	// The header's line runs from start up to body, and the last setting ends at end.
	start, body, end int
	last             *assignment
}

// An assignment is one key with its value. All offsets are into the document's text.
type assignment struct {
	section *section
	name    string
	// Its lines run from start up to end, its name from nameFrom up to nameTo, and its value from from up to to.
	start, end, nameFrom, nameTo, from, to int
	line                                   int
	meaning                                string
	// entangled, if set, says why the value cannot be replaced on its own.
	entangled string
}

func newLineDocument(text string, d dialect) *lineDocument {
	return &lineDocument{dialect: d, text: text, sections: []*section{{}}, byName: map[string][]*assignment{}}
}

func (d *lineDocument) current() *section { return d.sections[len(d.sections)-1] }

func (d *lineDocument) beginSection(name string, start int) {
	body := nextLine(d.text, start)
	d.sections = append(d.sections, &section{name: name, start: start, body: body, end: body})
}

func (d *lineDocument) add(a *assignment) {
	a.section, a.start, a.end = d.current(), lineStart(d.text, a.nameFrom), nextLine(d.text, a.to)
	a.section.end, a.section.last = a.end, a
	lower := strings.ToLower(a.name)
	d.assignments, d.byName[lower] = append(d.assignments, a), append(d.byName[lower], a)
}

// lines returns the key's own assignments.
func (d *lineDocument) lines(k key) []*assignment {
	section, name := k.identity()
	var found []*assignment
	for _, a := range d.byName[strings.ToLower(name)] {
		isGlobal := k.Format == sshdFormat && section == "" && a.section.name == matchAll
		if a.name != name || a.section.name != section && !isGlobal {
			continue
		}
		if k.WholeLine {
			whole := *a
			whole.meaning = strings.TrimRight(d.text[a.from:lineEnd(d.text, a.from)], " \t")
			whole.to = a.from + len(whole.meaning)
			a = &whole
		}
		found = append(found, a)
	}
	return found
}

func (d *lineDocument) find(k key) (entry, error) {
	lines := d.lines(k)
	if len(lines) > 1 && !k.Repeats {
		advice := "remove one"
		if k.Format == iniFormat || k.Format == sshdFormat && repeatsInSSHD(k.Name) {
			advice += ", or give value as a list of all that the key is to have"
		}
		return entry{}, fmt.Errorf("%s is there twice, on lines %d and %d; %s", k.Name, lines[0].line, lines[1].line, advice)
	}
	var found entry
	var meanings []string
	for _, a := range lines {
		if a.entangled != "" {
			return entry{}, fmt.Errorf("line %d: %s %s; give it a plain line of its own, or manage the file with a file step", a.line, k.Name, a.entangled)
		}
		found.Raw, found.line = append(found.Raw, []byte(d.text[a.from:a.to])), lines[0].line
		meanings = append(meanings, a.meaning)
	}
	if found.Value = joinMeanings(meanings); lines == nil && d.section(k) != nil {
		found.Depth = 1
	}
	return found, nil
}

// section returns the last one that has the key's name for it, or nil.
func (d *lineDocument) section(k key) *section {
	name, _ := k.identity()
	for _, s := range slices.Backward(d.sections) {
		if s.name == name {
			return s
		}
	}
	return nil
}

func (d *lineDocument) put(k key, v value) (string, error) {
	old, raws := d.lines(k), v.raw
	for i, text := range v.texts {
		replaced := ""
		if i < len(old) {
			replaced = d.text[old[i].from:old[i].to]
		}
		raws = append(raws, d.spell(text, replaced))
	}
	if old == nil {
		if v.mayLackSection && k.Format == iniFormat {
			if err := d.refuseMissingSection(k); err != nil {
				return "", err
			}
		}
		return d.insert(k, raws, v.above)
	}
	var splices []splice
	for i, a := range old {
		if i < len(raws) {
			splices = append(splices, d.replace(a, raws[i]))
		} else {
			splices = append(splices, splice{from: a.start, to: a.end})
		}
	}
	if last := old[len(old)-1]; len(raws) > len(old) {
		splices = append(splices, insertLines(d.text, last.end, d.newLines(k, last, raws[len(old):])...))
	}
	return spliced(d.text, splices...), nil
}

func (d *lineDocument) replace(a *assignment, raw string) splice {
	switch separator := d.text[a.nameTo:a.from]; {
	case raw == "" || a.from < a.to:
	case strings.TrimSpace(separator) == "":
		raw = d.separator + raw
	case separator[0] == ' ' && !strings.HasSuffix(separator, " "):
		raw = " " + raw
	}
	if a.from == a.to && a.to < len(d.text) && (d.text[a.to] == '#' || d.text[a.to] == ';') {
		raw += " "
	}
	return splice{a.from, a.to, raw}
}

// newLines lays out the key's lines as a neighbour is, which may be nil.
func (d *lineDocument) newLines(k key, neighbour *assignment, raws []string) []string {
	prefix, separator := "", d.separator
	if k.Section != "" {
		prefix = d.indent
	} else if k.Format == iniFormat && neighbour == nil {
		separator = "=" // many a .conf without sections is read by a shell
	}
	if neighbour != nil {
		if prefix = d.text[neighbour.start:neighbour.nameFrom]; k.Format == envFormat {
			prefix = strings.TrimLeft(prefix, " \t") // export stays
		}
		if used := d.text[neighbour.nameTo:neighbour.from]; k.Format == iniFormat && slices.Contains([]string{"=", ": ", " : "}, used) {
			separator = used
		}
	}
	lines := make([]string, len(raws))
	for i, raw := range raws {
		lines[i] = strings.TrimRight(prefix+k.Name+separator+raw, " ")
	}
	return lines
}

// insert adds a key at the end of its section, and a missing section at the end of the file.
func (d *lineDocument) insert(k key, raws []string, above *int) (string, error) {
	if err := d.refuseNearMiss(k); err != nil {
		return "", err
	}
	s := d.section(k)
	if s == nil {
		var neighbour *assignment
		if k.Format == iniFormat {
			neighbour = d.current().last
		}
		lines := append([]string{d.header(k.Section)}, d.newLines(k, neighbour, raws)...)
		if strings.TrimSpace(d.text[lineStart(d.text, max(len(d.text)-1, 0)):]) != "" {
			lines = append([]string{""}, lines...)
		}
		return spliced(d.text, insertLines(d.text, len(d.text), lines...)), nil
	}
	at := s.end
	switch {
	case above != nil:
		at = *above
	case len(d.sections) == 1:
		at = len(d.text)
	case s.end == 0:
		at = d.sections[1].start
	}
	return spliced(d.text, insertLines(d.text, outsideBlocks(d.text, at), d.newLines(k, s.last, raws)...)), nil
}

// refuseMissingSection refuses to put the first key above all sections, where systemd ignores
// it and MySQL does not start. An example of it in a comment there shows that it belongs.
func (d *lineDocument) refuseMissingSection(k key) error {
	if len(d.sections) == 1 || d.sections[0].last != nil {
		return nil
	}
	likely := d.sections[1]
	for _, s := range slices.Backward(d.sections) {
		if d.mentions(s, k.Name) {
			likely = s
		}
	}
	if likely == d.sections[0] {
		return nil
	}
	return fmt.Errorf(`no key is outside a section; set section = %q (line %d) or another, or section = "" to put %s above them all`,
		likely.name, lineAt(d.text, likely.start), k.Name)
}

// mentions reports whether a section sets a key, in a comment or not.
func (d *lineDocument) mentions(s *section, name string) bool {
	end := len(d.text)
	if next := slices.Index(d.sections, s) + 1; next < len(d.sections) {
		end = d.sections[next].start
	}
	for line := range strings.Lines(d.text[s.body:end]) {
		if before, _, assigns := strings.Cut(line, "="); assigns && strings.EqualFold(strings.Trim(before, "#; \t"), name) {
			return true
		}
	}
	return false
}

// refuseNearMiss refuses to add a key that the file may already have under another description.
func (d *lineDocument) refuseNearMiss(k key) error {
	if !d.oneCase {
		return nil
	}
	for _, a := range d.byName[strings.ToLower(k.Name)] {
		if a.section.name == k.Section {
			return fmt.Errorf("line %d has %s, which differs only in case; write key as the file does", a.line, a.name)
		}
	}
	if i := slices.IndexFunc(d.sections, func(s *section) bool { return strings.EqualFold(s.name, k.Section) }); i >= 0 && d.section(k) == nil {
		return fmt.Errorf("line %d has [%s], which differs only in case; write section as the file does", lineAt(d.text, d.sections[i].start), d.sections[i].name)
	}
	return nil
}

func (d *lineDocument) remove(k key, missing entry) (string, error) {
	lines := d.lines(k)
	if lines == nil {
		return d.text, nil
	}
	var splices []splice
	length := 0
	for _, a := range lines {
		splices, length = append(splices, splice{from: a.start, to: a.end}), length+a.end-a.start
	}
	if s := lines[0].section; missing.Depth == 0 && s.name != "" && s.end-s.body == length {
		header := splice{from: s.start, to: s.body}
		if above := lineStart(d.text, max(s.start-1, 0)); strings.TrimSpace(d.text[above:s.start]) == "" {
			header.from = above
		}
		splices = append(splices, header)
	}
	return spliced(d.text, splices...), nil
}

func (d *lineDocument) others(k key) []string {
	own := d.lines(k)
	var said []string
	for _, a := range d.assignments {
		if !slices.ContainsFunc(own, func(o *assignment) bool { return o.start == a.start }) {
			said = append(said, a.section.name, a.name, a.meaning)
		}
	}
	return said
}

func asWritten(text, _ string) string { return text }
