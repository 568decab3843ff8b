package file

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Markers are in users' files, so these words must not change.
const (
	beginWord = "BEGIN hpt-agent "
	endWord   = "END hpt-agent "
)

// A marker is the first or last line of a block.
type marker struct {
	name   string
	begins bool
	index  int
}

func (b *Block) marker(word string) string {
	comment := strings.TrimSpace(b.Comment)
	switch comment {
	case "<!--":
		return comment + " " + word + b.Name + " -->"
	case "/*":
		return comment + " " + word + b.Name + " */"
	}
	return comment + " " + word + b.Name
}

// parseMarker takes any sort of comment, so that a step with a new one finds its block.
func parseMarker(line string) (marker, bool) {
	if !strings.Contains(line, " hpt-agent ") {
		return marker{}, false
	}
	for _, word := range []string{beginWord, endWord} {
		if comment, name, found := strings.Cut(line, word); found && isOneWord(comment) {
			name = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(name), "-->"), "*/")
			return marker{name: strings.TrimSpace(name), begins: word == beginWord}, true
		}
	}
	return marker{}, false
}

func isOneWord(text string) bool {
	word := strings.TrimSpace(text)
	return word != "" && !strings.ContainsFunc(word, unicode.IsSpace)
}

func (f textFile) findMarkers() []marker {
	var markers []marker
	for i, line := range f.lines {
		if found, ok := parseMarker(line.text); ok {
			found.index = i
			markers = append(markers, found)
		}
	}
	return markers
}

// A markedFile is a file with the markers of all its blocks, in order.
type markedFile struct {
	textFile
	markers []marker
}

// markedFiles is the host's table of them, so that many blocks cost one read.
type markedFiles map[string]*markedFile

func readMarkedFile(host *step.Host, dest string) (*markedFile, error) {
	table, err := step.Table(host, func() (*markedFiles, error) { return &markedFiles{}, nil })
	if err != nil {
		return nil, err
	}
	if (*table)[dest] == nil {
		file, err := readTextFile(host, dest)
		if err != nil {
			return nil, err
		}
		(*table)[dest] = &markedFile{file, file.findMarkers()}
	}
	return (*table)[dest], nil
}

// A lineRange holds the lines from from up to to.
type lineRange struct{ from, to int }

func (r lineRange) isEmpty() bool { return r.from == r.to }

// block returns the lines of a block with its markers, or none. It does not guess where
// a block with a lost marker ends.
func (f *markedFile) block(name string) (lineRange, error) {
	var found lineRange
	for i := 0; i < len(f.markers); i++ {
		first, cause := f.markers[i], ""
		switch {
		case first.name != name:
			continue
		case !first.begins:
			cause = fmt.Sprintf("ends here, but has no line %q above", beginWord+name)
		case i+1 == len(f.markers) || f.markers[i+1].name != name || f.markers[i+1].begins:
			cause = fmt.Sprintf("begins here, but the next marker is not %q", endWord+name)
		case !found.isEmpty():
			cause = fmt.Sprintf("is also at line %d", found.from+1)
		}
		if cause != "" {
			return lineRange{}, fmt.Errorf("cannot edit %s: line %d: the block %s; mend the markers, or remove the block by hand", f.Path, first.index+1, cause)
		}
		i++
		found = lineRange{first.index, f.markers[i].index + 1}
	}
	return found, nil
}

// content returns the lines between a block's markers.
func (f textFile) content(block lineRange) []string {
	var texts []string
	for _, line := range f.lines[block.from+1 : block.to-1] {
		texts = append(texts, line.text)
	}
	return texts
}

// without returns the file less some lines. Its Data stays as it was read.
func (f textFile) without(cut lineRange) textFile {
	if cut.isEmpty() {
		return f
	}
	headers := f.headers
	f.lines, f.headers, f.byText = slices.Concat(f.lines[:cut.from], f.lines[cut.to:]), nil, nil
	for _, i := range headers {
		if i < cut.from {
			f.headers = append(f.headers, i)
		} else if i >= cut.to {
			f.headers = append(f.headers, i-(cut.to-cut.from))
		}
	}
	return f
}

func (f textFile) join() []byte { return f.apply(edit{}) }

// outsideBlocks moves a place for new lines up or down out of the block that it is in, if any.
func (f textFile) outsideBlocks(at int, up bool) int {
	if at == len(f.lines) {
		return at
	}
	markers := f.findMarkers()
	next := slices.IndexFunc(markers, func(m marker) bool { return m.index >= at })
	switch {
	case next < 1 || !markers[next-1].begins || markers[next].begins:
		return at
	case up:
		return markers[next-1].index
	}
	return markers[next].index + 1
}
