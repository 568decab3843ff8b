package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func TestCommonMistakesInOneRun(t *testing.T) {
	_, diags := config.Compile(t.Context(), repo{
		"data/common.yaml": "a: 1",
		"site.toml": `imports = ["role.hcl"]
[[file]]
dest = "/a"
prems = 644
[[servcie]]
name = "nginx"
[[user]]
for_each = ["a", "b", "c"]
name = '${{ each.key }}'
uid = "many"
shell = '${{ hiera("shell_${each.key}") }}'
notify = ["service.nginx", "file./b"]
[[file]]
dest = "/c"
content = """
line
${{ facts.os.famly }}
"""
[[file]]
dest = "/d"
template = "d.tmpl"
`,
		"d.tmpl": "one\n${port}\n",
		"role.hcl": `resource "exec" "a" {
  script = <<-EOT
    cd ${HOME}
  EOT
  depends_on = [exec.b]
}
resource "exec" "b" {
  cmd        = uper("x")
  depends_on = [exec.a]
}
locals {
  x = local.y
  y = local.x
}`,
	}.options())
	expectMessages(t, diags,
		`role.hcl:3: error: unknown variable "HOME"...$${HOME}`,
		"role.hcl:5: error: steps form a cycle: exec.a -> exec.b -> exec.a...Remove",
		`role.hcl:8: error: unknown function "uper". Did you mean "upper"?`,
		"role.hcl:13: error: references form a cycle: local.x -> local.y -> local.x",
		`site.toml:4: error: unknown attribute "prems" in file./a. Did you mean "perms"?`,
		`site.toml:5: error: unknown kind "servcie". Did you mean "service"?`,
		"site.toml:10: error: invalid uid in user.a: expected a whole number...Write",
		`site.toml:11: error: the Hiera key "shell_a" is not found...data/common.yaml...default`,
		"site.toml:12: error:...file./b, which no file declares",
		`site.toml:17: error: facts.os has no "famly". Did you mean "family"?`,
		`d.tmpl:2: error: unknown variable "port"...vars`,
	)
	if got := diags[4].Source; got != "prems = 644" {
		t.Errorf("source = %q", got)
	}
}

func TestSyntaxErrors(t *testing.T) {
	json := func(text string) repo { return repo{"site.hcl.json": text} }
	tell(t, []story{
		{name: "bare word", repo: tomlSite("[[file]]\n\ndest = /a\n"), diags: lines("site.toml:3: error: invalid TOML...quotes")},
		{name: "open string", repo: tomlSite("[[file]]\ndest = \"/a\nperms = 1\n"), diags: lines("site.toml:2: error: invalid TOML")},
		{name: "duplicate key", repo: tomlSite("[[file]]\ndest = '/a'\n\ndest = '/b'\n\n"), diags: lines("site.toml:4: error: invalid TOML...already")},
		{name: "escape", repo: tomlSite("\n" + `a = "C:\dir"`), diags: lines("site.toml:2: error: invalid TOML...single quotes")},
		{name: "control character", repo: tomlSite("\na = '\x01'"), diags: lines("site.toml:2: error: invalid TOML")},
		{name: "open expression", repo: tomlSite(group("${{ a }", "when = false")), diags: lines("site.toml:2: error: ${{ is not closed")},
		{name: "shell default", repo: hclSite(resource("exec", "e", "script = <<E", "a", "${A:-b}", "E")), diags: lines("site.hcl:4:...$${")},
		{name: "curl format", repo: hclSite(resource("exec", "e", `cmd = "curl -w %{http_code}"`)), diags: lines("site.hcl:2:...%%{")},
		{name: "JSON script", repo: json("{\"exec\": [{\n\"script\": \"a\\nb\\n${HOME}\"}]}"), diags: lines("site.hcl.json:2:...$${HOME}")},
		{name: "JSON shell default", repo: json("{\"exec\": [{\n\"script\": \"a\\nb\\n${A:-b}\"}]}"), diags: lines("site.hcl.json:2:...$${")},
		{name: "JSON comma", repo: json("{\"imports\": [],\n}"), diags: lines("site.hcl.json:2:...comma")},
		{name: "JSON empty", repo: json(""), diags: lines("invalid JSON")},
		{name: "JSON key twice", repo: json(`{"locals": {"a": {"b": 1, "b": 2}}}`), diags: lines(`"b" is set twice`)},
		{name: "try hides no mistake", repo: hclSite(`locals { a = try(local.b, 1) }`), diags: lines("local.b is not declared")},
	})
}

func TestSecretsStayOutOfDiagnostics(t *testing.T) {
	for name, r := range map[string]repo{
		"conversion":        hclSite(`locals { a = tonumber(upper(env("TOKEN"))) }`),
		"parseint":          hclSite(`locals { a = parseint(substr(env("TOKEN"), 0, 9), 10) }`),
		"duplicate key":     hclSite(`locals { a = { for x in [1, 2] : upper(env("TOKEN")) => x } }`),
		"regex":             hclSite(`locals { a = regex("(${env("TOKEN")}", "") }`),
		"Hiera key":         hclSite(`locals { a = hiera(upper(env("TOKEN"))) }`),
		"file name":         hclSite(`locals { a = file(upper(env("TOKEN"))) }`),
		"index":             hclSite(`locals { a = facts[upper(env("TOKEN"))] }`),
		"enum":              hclSite(resource("service", "s", `on_change = upper(env("TOKEN"))`)),
		"validator":         hclSite(resource("user", "u", `shell = upper(env("TOKEN"))`)),
		"src":               hclSite(resource("file", "f", `dest = "/a"`, `src = upper(env("TOKEN"))`)),
		"literal":           hclSite(`locals { a = sensitive("hunter2") + 1 }`),
		"variable":          hclSite("variable \"v\" {\ndefault = \"hunter2\"\ntype = number\nsensitive = true\n}"),
		"tagged":            tomlSite("[[user]]\nname='u'\npassword_hash=['hunter2']"),
		"tagged, misspelt":  tomlSite("[[user]]\nname='u'\npasword_hash='hunter2'"),
		"tagged, unquoted":  tomlSite("[[user]]\nname='u'\npassword_hash=hunter2"),
		"tagged, as a path": tomlSite("[[user]]\nname='u'\nssh_private_key='hunter2'"),
		"sensitive step":    tomlSite("[[exec]]\nsensitive=true\nscript='''\nhunter2 ${{ x }}'''"),
		"template":          {"t": "${tonumber(title(token))}", "site.hcl": resource("file", "f", `dest = "/a"`, `template = "t"`, `vars = { token = env("TOKEN") }`)},
	} {
		_, diags := config.Compile(t.Context(), r.options())
		if shown := strings.ToLower(fmt.Sprint(diags)); !diags.HasErrors() || strings.Contains(shown, "hunter") {
			t.Errorf("%s: %s", name, shown)
		}
	}
}

func TestSecrets(t *testing.T) {
	refused := []story{
		{name: "dest", repo: hclSite(resource("file", "f", `dest = "/${env("TOKEN")}"`)), diags: lines("invalid dest...secret")},
		{name: "name", repo: tomlSite(group(`${{ env("TOKEN") }}`)), diags: lines("invalid name...secret")},
		{name: "when", repo: hclSite(resource("group", "g", `when = env("TOKEN") == ""`)), diags: lines("invalid when...secret")},
		{name: "count", repo: hclSite(resource("group", "g", `count = length(env("TOKEN"))`)), diags: lines("invalid count...secret")},
		{name: "key", repo: hclSite(resource("group", "g", `for_each = [env("TOKEN")]`)), diags: lines("invalid for_each...secret")},
		{name: "keys", repo: hclSite(resource("group", "g", `for_each = split("-", env("TOKEN"))`)), diags: lines("invalid for_each...secret")},
		{name: "args", repo: hclSite(resource("exec", "e", `cmd = "a"`, `args = [env("TOKEN")]`)), diags: lines("invalid args...secret")},
		{name: "a map's values may be", repo: hclSite(resource("user", "u", `for_each = { a = env("TOKEN") }`, "name = each.key", "shell = \"/${each.value}\"")),
			steps: lines(`user.u["a"] name="a" shell=(sensitive)`)},
	}
	tell(t, refused)
	tell(t, refused, offline)

	unset := hclSite(resource("exec", "e", `cmd = env("UNSET")`))
	tell(t, []story{{name: "unset", repo: unset, diags: lines("site.hcl:2:...UNSET is not set")}})
	tell(t, []story{
		{name: "unset offline", repo: unset, steps: lines("exec.e cmd=(sensitive)")},
		{name: "host content offline", repo: hclSite(resource("group", "g", `for_each = fileset("/no/such", "*")`)), diags: lines("warning: group.g is left out")},
	}, offline)

	options := repo{"t": `${base64encode(env("TOKEN"))}`, "site.toml": "[[file]]\ndest='/a'\ntemplate='t'\n[[user]]\nname='u'\npassword_hash='$6$salt'"}.options()
	compiled := mustCompile(t, options)
	rendered := impl[*fileStep](t, compiled, 0).Template.Rendered
	if !rendered.Secret || !compiled.Steps[0].HoldsSecret || !compiled.Steps[1].HoldsSecret || impl[*userStep](t, compiled, 1).Password != "$6$salt" {
		t.Errorf("rendered = %+v, steps = %v", rendered, outline(compiled))
	}
	if got := options.Secrets.Redact(rendered.Value + " $6$salt " + planted); got != "(sensitive) (sensitive) (sensitive)" {
		t.Errorf("redacted = %q", got)
	}
}
