package hieradata

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/lookup"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/merge"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// Explanation tells how a lookup came to its answer. Secrets in it read "(sensitive)".
type Explanation struct {
	Key          string           `json:"key"`
	Merge        string           `json:"merge"`
	MergeOptions []string         `json:"merge_options,omitempty"` // such as "knockout_prefix=--"
	MergeFrom    string           `json:"merge_from"`              // "default", "caller", or "lookup_options at FILE:LINE"
	Levels       []ExplainedLevel `json:"levels"`
	Found        bool             `json:"found"`
	Value        json.RawMessage  `json:"value,omitempty"`
}

// ExplainedLevel is one level of the hierarchy.
type ExplainedLevel struct {
	Name  string          `json:"name"`
	Files []ExplainedFile `json:"files"`
}

// ExplainedFile is one file of a level, and what it gave for the root of the key.
type ExplainedFile struct {
	Path    string          `json:"path"`
	Pattern string          `json:"pattern"` // as written in hiera.yaml
	Outcome string          `json:"outcome"` // "found", "no key", "no file" or "not needed"
	Line    int             `json:"line,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
}

// Explain performs a lookup and tells how it went.
func (h *Hiera) Explain(key string, how Merge) (Explanation, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	trace := lookup.Trace{Values: map[*hierarchy.File]*tree.Value{}}
	v, lost, err := h.engine.Lookup(key, how.strategy, &trace)
	if err != nil {
		return Explanation{}, err
	}
	_, _ = h.result(v, lost) // for its warnings; a value that a config cannot hold is still explained
	e := Explanation{
		Key: key, Found: v != nil, Levels: []ExplainedLevel{}, MergeFrom: "default",
		Merge: cmp.Or(trace.Strategy.Name, merge.First), MergeOptions: trace.Strategy.Options(),
	}
	if how != (Merge{}) {
		e.MergeFrom = "caller"
	} else if at := trace.Options; at.File != nil {
		e.MergeFrom = fmt.Sprintf("lookup_options at %s:%d", at.File.Name, at.Line)
	}
	if v != nil {
		e.Value = v.AppendJSON(nil)
	}
	for _, level := range h.engine.Hierarchy.Levels {
		files := make([]ExplainedFile, len(level.Files))
		for i, file := range level.Files {
			files[i] = explainFile(file, trace)
		}
		e.Levels = append(e.Levels, ExplainedLevel{Name: level.Name, Files: files})
	}
	return e, nil
}

func explainFile(file *hierarchy.File, trace lookup.Trace) ExplainedFile {
	e := ExplainedFile{Path: file.Name, Pattern: file.Pattern, Outcome: "no key"}
	v, searched := trace.Values[file]
	data, _ := file.Data() // any error has already failed the lookup
	switch {
	case data == nil:
		e.Outcome = "no file"
	case !searched:
		e.Outcome = "not needed"
	case v != nil:
		e.Outcome, e.Line, e.Value = "found", v.Line, v.AppendJSON(nil)
	}
	return e
}
