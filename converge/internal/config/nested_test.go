package config_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func TestNestedBlocksAreTheSameInEverySpelling(t *testing.T) {
	want := lines(lanStep, `box.a link=[{"name":"z","net":"net.lan"},{"ip":"10.0.0.2","name":"ip","net":"net.lan"}] port=[{"target":80}]`+
		` task=[{"type":"b"},{"env":{"A":"1"},"type":"a"},{"type":"b"}] provider={"engine":{"command":[]}} <net.lan`)
	const tomlLan = "[[net]]\nname = 'lan'\ncidr = '10.0.0.0/24'\n"
	tell(t, []story{
		{name: "HCL", steps: want, repo: hclSite(lan + resource("box", "a", `link "z" { net = net.lan.id }`, `task "b" {}`, `port { target = 80 }`,
			"link \"ip\" {\nnet = net.lan\nip = \"10.0.0.2\"\n}", `task "a" { env = { A = 1 } }`, `task { type = "b" }`, `provider "engine" { command = [] }`))},
		{name: "JSON", steps: want, repo: repo{"site.hcl.json": `{"resource": {"net": {"lan": {"cidr": "10.0.0.0/24"}}, "box": {"a": {
			"link": {"//": "note", "z": {"net": "${net.lan.id}"}, "ip": {"//": "note", "net": "lan", "ip": "10.0.0.2"}},
			"port": {"target": 80}, "task": [{"b": {}}, {"a": {"env": {"A": "1"}}}, {"type": "b"}], "provider": {"engine": {"command": []}}}}}}`}},
		{name: "TOML", steps: want, repo: tomlSite(tomlLan + `[[box]]
			name = "a"
			port = [{ Target = 80 }]
			[[box.link]]
			name = "z"
			net = "net.lan"
			[[box.link]]
			name = "ip"
			net = '${{ net.lan.name }}'
			ip = "10.0.0.2"
			[[box.task.b]]
			[[box.task.a]]
			env.A = "1"
			[[box.task.b]]
			[box.provider.engine]
			command = []`)},
		{name: "from Hiera", steps: want, repo: repo{
			"site.hcl":         lan + resource("box", "a", `link = hiera("links")`, `port = [for p in [80] : { target = p }]`, `task = [{ b = {} }, { type = "a", env = { A = 1 } }, null, { b = {} }]`),
			"data/common.yaml": "links: [{name: z, net: lan}, {name: ip, net: lan, ip: 10.0.0.2}]\nhpt::overrides: {box.a: {provider: {engine: {command: []}}}}",
		}},
		{name: "a later file replaces all blocks of one name", steps: lines(`box.a port=[{"target":3}] task=[]`), repo: repo{
			"site.toml": "imports = ['base.hcl']\n[[box]]\nname = 'a'\ntask = []\n[[box.port]]\ntarget = 3",
			"base.hcl":  resource("box", "a", "port { target = 1 }", "port { target = 2 }", "task {}"),
		}},
	}, withResources)
}

func TestNestedBlocksReachTheStruct(t *testing.T) {
	compiled := compileResources(t, repo{"motd": "", "site.hcl": resource("box", "a", "port { target = 80 }", `provider "engine" { command = [] }`,
		"task {\nsrc = \"motd\"\npassword = env(\"TOKEN\")\n}", `lifecycle { ignore_changes = [links, "port"] }`) + resource("box", "b", `provider "engine" {}`, "prune = false")})
	a, b := impl[*boxStep](t, compiled, 0), impl[*boxStep](t, compiled, 1)
	if a.Ports[0] != (portBlock{80, "tcp"}) || a.Tasks[0].Type != "run" || a.Tasks[0].Src.Path != "motd" || a.Tasks[0].Password != planted || a.Provider.VM != nil {
		t.Errorf("decoded %+v", a)
	}
	if cleared, omitted := a.Provider.Engine.Command, b.Provider.Engine.Command; cleared == nil || len(cleared) > 0 || omitted != nil {
		t.Errorf("[] gave %#v, and nothing gave %#v", cleared, omitted)
	}
	if a.Address != "box.a" || a.WorkDir != "" || !slices.Equal(a.Ignored, lines("link", "port")) {
		t.Errorf("self is %+v", a.Self)
	}
	if first := compiled.Steps[0]; !first.Prune || !first.HoldsSecret || first.Lenient != nil || compiled.Steps[1].Prune {
		t.Errorf("steps are %+v and %+v", first, compiled.Steps[1])
	}
}

func TestMistakesInNestedBlocksNameTheirLine(t *testing.T) {
	box := func(body ...string) repo { return hclSite(lan + resource("box", "a", body...)) }
	const good = `link "a" { net = "lan" }`
	tell(t, []story{
		{name: "unknown field", repo: box(good, "link \"b\" {\nnte = 1\n}"), diags: lines(`site.hcl:7: error: unknown attribute "nte" in link "b" of box.a...`)},
		{name: "unknown field in a step that is off", repo: box("when = false", "port { targt = 1 }"), diags: lines(`site.hcl:6: ...Did you mean "target"?`)},
		{name: "unknown field in TOML", repo: tomlSite("[[box]]\nname = 'a'\n[box.provider.engine]\ncomand = []"), diags: lines(`site.toml:4: ...in provider "engine" of box.a...Did you mean "command"?`)},
		{name: "unknown field in JSON", repo: repo{"site.hcl.json": "{\"resource\": {\"box\": {\"a\": {\"port\": [{\"target\": 1},\n{\"targt\": 1}]}}}}"}, diags: lines(`site.hcl.json:2: ...Did you mean "target"?`)},
		{name: "unknown field in a computed block", repo: box(`port = [for p in [1] : { targt = p }]`), diags: lines(`site.hcl:5: ...Did you mean "target"?`)},
		{name: "unknown block", repo: box(`lnik "a" {}`, `dynamic "port" {}`), diags: lines(`site.hcl:5: ...unknown block "lnik"...Did you mean "link"?`, "site.hcl:6: ...[for x in")},
		{name: "unknown choice", repo: box(`provider "engnie" {}`), diags: lines(`site.hcl:5: error: unknown provider "engnie" in box.a. Did you mean "engine"?`)},
		{name: "no choice", repo: box(`provider {}`), diags: lines("site.hcl:5: ...needs engine or vm")},
		{name: "two choices", repo: box(`provider "engine" {}`, `provider "vm" { kernel = "/k" }`), diags: lines("site.hcl:6: ...there is more than one")},
		{name: "required", repo: box(good, `link "b" {}`, `link { net = "lan" }`), diags: lines(`site.hcl:6: error: link "b" of box.a needs net`, "site.hcl:7: ...needs name")},
		{name: "label twice", repo: box(good, good), diags: lines(`site.hcl:6: error: link "a" of box.a is declared twice...site.hcl:5`)},
		{name: "label too many", repo: box(`port "x" { target = 1 }`), diags: lines("site.hcl:5: ...wrong number of labels")},
		{name: "type", repo: box("port {\ntarget = 1\nprotocol = \"tpc\"\n}"), diags: lines(`site.hcl:7: error: invalid protocol in port of box.a`)},
		{name: "no block", repo: box(`port = 80`), diags: lines("site.hcl:5: ...expected a block, found a number")},
		{name: "a map has no order", repo: box(`link = { b = { net = "lan" }, a = { net = "lan" } }`), diags: lines("site.hcl:5: ...has no order...each with its name")},
		{name: "binary", repo: box(`provider "engine" { command = [sensitive(base64decode("/w=="))] }`), diags: lines("site.hcl:5: ...not UTF-8 text...base64")},
		{name: "missing content", repo: box(`task { src = "nothing" }`), diags: lines("site.hcl:5: ...does not exist")},
		{name: "validator", repo: box(good, "link \"b\" {\nnet = \"lan\"\nip = \"x\"\n}", "provider \"engine\" {\ncommand = [1, 2, 3]\n}"),
			diags: lines(`site.hcl:8: error: invalid ip in link "b" of box.a: it is no address`, `site.hcl:11: error: invalid command in provider "engine" of box.a: it is too long`)},
		{name: "survey", repo: box("count = 2", "link \"b\" {\nnet = \"lan\"\nip = \"10.0.0.1\"\n}"), diags: lines(`site.hcl:8: error: invalid ip in link "b" of box.a[1]: box.a[0] has it too`)},
		{name: "ignore_changes", repo: box("lifecycle {\nignore_changes = [lniks]\n}"), diags: lines(`site.hcl:6: ...Did you mean "links"?`)},
	}, withResources)
}

func TestOfflineAResourceIsJudgedByWhatIsKnown(t *testing.T) {
	link := func(name, ip string) string { return "link \"" + name + "\" {\nnet = \"lan\"\nip = " + ip + "\n}" }
	tell(t, []story{
		{name: "unknown values", repo: hclSite(lan + resource("box", "a", link("a", `env("A")`), link("b", `env("B")`), link("c", `"x"`))),
			diags: lines(`site.hcl:15: error: invalid ip in link "c"`)},
		{name: "unknown blocks", repo: hclSite(resource("box", "a", `link = jsondecode(file("/etc/links.json"))`)), steps: lines("box.a link=(sensitive)")},
	}, withResources, offline)
}

func TestASecretInABlockIsNotQuoted(t *testing.T) {
	options := hclSite(resource("box", "a", `task { password = ["in the clear"] }`)).options()
	withResources(&options)
	if _, diags := config.Compile(t.Context(), options); len(diags) != 1 || strings.Contains(diags[0].Source, "clear") {
		t.Errorf("got %+v", diags)
	}
}
