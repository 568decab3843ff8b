package hierarchy

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// Braces, and links that lead in a circle, multiply the work of a glob.
const (
	maxGlobSteps   = 100_000
	maxGlobPattern = 4096
)

// A globber matches files in the order of Ruby's Dir.glob: sorted within each
// folder, and braces as written. Wildcards skip names that start with a dot,
// and ** follows no link.
type globber struct {
	store store
	steps int
	found []string
}

func (s store) glob(pattern string) ([]string, error) {
	if len(pattern) > maxGlobPattern {
		return nil, errors.New("the pattern is too long")
	}
	g := globber{store: s}
	start := "."
	if path.IsAbs(pattern) {
		start = "/"
	}
	err := g.walk(start, splitOutsideBraces(pattern, '/'))
	return g.found, err
}

func (g *globber) step() error {
	if g.steps++; g.steps > maxGlobSteps {
		return errors.New("the pattern has too many places to search; narrow it")
	}
	return nil
}

func (g *globber) walk(at string, segments []string) error {
	if err := g.step(); err != nil || g.store.isOutside(at) {
		return err
	}
	if len(segments) == 0 {
		info, err := g.store.stat(at)
		if info != nil && !info.IsDir() {
			g.found = append(g.found, at)
		}
		return err
	}
	first, rest := segments[0], segments[1:]
	if choices := expandBraces(first); choices != nil {
		for _, choice := range choices {
			if err := g.walk(at, slices.Concat(splitOutsideBraces(choice, '/'), rest)); err != nil {
				return err
			}
		}
		return nil
	}
	if !strings.ContainsAny(first, `*?[\`) {
		return g.walk(g.store.name(g.store.absolute(path.Join(at, first))), rest)
	}
	if first == "**" && len(rest) > 0 {
		return g.recurse(at, rest)
	}
	return g.entries(at, first, rest, false)
}

// recurse matches segments in at and in every folder below it.
func (g *globber) recurse(at string, segments []string) error {
	for len(segments) > 1 && segments[0] == "**" {
		segments = segments[1:]
	}
	choices := expandBraces(segments[0])
	if choices == nil || !strings.Contains(segments[0], "/") {
		return g.entries(at, segments[0], segments[1:], true)
	}
	for _, choice := range choices {
		if err := g.walk(at, slices.Concat([]string{"**"}, splitOutsideBraces(choice, '/'), segments[1:])); err != nil {
			return err
		}
	}
	return nil
}

func (g *globber) entries(at, pattern string, rest []string, recursive bool) error {
	entries, err := g.store.list(at)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(at, entry.Name())
		matched, err := g.match(pattern, entry.Name())
		if matched {
			err = g.walk(name, rest)
		}
		if err == nil && recursive && entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			err = g.entries(name, pattern, rest, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *globber) match(pattern, name string) (bool, error) {
	choices := expandBraces(pattern)
	if choices == nil {
		// A malformed pattern matches nothing, as in Ruby.
		matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
		return matched && (name[0] != '.' || pattern[0] == '.'), nil
	}
	for _, choice := range choices {
		if err := g.step(); err != nil {
			return false, err
		}
		if matched, err := g.match(choice, name); matched || err != nil {
			return matched, err
		}
	}
	return false, nil
}

// expandBraces expands the first pair of braces, or returns nil if there is none.
func expandBraces(pattern string) []string {
	start, depth := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				start = i
			}
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			choices := splitOutsideBraces(pattern[start+1:i], ',')
			for j, choice := range choices {
				choices[j] = pattern[:start] + choice + pattern[i+1:]
			}
			return choices
		}
	}
	return nil
}

func splitOutsideBraces(text string, separator byte) []string {
	var parts []string
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
