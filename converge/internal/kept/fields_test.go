package kept

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/steps"
)

// Whoever adds a way for a compile to learn something must say here what notices a change to it.
func TestEveryInputIsChecked(t *testing.T) {
	checks := map[reflect.Type]map[string]string{
		reflect.TypeFor[desired.Inputs](): {
			"givenDigest":                  "Arguments WorkDir Scope Host Variables",
			"factsDigest":                  "Facts",
			"private, otherFilesUnchanged": "Files Environment Keys HostKey",
			"exportsUnchanged":             "Exports",
			"canAskAgain":                  "DataSources",
			"it follows from the others":   "HieraKeys",
		},
		reflect.TypeFor[config.Options](): {
			"givenDigest":           "Kinds Files WorkDir Keys Vars Offline Fingerprints Upgrading Explain",
			"the tables below":      "Content Scope",
			"desired.Inputs":        "HostKey LookupEnv Exports",
			"it is only written to": "Place Secrets inspect",
		},
		reflect.TypeFor[hieradata.Scope](): {"givenDigest": "Vars Host Replace", "factsDigest": "Facts"},
		reflect.TypeFor[content.Store](): {
			"givenDigest":                   "Repo ConfigDirs MustPin",
			"content.Setup":                 "namedRelatively resolvers configSecrets unrepeatable",
			"the Asker goes through it too": "Host CacheDir LookupEnv Warn Secrets deadlines outageBudget session",
		},
	}
	for of, byCheck := range checks {
		var checked []string
		for _, names := range byCheck {
			checked = append(checked, strings.Fields(names)...)
		}
		for field := range of.Fields() {
			if !slices.Contains(checked, field.Name) {
				t.Errorf("nothing notices a change to %s.%s; have the kept steps go by it, and list it here", of, field.Name)
			}
		}
	}
}

func TestEveryFieldOfTheStepsIsCarried(t *testing.T) {
	definitions := compile(t, site(t, map[string]string{"site.toml": `imports = ["hpt://languages"]`})).state.Definitions
	kinds, err := withDefined(steps.Kinds(), definitions)
	if err != nil || len(definitions) == 0 {
		t.Fatalf("%d kinds are defined: %v", len(definitions), err)
	}
	var made []reflect.Type
	for _, maker := range makers(kinds) {
		if maker != nil {
			made = append(made, maker().Type())
		}
	}
	seen := map[reflect.Type]bool{ctyType: true, kindType: true}
	var walk func(of reflect.Type, at string)
	walk = func(of reflect.Type, at string) {
		if seen[of] {
			return
		}
		seen[of] = true
		switch of.Kind() {
		case reflect.Struct:
			l := layouts{}.of(of)
			if l.err != nil || l.needsNew && !slices.Contains(made, reflect.PointerTo(of)) {
				t.Errorf("%s, a %s, cannot be carried: %v", at, of, l.err)
				return
			}
			for _, f := range l.fields {
				walk(of.Field(f.index).Type, of.String()+"."+of.Field(f.index).Name)
			}
		case reflect.Map:
			walk(of.Key(), at)
			walk(of.Elem(), at)
		case reflect.Pointer, reflect.Slice, reflect.Array:
			walk(of.Elem(), at)
		case reflect.Interface:
			if of.NumMethod() == 0 || !slices.ContainsFunc(made, func(one reflect.Type) bool { return one.Implements(of) }) {
				t.Errorf("%s is a %s, which no kind makes", at, of)
			}
		case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
			t.Errorf(`%s, a %s, cannot be carried; if the kind's New sets it for good, tag it kept:"-"`, at, of)
		default:
		}
	}
	for _, root := range append(made, reflect.TypeFor[entry](), reflect.TypeFor[doubt.Doubt]()) {
		walk(root, root.String())
	}
}
