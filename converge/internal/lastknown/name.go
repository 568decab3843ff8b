package lastknown

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A Name leads to a fact, or to a value of [scope].
type Name struct {
	InScope bool     `json:"in_scope,omitempty"`
	Path    []string `json:"path"`
}

// String returns the name as a config writes it.
func (n Name) String() string {
	if n.InScope {
		return "scope." + strings.Join(n.Path, ".")
	}
	return "facts." + strings.Join(n.Path, ".")
}

func (n Name) compare(other Name) int {
	return cmp.Or(cmp.Compare(Name{InScope: n.InScope}.String(), Name{InScope: other.InScope}.String()), slices.Compare(n.Path, other.Path))
}

// overlaps reports whether one of the two is the other, or lies inside it.
func (n Name) overlaps(other Name) bool {
	shared := min(len(n.Path), len(other.Path))
	return n.InScope == other.InScope && slices.Equal(n.Path[:shared], other.Path[:shared])
}

func (n Name) isFact(path ...string) bool { return !n.InScope && slices.Equal(n.Path, path) }

func (n Name) isInterfaces() bool { return n.isFact("networking", "interfaces") }

// hasMembers reports whether the fact's members come and go on a host that is well.
func (n Name) hasMembers() bool {
	return n.isInterfaces() || n.isFact("interfaces") || n.isFact("mountpoints") || n.isFact("mounts") || n.isFact("disks") || n.isFact("partitions")
}

// withoutMembers cuts the name off at a list, or at a fact that hasMembers.
func (n Name) withoutMembers(scope hieradata.Scope) Name {
	for i := 1; i < len(n.Path); i++ {
		if outer := (Name{n.InScope, n.Path[:i]}); outer.hasMembers() || outer.in(scope).Type().IsTupleType() {
			return outer
		}
	}
	return n
}

// in returns cty.NilVal if scope has no such value.
func (n Name) in(scope hieradata.Scope) cty.Value {
	value := scope.Facts
	if n.InScope {
		value = cty.ObjectVal(scope.Vars)
	}
	for _, key := range n.Path {
		value = members(value)[key]
	}
	return value
}

func (n Name) isIn(file hieradata.FactsFile) bool {
	return n.in(hieradata.Scope{Facts: file.Facts}).Type() != cty.NilType
}

// members returns nil for all but a hash.
func members(value cty.Value) map[string]cty.Value {
	if value, _ = value.Unmark(); value.IsNull() || !value.Type().IsObjectType() {
		return nil
	}
	return value.AsValueMap()
}

func isEmpty(value cty.Value) bool {
	switch value, _ = value.Unmark(); {
	case value.IsNull():
		return true
	case value.Type() == cty.String:
		return strings.TrimSpace(value.AsString()) == ""
	}
	return value.CanIterateElements() && value.LengthInt() == 0
}

func (v Value) isLostIn(scope hieradata.Scope) bool {
	now, _ := v.in(scope).Unmark()
	switch {
	case v.JSON == "":
		return false
	case isEmpty(now):
		return !v.hasMembers() || now.IsNull() || now.Type() == cty.String
	case v.isFact("networking", "fqdn") && now.Type() == cty.String:
		// What has vanished is its domain, as when resolv.conf is being rewritten.
		return !strings.Contains(now.AsString(), ".") && strings.HasPrefix(v.JSON, `"`+now.AsString()+".")
	}
	return false
}

func (v Value) putIn(scope hieradata.Scope) hieradata.Scope {
	wrapped, _ := hieradata.ParseFacts("last value.json", []byte(`{"value":`+v.JSON+"}")) // it was written from such a value
	last := members(wrapped)["value"]
	if last.IsNull() {
		return scope
	}
	if v.InScope {
		scope.Vars = members(with(cty.ObjectVal(scope.Vars), v.Path, last))
	} else {
		scope.Facts = with(scope.Facts, v.Path, last)
	}
	return scope
}

// with returns hash with value at path.
func with(hash cty.Value, path []string, value cty.Value) cty.Value {
	if len(path) == 0 {
		return value
	}
	all := map[string]cty.Value{}
	maps.Copy(all, members(hash))
	all[path[0]] = with(all[path[0]], path[1:], value)
	return cty.ObjectVal(all)
}
