package hieradata

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/lookup"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// formerVariables are as the first release had them: the host's name in its own case,
// and 8.0 as 8.
func (s Scope) formerVariables() lookup.Variables {
	variables := s.variables(ownCase)
	for name, value := range variables {
		variables[name] = doubt.Strip(value)
	}
	return variables
}

// checkUpgrade returns the doubt about a data file that only the former variables
// select, or only the present ones.
func (h *Hiera) checkUpgrade() *doubt.Doubt {
	if !h.options.Upgrading {
		return nil
	}
	const advice = "A number such as 8.0 was 8 in a path, and the host's name kept its capitals. Have the file under both names, one as a link to the other."
	before, now := h.selected(h.engine.Former), h.selected(h.engine.Variables)
	for level := range min(len(before), len(now)) {
		if len(before[level]) == len(now[level]) {
			continue
		}
		name, cause := slices.Concat(now[level], before[level])[0], "the file is read now, but was not before this host's upgrade"
		if len(before[level]) > len(now[level]) {
			name, cause = before[level][0], "the file was read before this host's upgrade, but is not now"
		}
		return tree.Place{File: &tree.File{Name: name}}.Misread(cause, advice)
	}
	return nil
}

// selected returns the files that each path of the hierarchy leads to.
func (h *Hiera) selected(variables lookup.Variables) [][]string {
	patterns, _ := h.engine.Hierarchy.Patterns(&lookup.Engine{Variables: variables}) // Open has reported any error
	names := make([][]string, len(patterns))
	for i, pattern := range patterns {
		for _, file := range pattern.Matches() {
			names[i] = append(names[i], file.String())
		}
	}
	return names
}
