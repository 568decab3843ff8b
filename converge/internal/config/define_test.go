package config_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps"
)

const (
	scripts = "get = \"true\"\nset = \"true\"\nremove = \"true\"\n"
	// pair takes up lines 1 to 8.
	pair = "[kind.pair]\nid = \"key\"\n" + scripts + "attribute.key = {}\nattribute.value = { required = true }\nattribute.token = { sensitive = true }\n"
)

// defining adds the real kind for kind blocks, with a library that holds pair.
func defining(options *config.Options) {
	all := steps.Kinds()
	definer := all[slices.IndexFunc(all, func(kind *step.Kind) bool { return kind.Define != nil })]
	definer.Library = fstest.MapFS{"pairs.toml": {Data: []byte(pair)}}
	options.Kinds = append(options.Kinds, definer)
}

func kindWith(settings string) repo { return tomlSite("[kind.thing]\n" + scripts + settings) }

func TestKindBlocks(t *testing.T) {
	const use = "[[pair]]\nkey = \"a\"\nvalue = \"b\"\n"
	want := lines(`pair.a key="a" value="b"`)
	tell(t, []story{
		{name: "toml", repo: tomlSite(pair + use), steps: want},
		{name: "hcl", steps: want, repo: hclSite("kind \"pair\" {\nid = \"key\"\n" + scripts + "attribute \"key\" {}\nattribute \"value\" {}\n}\n" +
			"resource \"pair\" {\nkey = \"a\"\nvalue = \"b\"\n}")},
		{name: "json", steps: want, repo: repo{"site.hcl.json": `{"resource": {"pair": {"a": {"key": "a", "value": "b"}}},
			"kind": {"pair": {"id": "key", "get": "true", "set": "true", "attribute": {"key": {}, "value": {"type": "string"}}}}}`}},
		{name: "defined by a later sibling", repo: repo{"site.toml": `imports = ["use.toml", "kind.toml"]`, "use.toml": use, "kind.toml": pair}, steps: want},
		{name: "imported twice", repo: repo{"site.toml": `imports = ["hpt://pairs", "use.toml"]`, "use.toml": "imports = [\"hpt://pairs\"]\n" + use}, steps: want},
		{name: "an empty list of its steps", repo: tomlSite("imports = [\"hpt://pairs\"]\npair = []")},
		{name: "modules", steps: lines(`module.m[0].pair.a key="a" value="b"`), repo: repo{
			"site.toml": "imports = [\"hpt://pairs\"]\n[module.m]\nsource = \"m.toml\"\ncount = 1", "m.toml": "imports = [\"hpt://pairs\"]\n" + use}},
		{name: "overridden and referred to", steps: lines(`pair.a key="a" value="c"`, `group.c <pair.a`), repo: repo{
			"site.toml":        "imports = [\"hpt://pairs\"]\n" + use + group("${{ pair.a.value }}"),
			"data/common.yaml": "hpt::overrides: {pair.a: {value: c}}"}},
		{name: "named apart from its id", repo: tomlSite(pair + use + `name = "own"`), steps: lines(`pair.own key="a" value="b"`)},
		{name: "absent needs only the id", repo: tomlSite(pair + "[[pair]]\nkey = \"a\\nb\"\nabsent = true"), steps: lines(`pair."a\nb" key="a\nb" absent=true`)},
		{name: "an id of several parts", steps: lines(`thing.x/7 port=7 name="x"`, `thing.x/8 port=8 name="x"`, `thing.y`),
			repo: kindWith("id = [\"name\", \"port\"]\nattribute.port = { type = \"number\", default = 1 }\n" +
				"[[thing]]\nname = \"x\"\nport = '${{ each.key }}'\nfor_each = [7, 8]\n[[thing]]\nname = \"y\"")},
		{name: "attributes called as the settings of one", steps: lines(`thing.x default="d" type="t" name="x"`),
			repo: kindWith("[kind.thing.attribute.default]\n[kind.thing.attribute.type]\n[[thing]]\nname = \"x\"\ndefault = \"d\"\ntype = \"t\"")},
	}, defining)
}

func TestMistakesInStepsOfDefinedKinds(t *testing.T) {
	using := func(settings string) repo { return tomlSite(pair + "[[pair]]\n" + settings) }
	typed := func(attribute, value string) repo {
		return kindWith("attribute.a = { " + attribute + " }\n[[thing]]\nname = \"x\"\na = " + value)
	}
	tell(t, []story{
		{name: "attribute", repo: using("key = \"a\"\nvalu = \"b\""), diags: lines(`site.toml:11: ...unknown attribute "valu" in pair.a. Did you mean "value"?`)},
		{name: "required", repo: using(`key = "a"`), diags: lines("site.toml:9: ...pair.a needs value")},
		{name: "no id", repo: using(`value = "a"`), diags: lines("site.toml:9: ...needs key")},
		{name: "secret id", repo: using("value = \"a\"\nkey = '${{ env(\"TOKEN\") }}'"), diags: lines("site.toml:11: ...it cannot be a secret")},
		{name: "ignored id", repo: using("key = \"a\"\nvalue = \"a\"\nlifecycle.ignore_changes = [\"key\"]"), diags: lines("which the step cannot do without")},
		{name: "one thing twice", repo: using("key = \"a\"\nvalue = \"b\"\n[[pair]]\nname = \"n\"\nkey = \"a\"\nvalue = \"c\""), diags: lines("site.toml:12: ...both manage...They differ in value")},
		{name: "two things at one address", diags: lines("site.toml:2: ...thing.x/y is also the address of another thing, at base.toml:8"), repo: repo{
			"base.toml": "[kind.thing]\nid = [\"name\", \"a\", \"b\"]\n" + scripts + "attribute.a = {}\nattribute.b = {}\n[[thing]]\nname = \"x\"\na = \"y\"",
			"site.toml": "imports = [\"base.toml\"]\n[[thing]]\nname = \"x\"\nb = \"y\""}},
		{name: "kind", repo: tomlSite(pair + "[[pairs]]"), diags: lines(`site.toml:9: ...unknown kind "pairs". Did you mean "pair"?`)},
		{name: "single brackets", repo: tomlSite(pair + "[pair]"), diags: lines("site.toml:9: ...Write [[pair]]")},
		{name: "not imported", repo: tomlSite("[[pair]]"), diags: lines(`unknown kind "pair". Add "hpt://pairs" to imports.`)},
		{name: "import", repo: tomlSite("imports = [\"hpt://pair\"]\n[[thing]]"), diags: lines(`site.toml:1: ...has no hpt://pair. Did you mean "hpt://pairs"?`)},
		{name: "number", repo: typed(`type = "number"`, `"many"`), diags: lines("site.toml:8: ...expected a number")},
		{name: "enum", repo: typed(`type = "set", enum = ["read"]`, `["raed"]`), diags: lines(`site.toml:8: ...Did you mean "read"?`)},
		{name: "pattern", repo: typed(`pattern = "[a-z]+"`, `"a b"`), diags: lines("site.toml:8: ...it does not match [a-z]+")},
		{name: "zero byte", repo: typed("", `"\u0000"`), diags: lines("site.toml:8: ...it holds a zero byte")},
		{name: "an item that a variable would split", diags: lines("site.toml:9: ...would make two of it in HPT_A"),
			repo: kindWith("refresh = 'echo \"$HPT_A\"'\nattribute.a.type = \"list\"\n[[thing]]\nname = \"x\"\na = [\"1\\n2\"]")},
		{name: "no remove", repo: tomlSite("[kind.thing]\nget = \"true\"\nset = \"true\"\n[[thing]]\nname = \"x\"\nabsent = true\nprune = true"),
			diags: lines("site.toml:7: ...cannot be removed")},
	}, defining)
}

func TestMistakesInKindBlocks(t *testing.T) {
	const use = "\n[[thing]]\nname = \"x\""
	tell(t, []story{
		{name: "built in", repo: tomlSite("[kind.file]\n" + scripts), diags: lines(`site.toml:1: ...the kind "file" is built in`)},
		{name: "reserved", repo: tomlSite("[kind.facts]\n" + scripts), diags: lines(`site.toml:1: ...a kind cannot be called "facts"`)},
		{name: "no name", repo: tomlSite("[kind.My-Kind]\n" + scripts), diags: lines(`site.toml:1: ..."My-Kind" cannot name a kind`)},
		{name: "twice", repo: tomlSite("imports = [\"hpt://pairs\"]\n" + pair), diags: lines("site.toml:2: ...kind.pair is declared twice...hpt://pairs:1")},
		{name: "no set", repo: tomlSite("[kind.thing]\nget = \"true\"" + use), diags: lines("site.toml:1: ...kind.thing needs set")},
		{name: "no get", repo: tomlSite("[kind.thing]\nset = \"true\"" + use), diags: lines("site.toml:1: ...needs get or list")},
		{name: "setting", repo: kindWith("reversibl = true" + use), diags: lines(`site.toml:5: ...Did you mean "reversible"?`)},
		{name: "type", repo: kindWith(`attribute.a.type = "strng"` + use), diags: lines(`site.toml:5: ...Did you mean "string"?`)},
		{name: "common attribute", repo: kindWith("attribute.timeout = {}" + use), diags: lines(`site.toml:5: ...cannot have an attribute called "timeout"`)},
		{name: "variable", repo: kindWith("attribute.repo = {}" + use), diags: lines("site.toml:5: ...scripts already get HPT_REPO")},
		{name: "id", repo: kindWith(`id = "key"` + use), diags: lines(`site.toml:5: ...the kind has no attribute "key"`)},
		{name: "default", repo: kindWith(`attribute.a = { type = "bool", default = "yes" }` + use), diags: lines("site.toml:5: ...invalid default...expected a bool")},
		{name: "pattern", repo: kindWith(`attribute.a.pattern = "("` + use), diags: lines("site.toml:5: ...missing closing )")},
		{name: "secret in a script", repo: kindWith(`refresh = 'x ${{ env("TOKEN") }}'` + use), diags: lines("site.toml:5: ...it cannot be a secret")},
		{name: "data that is reversible", repo: kindWith("holds_data = true\nreversible = true"), diags: lines("site.toml:6: ...contradicts holds_data")},
	}, defining)
}

func TestHostsOfASeriesMayDefineOneKindDifferently(t *testing.T) {
	options := repo{
		"site.toml": "imports = ['${{ scope.role }}.toml']\n[[thing]]\nname = \"x\"\na = \"1\"",
		"web.toml":  "[kind.thing]\n" + scripts + `attribute.a.type = "number"`,
		"db.toml":   "[kind.thing]\n" + scripts + `attribute.a.type = "list"`,
	}.options()
	defining(&options)
	series, scope := config.NewSeries(options), options.Scope
	var got []string
	for _, role := range lines("web", "db", "web") {
		scope.Vars = map[string]cty.Value{"role": cty.StringVal(role)}
		compiled, diags := series.Compile(t.Context(), scope)
		expectMessages(t, diags)
		got = append(got, outline(compiled)...)
	}
	if diff := cmp.Diff(lines(`thing.x a=1 name="x"`, `thing.x a=["1"] name="x"`, `thing.x a=1 name="x"`), got); diff != "" {
		t.Error(diff)
	}
}
