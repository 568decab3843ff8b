package config_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// awkwardText is made of what the syntaxes treat specially.
func awkwardText() *rapid.Generator[string] {
	pieces := lines("a", " ", "\t", "\n", `"`, "'", `\`, `\n`, "$", "%", "{", "}", "${", "%{", "${{", "}}", "#", "//", "é", "日本", "~", "ZWNobwo=", "<<E")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(drawn []string) string { return strings.Join(drawn, "") })
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func escapeHCL(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text)
}
func escapeTOML(text string) string { return strings.ReplaceAll(text, "${{", "$${{") }

// A spelling is one value in each syntax.
type spelling struct{ toml, hcl, json string }

func plain(text string) spelling { return spelling{text, text, text} }

func literal(text string) spelling {
	return spelling{quote(escapeTOML(text)), quote(escapeHCL(text)), quote(escapeHCL(text))}
}

func computed(expr string) spelling {
	return spelling{quote("${{ " + expr + " }}"), expr, quote("${" + expr + "}")}
}

type block struct {
	kind, name string
	attributes map[string]spelling
}

func drawBlock(t *rapid.T, i int, earlier []block) block {
	text := literal(awkwardText().Draw(t, "text"))
	either := func(options ...spelling) spelling { return rapid.SampledFrom(options).Draw(t, "value") }
	b := rapid.SampledFrom([]block{
		{"file", fmt.Sprint("f", i), map[string]spelling{"dest": literal(fmt.Sprint("/f", i)), "content": text, "mode": either(plain("644"), plain("2775"), literal("0600"), spelling{"0o640", "0640", "640"}), "owner": either(plain("1000"), computed("scope.role"))}},
		{"user", fmt.Sprint("u", i), map[string]spelling{"groups": either(plain(`["g1", "g2"]`), literal("g3"), computed(`[for n in [4, 5] : "g${n}"]`)), "uid": either(plain("7"), computed("3 + 4"), computed("null"))}},
		{"group", fmt.Sprint("g", i), map[string]spelling{}},
		{"exec", "", map[string]spelling{"script": text, "count": either(plain("2"), plain("1")), "env": {"{A = " + text.toml + "}", "{A = " + text.hcl + "}", `{"A": ` + text.json + "}"}}},
	}).Draw(t, "step")
	if rapid.Bool().Draw(t, "conditional") {
		b.attributes["when"] = either(plain("false"), computed(`facts.os.family == "Debian"`))
	}
	if len(earlier) > 0 {
		if other := rapid.SampledFrom(earlier).Draw(t, "other"); other.name != "" {
			address := other.kind + "." + other.name
			b.attributes["notify"] = either(literal(address), computed("["+address+"]"))
		}
	}
	return b
}

func spell(blocks []block) []repo {
	var toml, hcl, objects []string
	for _, b := range blocks {
		var inHCL, inJSON []string
		if toml = append(toml, "[["+b.kind+"]]"); b.name != "" {
			toml = append(toml, "name = "+quote(b.name))
		}
		for _, name := range slices.Sorted(maps.Keys(b.attributes)) {
			value := b.attributes[name]
			toml = append(toml, name+" = "+value.toml)
			inHCL, inJSON = append(inHCL, name+" = "+value.hcl), append(inJSON, quote(name)+": "+value.json)
		}
		hcl = append(hcl, resource(b.kind, b.name, inHCL...))
		objects = append(objects, fmt.Sprintf("{%q: {%q: {%s}}}", b.kind, b.name, strings.Join(inJSON, ", ")))
	}
	return []repo{tomlSite(strings.Join(toml, "\n")), hclSite(strings.Join(hcl, "")), {"site.hcl.json": `{"resource": [` + strings.Join(objects, ",\n") + "]}"}}
}

func TestEverySyntaxCompilesTheSame(t *testing.T) {
	check(t, func(t *rapid.T) {
		var blocks []block
		for i := range rapid.IntRange(1, 8).Draw(t, "steps") {
			blocks = append(blocks, drawBlock(t, i, blocks))
		}
		var first []string
		for i, site := range spell(blocks) {
			compiled := mustCompile(t, site.options())
			got := outline(compiled)
			for _, s := range compiled.Steps {
				if file, ok := s.Impl.(*fileStep); ok {
					got = append(got, fmt.Sprint(file.Dest, *file.Content, *file.Perms, file.User))
				}
			}
			if i == 0 {
				first = got
			} else if diff := cmp.Diff(first, got); diff != "" {
				t.Fatalf("TOML differs from %v:\n%s", site, diff)
			}
		}
	})
}

func TestScriptsKeepTheirBytes(t *testing.T) {
	check(t, func(t *rapid.T) {
		script := awkwardText().Draw(t, "script") + "\n"
		sites := []repo{hclSite(resource("exec", "e", "script = <<EOT\n"+escapeHCL(script)+"EOT"))}
		if !strings.Contains(script, "'''") {
			sites = append(sites, tomlSite("[[exec]]\nscript = '''\n"+escapeTOML(script)+"'''"))
		}
		for _, value := range []spelling{literal(script), computed(`base64decode("` + base64.StdEncoding.EncodeToString([]byte(script)) + `")`)} {
			sites = append(sites, spell([]block{{"exec", "e", map[string]spelling{"script": value}}})...)
		}
		for _, site := range sites {
			if got := impl[*execStep](t, mustCompile(t, site.options()), 0).Script.Value; got != script {
				t.Fatalf("%v gives %q, want %q", site, got, script)
			}
		}
	})
}

func TestDamagedConfigsNeverPanic(t *testing.T) {
	check(t, func(t *rapid.T) {
		for _, site := range spell([]block{drawBlock(t, 0, nil), drawBlock(t, 1, nil)}) {
			for name, text := range site {
				from := rapid.IntRange(0, len(text)).Draw(t, "from")
				to := rapid.IntRange(from, min(from+5, len(text))).Draw(t, "to")
				site[name] = text[:from] + rapid.StringOfN(rapid.RuneFrom([]rune("[]{}()\"'$%.,=\n\\0a")), 0, 3, -1).Draw(t, "damage") + text[to:]
			}
			if _, diags := config.Compile(t.Context(), site.options()); strings.Contains(fmt.Sprint(diags), "internal error") {
				t.Fatalf("%v: %v", site, diags)
			}
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	for _, steps := range []int{1000, 10_000} {
		blocks := make([]block, steps)
		for i := range blocks {
			blocks[i] = block{"file", fmt.Sprint("f", i), map[string]spelling{
				"dest": literal(fmt.Sprint("/srv/f", i)), "content": literal(strings.Repeat("some_key = some_value_0001\n", 29)),
				"perms": plain("644"), "user": literal("app"), "group": literal("app"),
			}}
		}
		for i, site := range spell(blocks) {
			b.Run(fmt.Sprint(lines("toml", "hcl", "json")[i], "/", steps), func(b *testing.B) {
				options := site.options()
				b.ReportAllocs()
				for b.Loop() {
					mustCompile(b, options)
				}
			})
		}
	}
}
