package file

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A textFile is a file exactly as it is on disk, split into lines.
type textFile struct {
	step.TextFile
	lines []textLine
	// headers are the indexes of the lines that begin a section, in order.
	headers []int
	// byText, if set, holds the indexes of the lines that have each text.
	byText map[string][]int
}

// A textLine has no byte-order mark, and its end is kept apart from its text.
type textLine struct{ text, end string }

// textFiles is the host's table of them, so that many steps cost one read.
type textFiles map[string]textFile

func readTextFile(host *step.Host, dest string) (textFile, error) {
	table, _ := step.Table(host, func() (*textFiles, error) { return &textFiles{}, nil }) // which cannot fail
	file, known := (*table)[dest]
	switch {
	case !known:
		whole, err := host.ReadTextFile(dest)
		if err != nil {
			return textFile{}, err
		}
		file = splitLines(whole)
	case file.byText == nil: // an index pays only if several steps use it
		file.byText = make(map[string][]int, len(file.lines))
		for i, line := range file.lines {
			file.byText[line.text] = append(file.byText[line.text], i)
		}
	}
	(*table)[dest] = file
	return file, nil
}

func splitLines(whole step.TextFile) textFile {
	file := textFile{TextFile: whole, lines: make([]textLine, 0, bytes.Count(whole.Data, []byte("\n"))+1)}
	for line := range strings.Lines(strings.TrimPrefix(string(file.Data), input.BOM)) {
		text := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		file.lines = append(file.lines, textLine{text, line[len(text):]})
	}
	file.headers = findHeaders(file.Path, file.lines)
	return file
}

// find returns the indexes, from from up to to, of the lines whose text is wanted.
func (f textFile) find(from, to int, wanted func(text string) bool) []int {
	var found []int
	for i := from; i < to; i++ {
		if wanted(f.lines[i].text) {
			found = append(found, i)
		}
	}
	return found
}

// copies returns the indexes of the lines that read text.
func (f textFile) copies(text string) []int {
	if f.byText != nil {
		return slices.Clone(f.byText[text])
	}
	return f.find(0, len(f.lines), func(other string) bool { return other == text })
}

// continues reports whether a backslash joins line i to the next.
func (f textFile) continues(i int) bool {
	return i >= 0 && i+1 < len(f.lines) && endsInBackslash(f.lines[i].text) && isSetting(f.lines[i].text)
}

func endsInBackslash(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }

// An edit is a change to a textFile. The zero edit changes nothing.
type edit struct {
	// text is what is inserted, and what the replaced lines become.
	text string
	// replaced and removed are indexes of old lines, in order.
	replaced, removed []int
	// insertAt, if set, is the index of the old line that text goes in front of.
	insertAt *int
}

func (e edit) isEmpty() bool { return len(e.replaced)+len(e.removed) == 0 && e.insertAt == nil }

// touched returns the indexes of the old lines that the edit changes.
func (e edit) touched() []int {
	return slices.Sorted(slices.Values(slices.Concat(e.replaced, e.removed)))
}

// where names the old lines that the edit changes.
func (e edit) where() string {
	touched := e.touched()
	switch len(touched) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("line %d", touched[0]+1)
	}
	return fmt.Sprintf("line %d and %d more", touched[0]+1, len(touched)-1)
}

// apply returns the file's content after the edit.
func (f textFile) apply(e edit) []byte {
	out := make([]byte, 0, len(f.Data)+len(e.text)+len("\r\n"))
	if bytes.HasPrefix(f.Data, []byte(input.BOM)) {
		out = append(out, input.BOM...)
	}
	start := len(out)
	for i := 0; i <= len(f.lines); i++ {
		if e.insertAt != nil && *e.insertAt == i {
			end := f.lineEndNear(i)
			switch last := len(out) - 1; {
			case last < start, out[last] == '\n':
			case out[last] == '\r':
				out = append(out, '\n')
			default:
				out = append(out, end...)
			}
			out = append(append(out, e.text...), end...)
		}
		if _, removed := slices.BinarySearch(e.removed, i); removed || i == len(f.lines) {
			continue
		}
		line := f.lines[i]
		if _, replaced := slices.BinarySearch(e.replaced, i); replaced {
			line.text = e.text
		}
		out = append(append(out, line.text...), line.end...)
	}
	return out
}

// lineEndNear returns the line end for a new line at index i: that of the nearest
// finished line above it, or else of the first line.
func (f textFile) lineEndNear(i int) string {
	for i = min(max(i, 1), len(f.lines)) - 1; i >= 0; i-- {
		if end := f.lines[i].end; strings.HasSuffix(end, "\n") {
			return end
		}
	}
	return "\n"
}
