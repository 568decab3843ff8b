package hieradata

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/lookup"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Doubt returns an error if the hierarchy may not select the files that were
// meant for this host. Lookups still give Puppet's answers.
func (h *Hiera) Doubt() error {
	if d := h.engine.Hierarchy.Doubt; d != nil {
		return d.Explain(false)
	}
	return nil
}

// checkCase returns the doubt about a data file that is named for the host in its
// own case. The certname is in lower case, so that file is never read.
func (h *Hiera) checkCase() *doubt.Doubt {
	scope := h.options.Scope
	if !scope.hasCapitals() {
		return nil
	}
	patterns, _ := h.engine.Hierarchy.Patterns(&lookup.Engine{Variables: scope.variables(ownCase)}) // Open has reported any error
	for _, pattern := range patterns {
		for _, file := range pattern.Matches() {
			if !h.engine.Hierarchy.Reads(file) {
				at := tree.Place{File: &tree.File{Name: file.String()}}
				return at.Misread("the file is never read, because trusted.certname is in lower case",
					"Write the host's name in lower case in the file's path. While older agents need this one, keep both, one as a link to the other.")
			}
		}
	}
	return nil
}

// A scopeValue is one text or number in Scope.Vars.
type scopeValue struct{ name, text, placeholder string }

// An UnselectedError is about a value of the scope that selects no data file.
type UnselectedError struct {
	// Name is the value's, with dots for those in tables.
	Name  string
	cause error
}

func (e *UnselectedError) Error() string { return e.cause.Error() }

func (e *UnselectedError) Unwrap() error { return e.cause }

// CheckScope returns an *UnselectedError for each value of Scope.Vars that the hierarchy
// puts into paths, none of which leads to a file.
func (h *Hiera) CheckScope() []error {
	h.mu.Lock()
	defer h.mu.Unlock()
	scope := h.options.Scope
	scope.Vars = maps.Clone(scope.Vars)
	var values []scopeValue
	for _, name := range slices.Sorted(maps.Keys(scope.Vars)) {
		// Most hosts have no file of their own.
		if name != "trusted" && name != "clientcert" {
			scope.Vars[name] = withPlaceholders(name, scope.Vars[name], &values)
		}
	}
	if values == nil {
		return nil
	}
	patterns, _ := h.engine.Hierarchy.Patterns(&lookup.Engine{Variables: scope.variables(strings.ToLower)}) // Open has reported any error
	var warnings []error
	for _, value := range values {
		if warning := value.check(patterns, values); warning != nil {
			warnings = append(warnings, &UnselectedError{Name: value.name, cause: warning})
		}
	}
	return warnings
}

// withPlaceholders replaces each text and number in v, and adds it to values.
func withPlaceholders(name string, v cty.Value, values *[]scopeValue) cty.Value {
	written := tree.FromCty(v)
	v, _ = v.Unmark()
	switch {
	case written.Kind == tree.Hash:
		entries := attributes(v)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			entries[key] = withPlaceholders(name+"."+key, entries[key], values)
		}
		return cty.ObjectVal(entries)
	case written.Kind == tree.List:
		items := v.AsValueSlice()
		for i := range items {
			items[i] = withPlaceholders(name, items[i], values)
		}
		return cty.TupleVal(items)
	case written.Text == "" || written.Kind == tree.Bool || written.Secret:
		return v
	}
	value := scopeValue{name, written.Text, fmt.Sprintf("\x01%d\x01", len(*values))}
	*values = append(*values, value)
	return cty.StringVal(value.placeholder)
}

func (v scopeValue) check(patterns []hierarchy.Pattern, all []scopeValue) error {
	var missed []hierarchy.Pattern
	for _, pattern := range patterns {
		if !strings.Contains(pattern.Path, v.placeholder) {
			continue
		}
		for _, other := range all {
			if other != v {
				pattern = pattern.With(other.placeholder, other.text)
			}
		}
		if pattern.With(v.placeholder, v.text).Matches() != nil {
			return nil
		}
		missed = append(missed, pattern)
	}
	if missed == nil {
		return nil
	}
	advice := "; correct it, or add that file, which may be empty"
	nearest, pattern := v.nearest(missed)
	if nearest != "" {
		advice = fmt.Sprintf("; the nearest value that would is %q", nearest)
	}
	return pattern.Errorf("the scope's %s = %q selects no data file, such as %s%s", v.name, v.text, pattern.With(v.placeholder, v.text), advice)
}

// nearest returns the value most like v that would select a file, or "", and
// the pattern in which it would.
func (v scopeValue) nearest(patterns []hierarchy.Pattern) (string, hierarchy.Pattern) {
	best, in, shortest := "", patterns[0], 0
	for _, pattern := range patterns {
		for _, choice := range pattern.Choices(v.placeholder) {
			if distance := levenshtein.Distance(strings.ToLower(v.text), strings.ToLower(choice), nil); best == "" || distance < shortest {
				best, in, shortest = choice, pattern, distance
			}
		}
	}
	return best, in
}
