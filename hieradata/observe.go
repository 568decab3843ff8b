package hieradata

import (
	"io/fs"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// An Observer learns all that a Hiera's answers depend on, including what was
// looked for and not found.
type Observer interface {
	// Stat, List and Read take a path in Options.FS, or an absolute one outside it.
	Stat(name string, info fs.FileInfo, err error)
	List(name string, entries []fs.DirEntry, err error)
	Read(name string, text []byte, err error)
	// Fact and Scope take the keys that lead to a value in Scope.Facts and Scope.Vars.
	Fact(path []string)
	Scope(path []string)
}

// observe tells o what decides the variable at path, by the precedence in Scope.variables.
func (s Scope) observe(o Observer, path []string) {
	name := path[0]
	_, replaced := s.Replace[name]
	_, inVars := s.Vars[name]
	switch {
	case replaced:
	case name == "facts":
		s.observeFact(o, path[1:])
	case name == "trusted", name == "clientcert" && !inVars:
		o.Scope(path[:1])
		if s.Host != "" || name == "trusted" && textAt(s.Vars[name], "certname") != "" {
			return
		}
		for _, fact := range [][]string{{"networking", "fqdn"}, {"fqdn"}, {"networking", "hostname"}, {"hostname"}} {
			o.Fact(fact)
		}
	case inVars:
		o.Scope(path)
	case name == "environment":
		o.Scope(path[:1])
	default:
		o.Scope(path[:1]) // it would hide the fact
		s.observeFact(o, path)
	}
}

func (s Scope) observeFact(o Observer, path []string) {
	if len(path) > 0 && valueAt(s.Facts, path[0]).Type() == cty.NilType {
		if modern, ok := legacyNames()[path[0]]; ok {
			o.Fact(strings.Split(modern, "."))
			path = path[:1]
		}
	}
	o.Fact(path)
}
