package file

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// anchors are a step's before and after. Either may be nil.
type anchors struct{ before, after *regexp.Regexp }

// A region is the part of a file in which a line belongs: the whole file, or what
// the anchors leave of one section.
type region struct {
	from, to int
	// anchored says that an anchor was found. A new line then goes to insertAt.
	anchored bool
	insertAt int
	// bounded says that both ends were given, so the rest of the section does not count.
	bounded bool
}

func (r region) holds(i int) bool { return r.from <= i && i < r.to }

var errNoAnchor = errors.New("no line matches after")

// region finds where the anchors point. The step's own lines are never anchors, or
// each edit would move the place of the next.
func (a anchors) region(f textFile, isOwn func(text string) bool) (region, error) {
	matching := func(pattern *regexp.Regexp, from int) []int {
		if pattern == nil {
			return nil
		}
		return f.find(from, len(f.lines), func(text string) bool { return pattern.MatchString(text) && !isOwn(text) })
	}
	whole := region{to: len(f.lines), insertAt: len(f.lines)}
	if a.after == nil {
		if found := matching(a.before, 0); found != nil {
			return regionBefore(f, found)
		}
		return whole, nil
	}
	found := matching(a.after, 0)
	if found == nil {
		return whole, errNoAnchor
	}
	if !f.inOneSection(found) {
		return region{}, ambiguousAnchor(f, "after", found)
	}
	last := found[len(found)-1]
	end := f.endOf(f.sectionOf(last))
	for last+1 < end && f.continues(last) {
		last++
	}
	if below := matching(a.before, last+1); below != nil {
		end = min(end, below[0])
	}
	return region{from: last + 1, to: end, anchored: true, insertAt: last + 1, bounded: a.before != nil}, nil
}

// regionBefore returns what lies above the first of found, in one section.
func regionBefore(f textFile, found []int) (region, error) {
	isHeader := func(i int) bool { return f.sectionOf(i) == i }
	if !f.inOneSection(found) && !slices.ContainsFunc(found, isHeader) {
		return region{}, ambiguousAnchor(f, "before", found)
	}
	first := found[0]
	section := f.sectionOf(first - 1)
	if isHeader(first) && f.isConditional(first-1) {
		return region{}, fmt.Errorf("above %s the line would be under %q, and bind only what that names; %s",
			f.describe(found[:1]), f.header(section), placementAdvice(f, section))
	}
	for first-1 > section && f.continues(first-1) {
		first--
	}
	return region{from: section + 1, to: first, anchored: true, insertAt: first}, nil
}

func ambiguousAnchor(f textFile, attribute string, found []int) error {
	return fmt.Errorf("%s matches in several sections: %s; narrow it to one", attribute, f.describe(found))
}

// placementAdvice says what to write in a file that has sections, with one as the example.
func placementAdvice(f textFile, section int) string {
	if f.hasBrackets() {
		advice := "name the line's section, as in after = " + f.patternFor(section)
		if f.find(0, f.headers[0], isSetting) != nil {
			advice += `, or put it above them all with before = '^\s*\['`
		}
		return advice
	}
	first := f.lines[f.headers[0]].text
	keyword := first[:len(first)-len(unindent(first))+strings.IndexAny(unindent(first), " \t\f\r=")]
	return fmt.Sprintf(`set before = '^%s\b' for a line that binds all, or after = %s for that block alone`, keyword, f.patternFor(section))
}
