package file

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const byteOrderMark = "\xef\xbb\xbf"

// lines are a text file exactly as it is on disk.
type lines struct {
	data []byte
	// info is nil if there is no file.
	info *hostfs.Info
}

// An edit is the new text of a file.
type edit struct {
	data []byte
	// numbers are those of the old lines that were replaced or removed.
	numbers []int
}

func readLines(host *step.Host, dest string) (lines, error) {
	have, err := host.FS.Lstat(dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return lines{}, nil
	case err != nil:
		return lines{}, err
	case have.Type == fs.ModeSymlink:
		return lines{}, linkInTheWay(host, dest)
	case have.Type != 0:
		return lines{}, fmt.Errorf("cannot edit %s: it is %s; give the real path of a text file", dest, have.What())
	}
	data, err := host.FS.ReadFile(dest, input.MaxSize)
	if err == nil && bytes.IndexByte(data, 0) >= 0 {
		err = fmt.Errorf("cannot edit %s: it holds a zero byte, so it is binary or UTF-16; manage it whole with a file step", dest)
	}
	return lines{data: data, info: &have}, err
}

// body is the text without the byte-order mark, which is no part of a line.
func (l lines) body() []byte { return bytes.TrimPrefix(l.data, []byte(byteOrderMark)) }

// each yields the text of every line, and its end.
func (l lines) each() iter.Seq2[[]byte, []byte] {
	return func(yield func(text, end []byte) bool) {
		for line := range bytes.Lines(l.body()) {
			text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
			if !yield(text, line[len(text):]) {
				return
			}
		}
	}
}

// without removes the unwanted lines.
func (l lines) without(unwanted func([]byte) bool) edit {
	return l.rewrite(func(text []byte) ([]byte, bool) { return text, !unwanted(text) })
}

// with leaves line as the only one that matches, in the place of the first that
// did, or else at the end.
func (l lines) with(line string, matches func([]byte) bool) edit {
	placed := false
	if !matches([]byte(line)) {
		for text := range l.each() {
			placed = placed || string(text) == line
		}
	}
	made := l.rewrite(func(text []byte) ([]byte, bool) {
		if !matches(text) {
			return text, true
		}
		first := !placed
		placed = true
		return []byte(line), first
	})
	if !placed {
		made.data = append(made.data, l.addition(line)...)
	}
	return made
}

// addition is what puts line at the end, with the line end that was last used.
func (l lines) addition(line string) string {
	body, end := l.body(), "\n"
	if last := bytes.LastIndexByte(body, '\n'); last > 0 && body[last-1] == '\r' {
		end = "\r\n"
	}
	switch {
	case len(body) == 0, body[len(body)-1] == '\n':
		return line + end
	case body[len(body)-1] == '\r':
		return "\n" + line + end
	}
	return end + line + end
}

func (l lines) rewrite(decide func(text []byte) (replacement []byte, keep bool)) edit {
	made := edit{data: append(make([]byte, 0, len(l.data)), l.data[:len(l.data)-len(l.body())]...)}
	number := 0
	for text, end := range l.each() {
		number++
		replacement, keep := decide(text)
		if keep {
			made.data = append(append(made.data, replacement...), end...)
		}
		if !keep || !bytes.Equal(replacement, text) {
			made.numbers = append(made.numbers, number)
		}
	}
	return made
}

// where names the old lines that the edit changes.
func (e edit) where() string {
	switch len(e.numbers) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("line %d", e.numbers[0])
	}
	return fmt.Sprintf("line %d and %d more", e.numbers[0], len(e.numbers)-1)
}
