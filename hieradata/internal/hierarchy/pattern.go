package hierarchy

import (
	"bytes"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// A Pattern is a path or glob of hiera.yaml with its variables filled in.
type Pattern struct {
	tree.Place // of its level
	Path       string
	isGlob     bool
	files      store
}

// Patterns returns where the hierarchy would look under another scope. It reads no file.
func (h *Hierarchy) Patterns(scope Scope) ([]Pattern, error) {
	if h.cache == nil {
		return nil, nil
	}
	entries, _, err := resolve(h.cache.config, h.cache.loaded, h.invocation, scope)
	var patterns []Pattern
	for i, entry := range entries {
		level := h.cache.config.levels[i]
		for _, location := range entry.Locations() {
			patterns = append(patterns, Pattern{level.at, h.files.name(location.Resolved()), strings.HasPrefix(level.locationKey, "glob"), h.files})
		}
	}
	return patterns, err
}

// String returns the path as messages show it.
func (p Pattern) String() string { return p.files.display(p.Path) }

// Matches returns the files that exist. One that cannot be read is left out,
// since a lookup reports that.
func (p Pattern) Matches() []Pattern {
	if p.files.isOutside(p.Path) {
		return nil
	}
	names := []string{p.Path}
	if p.isGlob {
		names, _ = p.files.glob(p.Path)
	}
	var matches []Pattern
	for _, name := range names {
		if info, _ := p.files.stat(name); info != nil {
			matches = append(matches, Pattern{p.Place, name, false, p.files})
		}
	}
	return matches
}

// With returns p with value in the place of each placeholder.
func (p Pattern) With(placeholder, value string) Pattern {
	p.Path = strings.ReplaceAll(p.Path, placeholder, value)
	return p
}

// Choices returns the values with which placeholder would select a file.
func (p Pattern) Choices(placeholder string) []string {
	before, after, found := strings.Cut(p.Path, placeholder)
	if !found || p.files.isOutside(p.Path) {
		return nil
	}
	split := strings.LastIndexByte(before, '/') + 1
	suffix, _, _ := strings.Cut(after, "/")
	entries, _ := p.files.list(p.files.name(p.files.absolute(before[:split]))) // without them there is no suggestion
	var choices []string
	for _, entry := range entries {
		value, starts := strings.CutPrefix(entry.Name(), before[split:])
		if value = strings.TrimSuffix(value, suffix); starts && p.With(placeholder, value).Matches() != nil {
			choices = append(choices, value)
		}
	}
	return choices
}

// Reads reports whether the hierarchy reads file, or a copy of it whose name
// differs only in case.
func (h *Hierarchy) Reads(file Pattern) bool {
	for _, level := range h.Levels {
		for _, own := range level.Files {
			if own.path == file.Path || strings.EqualFold(own.path, file.Path) && h.files.sameText(own.path, file.Path) {
				return true
			}
		}
	}
	return false
}

func (s store) sameText(a, b string) bool {
	first, exists, firstErr := s.read(a)
	second, _, secondErr := s.read(b)
	return exists && firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
