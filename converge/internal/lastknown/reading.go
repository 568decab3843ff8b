package lastknown

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// Gathered is a scope, and where it came from.
type Gathered struct {
	Scope hieradata.Scope
	// Files are those of the facts folder.
	Files []hieradata.FactsFile
	// ScopeFile is the agent config.
	ScopeFile string
}

// A Reading is what a run compiles for. Its Scope has the last value of each that is Lost.
type Reading struct {
	Gathered
	Lost []Value
	// Unknown has the paths of the files that fail, and whose facts were never seen.
	Unknown []string
}

// IsLost reports whether value stands in.
func (r Reading) IsLost(value Value) bool {
	return slices.ContainsFunc(r.Lost, func(lost Value) bool { return lost.overlaps(value.Name) })
}

// Missed returns the lost values that a compile has read.
func (r Reading) Missed(inputs *desired.Inputs) []Value {
	if len(r.Lost) == 0 {
		return nil
	}
	read := r.names(inputs)
	return slices.DeleteFunc(slices.Clone(r.Lost), func(lost Value) bool { return !slices.ContainsFunc(read, lost.overlaps) })
}

// Needs reports whether a compile has read any fact of file.
func (r Reading) Needs(file hieradata.FactsFile, inputs *desired.Inputs) bool {
	return slices.ContainsFunc(r.names(inputs), func(name Name) bool { return name.isIn(file) })
}

// names returns what a compile has read. Members that come and go are left out, or stand
// for what they are members of.
func (r Reading) names(inputs *desired.Inputs) (names []Name) {
	add := func(inScope bool, values []desired.Value) {
		for _, value := range values {
			name := Name{InScope: inScope, Path: value.Path}
			if len(name.Path) > 0 {
				names = append(names, name.withoutMembers(r.Scope))
				continue
			}
			for key := range members(name.in(r.Scope)) {
				names = append(names, Name{InScope: inScope, Path: []string{key}})
			}
		}
	}
	add(false, inputs.Facts)
	add(true, inputs.Scope)
	return slices.DeleteFunc(names, Name.isInterfaces)
}

func (r Reading) value(name Name) Value {
	found := name.in(r.Scope)
	if isEmpty(found) {
		return Value{Name: name}
	}
	value := Value{Name: name, JSON: string(jsonvalue.Encode(found))}
	if name.InScope {
		value.File = r.ScopeFile
	}
	for _, lost := range r.Lost {
		if lost.overlaps(name) {
			value.File = lost.File
		}
	}
	for _, file := range r.Files {
		if name.isIn(file) {
			value.File = file.Path
		}
	}
	return value
}
