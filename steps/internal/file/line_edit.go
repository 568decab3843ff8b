package file

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// fileStepAdvice is the way out that needs none of the step's attributes.
const fileStepAdvice = "or manage the file, or a drop-in, with a file step"

// A lineEditor decides which lines of a file a step changes. It reads nothing from
// the host, and refuses wherever the step could mean more than one place.
type lineEditor struct {
	file textFile
	// text is the line. It is empty only for a removal that goes by match alone.
	text string
	// previous, if set, is the text that the same named step had before.
	previous string
	// match may be nil.
	match   *regexp.Regexp
	anchors anchors
	all     bool
}

func (e lineEditor) isMatch(text string) bool { return e.match != nil && e.match.MatchString(text) }

// isCandidate reports whether a line is the step's to keep, replace or remove.
func (e lineEditor) isCandidate(text string) bool {
	return text != "" && (text == e.text || text == e.previous) || e.isMatch(text)
}

// candidatesIn returns the indexes of the lines that pass isCandidate.
func (e lineEditor) candidatesIn(r region) []int {
	if e.match == nil && e.previous == "" && e.text != "" {
		return only(e.file.copies(e.text), r.holds)
	}
	return e.file.find(r.from, r.to, e.isCandidate)
}

func (e lineEditor) region() (region, error) {
	return e.anchors.region(e.file, func(text string) bool {
		return e.isCandidate(text) && (isSetting(text) || text == e.text || text == e.previous)
	})
}

// remove returns the edit that takes the line, and all that match, out of one section.
func (e lineEditor) remove() (edit, error) {
	f := e.file
	r, err := e.region()
	if errors.Is(err, errNoAnchor) {
		return edit{}, nil
	}
	if err != nil {
		return edit{}, err
	}
	found := e.candidatesIn(r)
	if !e.all && !f.inOneSection(found) {
		return edit{}, e.severalMatches(found, "remove")
	}
	made := edit{removed: found}
	return made, f.checkContinuations(made)
}

// keep returns the edit that leaves the line in its place.
func (e lineEditor) keep() (edit, error) {
	if e.file.isHeader(e.text) {
		e.file.headers = nil // a header is in no section
	}
	r, err := e.region()
	// The anchor may be a comment that has since been removed. In a file without sections,
	// a setting that is already there needs no anchor.
	if errors.Is(err, errNoAnchor) {
		err = nil
		if e.file.headers != nil || !slices.ContainsFunc(e.candidatesIn(r), e.isActive) {
			err = step.Missing("a line of "+e.file.Path+" that matches after", "correct the pattern, or add that line in an earlier step")
		}
	}
	if err != nil {
		return edit{}, err
	}
	found, err := e.candidates(r)
	if err != nil {
		return edit{}, err
	}
	made := edit{text: e.text}
	switch {
	case len(found) == 0:
		return e.insert(r)
	case e.all:
		for len(found) > 0 {
			n, _ := slices.BinarySearch(found, e.file.endOf(e.file.sectionOf(found[0])))
			e.collapse(&made, r, found[:n])
			found = found[n:]
		}
	default:
		if found, err = e.narrow(r, found); err != nil {
			return edit{}, err
		}
		e.collapse(&made, r, found)
	}
	return made, e.file.checkContinuations(made)
}

func (e lineEditor) isActive(i int) bool { return isSetting(e.file.lines[i].text) || e.isWanted(i) }

func (e lineEditor) isWanted(i int) bool { return e.file.lines[i].text == e.text }

// candidates returns the lines that could be the step's, in order.
func (e lineEditor) candidates(r region) ([]int, error) {
	f := e.file
	found := e.candidatesIn(r)
	switch {
	case r.bounded:
		return found, nil
	case r.anchored:
		return e.withMisplaced(r, found)
	case isIndented(e.text) || found == nil:
		return found, nil // an indented line is meant for a block
	case len(only(found, f.isConditional)) == len(found):
		return nil, fmt.Errorf("the line is only at %s, where it binds only what that names; %s; "+fileStepAdvice,
			f.describe(found), placementAdvice(f, f.sectionOf(found[0])))
	}
	return only(found, func(i int) bool { return !f.isConditional(i) || e.isMatch(f.lines[i].text) }), nil
}

// withMisplaced adds the settings of the same section that are on the wrong side of
// the anchor. Left there, they would compete with the line.
func (e lineEditor) withMisplaced(r region, found []int) ([]int, error) {
	f := e.file
	section := f.sectionOf(r.from - 1)
	misplaced := only(f.find(section+1, f.endOf(section), e.isCandidate), func(i int) bool { return !r.holds(i) && e.isActive(i) })
	// An indented one may be in a block that is not known here, such as nginx's.
	nested := func(i int) bool { return isIndented(f.lines[i].text) }
	if doubtful := only(misplaced, nested); doubtful != nil && !slices.ContainsFunc(found, e.isActive) {
		return nil, fmt.Errorf("%s matches on the other side of the anchor, and may be in another block; set both after and before, so that only the lines between them count", f.describe(doubtful))
	}
	return slices.Sorted(slices.Values(append(found, slices.DeleteFunc(misplaced, nested)...))), nil
}

// narrow picks the lines that a step without all may change, or refuses to guess.
func (e lineEditor) narrow(r region, found []int) ([]int, error) {
	wanted := only(found, e.isWanted)
	conflicting := only(found, func(i int) bool { return e.isActive(i) && !e.isWanted(i) })
	if i := slices.IndexFunc(wanted, r.holds); i >= 0 {
		wanted = wanted[i:]
	}
	switch {
	case len(found) == 1:
		return found, nil
	case !slices.ContainsFunc(found, func(i int) bool { return !e.isWanted(i) }):
		return wanted[:1], nil
	case !e.file.inOneSection(found), len(conflicting) > 1:
	case wanted == nil && conflicting != nil:
		return conflicting, nil
	case wanted != nil && conflicting == nil:
		return wanted[:1], nil
	case wanted != nil && (!e.isMatch(e.text) || e.file.lines[conflicting[0]].text == e.previous):
		return []int{min(wanted[0], conflicting[0]), max(wanted[0], conflicting[0])}, nil
	}
	return nil, e.severalMatches(found, "replace")
}

// collapse leaves the line in the place of one of found, and removes the others.
func (e lineEditor) collapse(made *edit, r region, found []int) {
	placed := only(found, r.holds)
	if wanted := only(placed, e.isWanted); wanted != nil {
		placed = wanted
	}
	for _, i := range found {
		switch {
		case placed == nil || i != placed[0]:
			made.removed = append(made.removed, i)
		case !e.isWanted(i):
			made.replaced = append(made.replaced, i)
		}
	}
	if placed == nil {
		made.insertAt = &r.insertAt
	}
}

// insert refuses to append where the end of the file is one section among others.
func (e lineEditor) insert(r region) (edit, error) {
	f := e.file
	switch last := len(f.lines) - 1; {
	case r.anchored:
	case f.isConditional(last):
		return edit{}, fmt.Errorf("at the end the line would be under %s, and bind only what that names; %s",
			f.describe([]int{f.sectionOf(last)}), placementAdvice(f, f.sectionOf(last)))
	case f.hasSeveralSections():
		return edit{}, fmt.Errorf("the line could go in several sections: %s; %s", f.describe(f.headers), placementAdvice(f, f.sectionOf(last)))
	}
	return edit{text: e.text, insertAt: &r.insertAt}, nil
}

func (e lineEditor) severalMatches(found []int, verb string) error {
	f, advice := e.file, "narrow match to one"
	if !f.inOneSection(found) {
		advice = placementAdvice(f, f.sectionOf(found[len(found)-1]))
	}
	return fmt.Errorf("several lines match: %s; %s, or set all = true to %s them all; "+fileStepAdvice, f.describe(found), advice, verb)
}

// checkContinuations refuses an edit that would leave the rest of a continued line
// to be read as a setting of its own.
func (f textFile) checkContinuations(made edit) error {
	cut := only(made.replaced, func(i int) bool { return f.continues(i) && !endsInBackslash(made.text) })
	cut = append(cut, only(made.removed, func(i int) bool {
		_, nextToo := slices.BinarySearch(made.removed, i+1)
		return f.continues(i) && !f.continues(i-1) && !nextToo
	})...)
	if cut == nil {
		return nil
	}
	return fmt.Errorf("%s ends in a backslash, and its rest on the next line would be left behind; manage the file, or a drop-in, with a file step", f.describe(cut[:1]))
}

// only returns the lines that pass the test, or nil.
func only(lines []int, test func(int) bool) []int {
	var passed []int
	for _, i := range lines {
		if test(i) {
			passed = append(passed, i)
		}
	}
	return passed
}
