package config_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
)

// asWeb2 compiles for the host web2, in a fleet that exports others as "backend".
func asWeb2(others exports.Values) func(*config.Options) {
	return func(options *config.Options) {
		options.Scope.Host = "web2"
		options.Exports = func(_ context.Context, _, name string) (exports.Values, error) {
			switch name {
			case "backend":
				return others, nil
			case "down":
				return nil, errors.New("the bucket is down")
			}
			return exports.Values{}, nil
		}
	}
}

func TestExportsInEverySyntax(t *testing.T) {
	for name, site := range map[string]repo{
		"TOML": tomlSite("[export.backend]\nvalue = {ip = '10.0.0.2', weight = '${{ 1 + 1 }}'}\n[export.off]\nwhen = false\nvalue = '${{ facts.none }}'"),
		"HCL":  hclSite("export \"backend\" {\nvalue = {ip = \"10.0.0.2\", weight = 2}\n}\nexport \"off\" {\nwhen = false\nvalue = local.broken\n}\nlocals { broken = facts.none }"),
		"JSON": {"site.hcl.json": `{"export": {"backend": {"value": {"ip": "10.0.0.2", "weight": 2}}, "off": {"when": "${1 > 2}", "value": 1}}}`},
	} {
		want := map[string]string{"backend": `{"ip":"10.0.0.2","weight":2}`}
		if got := config.ExportedJSON(mustCompile(t, site.options())); !maps.Equal(got, want) {
			t.Errorf("%s exports %v", name, got)
		}
	}
}

func TestReadingExports(t *testing.T) {
	own := func(attributes string) string { return "export \"backend\" {\n" + attributes + "\n}\n" }
	reading := func(expression string) string { return resource("file", "f", `dest = "/f"`, "content = "+expression) }
	content := func(text string) []string { return lines(`file.f dest="/f" content="` + text + `"`) }
	all := reading(`join(" ", values(exports("backend")))`)
	tell(t, []story{
		{name: "its own is that of this compile", repo: hclSite(all + own(`value = "new"`)), steps: content("${local.x} new 8.0")},
		{name: "and gone once it is off", repo: hclSite(all + own("when = false\nvalue = 1")), steps: content("${local.x} 8.0")},
		{name: "its own keeps its spelling", repo: hclSite(all + own(`value = 2.0`)), steps: content("${local.x} 2.0 8.0")},
		{name: "nobody's", repo: hclSite(reading(`jsonencode(exports("other"))`)), steps: content("{}")},
		{name: "in a module's template", repo: repo{
			"site.hcl": "module \"m\" { source = \"./m\" }\n" + own(`value = "new"`), "m/t": `${exports("backend").web2}`, "m/main.hcl": reading(`templatefile("t")`),
		}, steps: lines(`module.m.file.f dest="/f" content="new"`)},
		{name: "try does not hide an outage", repo: hclSite(reading(`jsonencode(try(exports("down"), {}))`)), diags: lines("site.hcl:3: ...the bucket is down")},
		{name: "a cycle", repo: hclSite(own(`value = length(exports("backend"))`)), diags: lines("references form a cycle: export.backend -> export.backend")},
		{name: "too early", repo: hclSite(`imports = keys(exports("backend"))`), diags: lines("site.hcl:1: ...exports() cannot be used here")},
		{name: "no name", repo: hclSite(reading(`jsonencode(exports("../x"))`)), diags: lines(`site.hcl:3: ..."../x" cannot name an export`)},
	}, asWeb2(exports.Values{"web1": `"${local.x}"`, "web2": `"old"`, "web3": "8.0"}))
}

func TestWhatCannotBeExported(t *testing.T) {
	exporting := func(expression string) repo { return hclSite("export \"x\" {\nvalue = " + expression + "\n}") }
	secrets := []story{
		{name: "a secret", repo: exporting(`{ token = "a${env("TOKEN")}" }`), diags: lines("site.hcl:2: ...a secret cannot be exported")},
		{name: "a URL with one", repo: exporting(`["https://ann:opensesame@db/x"]`), diags: lines("site.hcl:2: ...a URL with a password")},
		{name: "null", repo: exporting(`{ port = null }`), diags: lines("site.hcl:2: ...holds a null")},
		{name: "too large", repo: exporting(`"` + strings.Repeat("a", 20_000) + `"`), diags: lines("site.hcl:2: ...the limit is 16384")},
		{name: "no value", repo: hclSite(`export "x" {}`), diags: lines("site.hcl:1: ...value")},
		{name: "no name", repo: hclSite(`export "a/b" { value = 1 }`), diags: lines(`site.hcl:1: ..."a/b" cannot name an export`)},
		{name: "twice", repo: hclSite("export \"x\" { value = 1 }\nexport \"x\" { value = 2 }"), diags: lines("site.hcl:2: ...export.x is declared twice")},
		{name: "in a module", repo: repo{"site.hcl": `module "m" { source = "./m" }`, "m/main.hcl": `export "x" { value = 1 }`}, diags: lines("m/main.hcl:1: ...a module cannot have an export")},
	}
	tell(t, secrets)
	tell(t, secrets, offline)
}

func TestAnswersAreInputs(t *testing.T) {
	digest := func(others exports.Values) string {
		options := hclSite(`output "o" { value = exports("backend") }`).options()
		asWeb2(others)(&options)
		read := mustCompile(t, options).Inputs.Exports
		if len(read) != 1 || read[0].Name != "backend" {
			t.Fatalf("the inputs list %v", read)
		}
		return read[0].Digest
	}
	if one := digest(exports.Values{"web1": "1"}); one != digest(exports.Values{"web1": "1"}) || one == digest(exports.Values{"web1": "2"}) {
		t.Error("the digest does not follow the answer")
	}
}
