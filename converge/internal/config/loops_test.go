package config_test

import (
	"fmt"
	"strings"
	"testing"
)

// largeValues declares lists, sets and maps of size items.
func largeValues(size int) string {
	var names, ports, users strings.Builder
	for i := range size {
		fmt.Fprintf(&names, "\"n%d\",", i)
		fmt.Fprintf(&ports, "%d,", i)
		fmt.Fprintf(&users, "n%d = { uid = %[1]d, keys = [%s] }\n", i, strings.Repeat(`"k",`, i%3))
	}
	return fmt.Sprintf("locals {\nnames = [%s]\nports = [%s]\nusers = {\n%s}\nset = toset(local.names)\n}\n", &names, &ports, &users)
}

// inLoop is a config that compiles only if holds is true of each name x and its position i.
func inLoop(size int, holds string) repo {
	return hclSite(largeValues(size) + fmt.Sprintf("locals { ok = [for i, x in local.names : [true][(%s) ? 0 : 1]] }\n", holds))
}

// Allocations stand in for time, since they do not vary with the machine's load.
func TestALoopOverLargeValuesIsLinear(t *testing.T) {
	for _, holds := range []string{
		`element(local.names, i) == x && element(local.names, i - length(local.names)) == x`,
		`contains(local.names, x) && !contains(local.names, "${x}!") && contains(local.ports, i) && !contains(local.ports, i - 1000)`,
		`index(local.names, x) == i && index(local.ports, i) == i`,
		`contains(keys(local.users), x) && contains(local.set, x) && length(local.set) > i`,
		`contains(split(",", join(",", concat(local.names, ["more"]))), x)`,
		`(i % 2 == 0 ? local.users : {}) != null && length(i % 2 == 0 ? local.names : []) == (i % 2 == 0 ? length(local.names) : 0)`,
		`merge(local.users, { more = 1 })[x].uid == i && local.users != {} && local.users != null`,
		`try(local.users, {})[x].uid == i && can(local.names)`,
	} {
		cost := func(size int) float64 {
			options := inLoop(size, holds).options
			return testing.AllocsPerRun(1, func() { mustCompile(t, options()) })
		}
		if usual, large := cost(40), cost(400); large > 12*usual {
			t.Errorf("%s: %.0f allocations, and %.0f for ten times as much", holds, usual, large)
		}
	}
}

func TestALargeListIsSearchedByTheUsualRules(t *testing.T) {
	search := func(expr string) repo { return hclSite(largeValues(40) + "locals { a = " + expr + " }\n") }
	tell(t, []story{
		{name: "lookalike", repo: search(`[for x in [1, 2, "3"] : contains(local.ports, x)]`), diags: lines("never equals")},
		{name: "missing", repo: search(`[for x in ["n1", "n2", "none"] : index(local.names, x)]`), diags: lines("does not hold")},
		{name: "fraction", repo: search(`element(local.names, 0.5)`), diags: lines("invalid index")},
		{name: "no common type", repo: search(`true ? local.users : { a = 1 }`), diags: lines("consistent")},
	})
	for _, value := range []string{
		`contains(local.names, sensitive(x))`, `element(sensitive(local.names), i)`, `(true ? local.names : sensitive([]))[i]`,
	} {
		compiled := mustCompile(t, hclSite(largeValues(40)+`output "o" { value = [for i, x in local.names : `+value+`][39] }`).options())
		if got := compiled.Outputs[0].Value; !got.IsMarked() {
			t.Errorf("%s is %#v, which is no secret", value, got)
		}
	}
}
