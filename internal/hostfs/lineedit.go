package hostfs

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A lineEdit is how a text file differs from what it was. Its lines have no ends.
// A line counts as added or removed even if another part of the file has a copy.
type lineEdit struct {
	Added   [][]byte `json:"added,omitempty"`
	Removed [][]byte `json:"removed,omitempty"`
	// Result is the digest of the edited file.
	Result []byte `json:"result,omitempty"`
}

func editBetween(before, after []byte) lineEdit {
	sum := sha256.Sum256(after)
	edit := lineEdit{Result: sum[:]}
	old, edited := slices.Collect(bytes.Lines(before)), slices.Collect(bytes.Lines(after))
	for _, hunk := range hunks(old, edited) {
		for _, line := range old[hunk.Start:hunk.End] {
			edit.Removed = append(edit.Removed, bare(line))
		}
		for _, line := range edited[hunk.ReplStart:hunk.ReplEnd] {
			edit.Added = append(edit.Added, bare(line))
		}
	}
	return edit
}

func bare(line []byte) []byte { return bytes.TrimRight(line, "\r\n") }

// hunks returns where two texts differ, line ends aside. The library's search gives
// up on a long difference, so it is not shown the lines that only one text has.
func hunks(a, b [][]byte) []lcs.Diff {
	sharedA, indexA := sharedWith(a, b)
	sharedB, indexB := sharedWith(b, a)
	var found []lcs.Diff
	var i, j, nextA, nextB int
	pair := func(atA, atB int) {
		if nextA < atA || nextB < atB {
			found = append(found, lcs.Diff{Start: nextA, End: atA, ReplStart: nextB, ReplEnd: atB})
		}
		nextA, nextB = atA+1, atB+1
	}
	for _, diff := range append(lcs.DiffLines(sharedA, sharedB), lcs.Diff{Start: len(sharedA)}) {
		for ; i < diff.Start; i, j = i+1, j+1 {
			pair(indexA[i], indexB[j])
		}
		i, j = diff.End, diff.ReplEnd
	}
	pair(len(a), len(b))
	return found
}

// sharedWith returns those of lines that other has too, and their indexes.
func sharedWith(lines, other [][]byte) (shared []string, indexes []int) {
	inOther := setOf(other)
	for i, line := range lines {
		if text := string(bare(line)); inOther[text] {
			shared, indexes = append(shared, text), append(indexes, i)
		}
	}
	return shared, indexes
}

func setOf(lines [][]byte) map[string]bool {
	set := make(map[string]bool, len(lines))
	for _, line := range lines {
		set[string(bare(line))] = true
	}
	return set
}

// revert takes the edit out of now, which others may have changed since. The lines
// that the edit touched are put as they were before, and all others stay as they
// are now. So doing it twice, or before the edit was made, does no harm.
func (e lineEdit) revert(now, before []byte) []byte {
	if sum := sha256.Sum256(now); bytes.Equal(sum[:], e.Result) {
		return before
	}
	touched := setOf(slices.Concat(e.Added, e.Removed))
	old, current := slices.Collect(bytes.Lines(before)), slices.Collect(bytes.Lines(now))
	var text []byte
	add := func(lines [][]byte, wanted func(isTouched bool) bool) {
		for _, line := range lines {
			if !wanted(touched[string(bare(line))]) {
				continue
			}
			if len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
			text = append(text, line...)
		}
	}
	every := func(bool) bool { return true }
	next := 0
	for _, hunk := range hunks(old, current) {
		add(current[next:hunk.ReplStart], every)
		// An old line goes back where the edit put its replacement, or else first.
		changed := current[hunk.ReplStart:hunk.ReplEnd]
		at := max(0, slices.IndexFunc(changed, func(line []byte) bool { return touched[string(bare(line))] }))
		add(changed[:at], every)
		add(old[hunk.Start:hunk.End], func(isTouched bool) bool { return isTouched })
		add(changed[at:], func(isTouched bool) bool { return !isTouched })
		next = hunk.ReplEnd
	}
	add(current[next:], every)
	return text
}
