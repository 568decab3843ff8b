package compat

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/hpt-agent/hpt-agent/"

// promised matches the lines for the agent's fields, running, planning and the report.
var promised = regexp.MustCompile(`^converge\.(Agent( |\.(RunOnce|Apply|Plan) |\.\w+ field )|` +
	`(Report|StepReport|FieldChange|Diagnostic|Rollback|Hold|Progress|Converged|Failed|Planned|Paused|RolledBack)[ .])`)

func TestGoAPIIsKept(t *testing.T) {
	packages := load(t, module+"converge")
	list := apiList{names: map[types.Type]string{}}
	for _, name := range exported(packages) {
		if _, isType := name.(*types.TypeName); isType {
			list.names[types.Unalias(name.Type())] = qualified(name)
		}
	}
	for _, name := range exported(packages) {
		list.declare(name)
	}
	keepsLines(t, "api.txt", slices.DeleteFunc(list.lines, func(line string) bool { return !promised.MatchString(line) }))
}

// load reads what the compiler has made of packages.
func load(t *testing.T, paths ...string) (packages []*types.Package) {
	cmd := exec.Command("go", append([]string{"list", "-export", "-f={{.ImportPath}} {{.Export}}"}, paths...)...)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "CGO_ENABLED=0"), t.Output()
	listing, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for _, path := range paths {
		loaded, err := reader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, loaded)
	}
	return packages
}

func exported(packages []*types.Package) (names []types.Object) {
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				names = append(names, p.Scope().Lookup(name))
			}
		}
	}
	return names
}

func qualified(name types.Object) string { return name.Pkg().Name() + "." + name.Name() }

// An apiList has a line for each name, field and method. It spells out no
// parameter and no internal type, since those may be renamed.
type apiList struct {
	// names are what users call a type, which may be an alias of an internal one.
	names map[types.Type]string
	lines []string
}

func (l *apiList) add(words ...string) {
	l.lines = append(l.lines, strings.TrimSpace(strings.Join(words, " ")))
}

func (l *apiList) declare(object types.Object) {
	name := qualified(object)
	switch object := object.(type) {
	case *types.Const:
		l.add(name, "const", l.spell(object.Type(), ""), "=", object.Val().ExactString())
	case *types.Var:
		l.add(name, "var", l.spell(object.Type(), name))
	case *types.Func:
		l.add(name, l.spell(object.Type(), ""))
	case *types.TypeName:
		l.add(name, "type", l.spell(object.Type().Underlying(), name))
		onValue := types.NewMethodSet(object.Type())
		for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
			if m := method.Obj(); m.Exported() {
				receiver := "pointer method"
				if onValue.Lookup(m.Pkg(), m.Name()) != nil {
					receiver = "method"
				}
				l.add(name+"."+m.Name(), receiver, l.spell(method.Type(), ""))
			}
		}
	}
}

// spell names a type. The fields of a struct that users cannot name are listed
// under path, the way to it. With no path, as in a signature, it is opaque.
func (l *apiList) spell(t types.Type, path string) string {
	if name := l.names[types.Unalias(t)]; name != "" {
		return name
	}
	switch t := t.(type) {
	case *types.Alias:
		return l.spellNamed(t.Obj(), path)
	case *types.Named:
		return l.spellNamed(t.Obj(), path)
	case *types.Pointer:
		return "*" + l.spell(t.Elem(), path)
	case *types.Slice:
		return "[]" + l.spell(t.Elem(), path)
	case *types.Map:
		return "map[" + l.spell(t.Key(), "") + "]" + l.spell(t.Elem(), path)
	case *types.Struct:
		if path == "" {
			return "opaque"
		}
		l.addFields(t, path)
		return "struct"
	case *types.Signature:
		return l.spellSignature(t)
	}
	return t.String()
}

func (l *apiList) spellNamed(name *types.TypeName, path string) string {
	switch {
	case name.Pkg() == nil:
		return name.Name()
	case strings.HasPrefix(name.Pkg().Path(), module):
		return l.spell(name.Type().Underlying(), path)
	}
	return name.Pkg().Path() + "." + name.Name()
}

func (l *apiList) addFields(t *types.Struct, path string) {
	for i := range t.NumFields() {
		field := t.Field(i)
		if inner, isStruct := field.Type().Underlying().(*types.Struct); isStruct && field.Embedded() {
			l.addFields(inner, path)
		} else if name := path + "." + field.Name(); field.Exported() {
			l.add(name, "field", l.spell(field.Type(), name), t.Tag(i))
		}
	}
}

func (l *apiList) spellSignature(t *types.Signature) string {
	var params, results []string
	for param := range t.Params().Variables() {
		params = append(params, l.spell(param.Type(), ""))
	}
	if last := len(params) - 1; t.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	for result := range t.Results().Variables() {
		results = append(results, l.spell(result.Type(), ""))
	}
	return strings.TrimSuffix(fmt.Sprintf("func(%s) (%s)", strings.Join(params, ", "), strings.Join(results, ", ")), " ()")
}
