package config_test

import (
	"testing"
)

func linkTo(net string) string { return "link \"a\" { net = " + net + " }" }

func TestReferences(t *testing.T) {
	linked := func(address, net string) string {
		return address + ` link=[{"name":"a","net":"` + net + `"}] <` + net
	}
	const data = "data \"net\" \"lan\" { name = \"found\" }\n"
	tell(t, []story{
		{name: "a bare name orders", repo: hclSite(resource("box", "a", linkTo(`"lan"`)) + lan), steps: lines(lanStep, linked("box.a", "net.lan"))},
		{name: "an instance", repo: hclSite(resource("box", "a", linkTo(`"n[0]"`)) + resource("net", "n", "count = 1", `cidr = "x"`)),
			steps: lines(`net.n[0] cidr="x"`, linked("box.a", "net.n[0]"))},
		{name: "a module sees its own first, and an id keeps its meaning", repo: repo{
			"site.hcl": lan + resource("net", "wan", `cidr = "w"`) + "module \"m\" {\nsource = \"m.hcl\"\nouter = net.lan.id\n}",
			"m.hcl": "variable \"outer\" {}\n" + lan + resource("box", "own", linkTo(`"net.lan"`)) + resource("box", "given", linkTo("var.outer")) +
				resource("box", "computed", `link = [{ name = "a", net = var.outer }]`) + resource("box", "up", linkTo(`"wan"`)),
		}, steps: lines(lanStep, `net.wan cidr="w"`, "module.m."+lanStep, linked("module.m.box.own", "module.m.net.lan"),
			linked("module.m.box.given", "net.lan"), linked("module.m.box.computed", "net.lan"), linked("module.m.box.up", "net.wan"))},
		{name: "a path", repo: hclSite(resource("box", "a", `provider "vm" { kernel = "/boot/k" }`)), steps: lines(`box.a provider={"vm":{"kernel":"/boot/k"}}`)},
		{name: "undeclared", repo: hclSite(lan + resource("box", "a", linkTo(`"lna"`))), diags: lines(`site.hcl:5: ...no net or data.net is called "lna"...lan`)},
		{name: "wrong kind", repo: hclSite(resource("group", "g") + resource("box", "a", linkTo("group.g.id"))), diags: lines("site.hcl:5: ...names group.g, which is no net or data.net")},
		{name: "ambiguous", repo: hclSite(lan + data + resource("box", "a", linkTo(`"lan"`))), diags: lines(`site.hcl:6: ..."lan" could mean net.lan or data.net.lan`)},
		{name: "switched off", repo: hclSite(resource("net", "lan", "when = false") + resource("box", "a", linkTo("net.lan.id"))), diags: lines("site.hcl:5: ...switched off")},
		{name: "secret", repo: hclSite(resource("box", "a", linkTo(`env("TOKEN")`))), diags: lines("site.hcl:2: ...cannot be a secret")},
		{name: "a broken target is one mistake", repo: hclSite(resource("box", "a", linkTo(`"lan"`)) + resource("net", "lan")), diags: lines("site.hcl:4: ...needs cidr")},
		{name: "itself", repo: hclSite(resource("box", "a", `provider "vm" { kernel = "a" }`)), diags: lines("site.hcl:2: ...names the step itself")},
		{name: "cycle", repo: hclSite(resource("box", "a", `provider "vm" { kernel = "b" }`) + resource("box", "b", `provider "vm" { kernel = "a" }`)), diags: lines("steps form a cycle: box.a -> box.b -> box.a")},
	}, withResources)
}

func TestSubstrates(t *testing.T) {
	substrate := func(alias string) string { return "substrate \"engine\" { alias = \"" + alias + "\" }\n" }
	on := func(name, value string) string { return resource("box", name, "substrate = "+value) }
	const local = ` substrate="substrate.engine.local"`
	tell(t, []story{
		{name: "every spelling", repo: hclSite(on("a", "substrate.engine.local") + on("b", `"engine"`) + on("c", `"substrate.engine.local"`) + substrate("local")),
			steps: lines("box.a"+local, "box.b"+local, "box.c"+local)},
		{name: "from a module", repo: repo{"site.toml": "[substrate.engine]\nalias = 'local'\n[module.m]\nsource = 'm.hcl'", "m.hcl": on("a", "substrate.engine.local") + on("b", `"engine"`)},
			steps: lines("module.m.box.a"+local, "module.m.box.b"+local)},
		{name: "no block", repo: hclSite(on("a", `"engine"`)), steps: lines(`box.a substrate="substrate.engine.default"`)},
		{name: "ambiguous", repo: hclSite(substrate("x") + substrate("y") + on("a", `"engine"`)), diags: lines("site.hcl:4: ...could mean substrate.engine.x or substrate.engine.y")},
		{name: "unknown alias", repo: hclSite(substrate("local") + on("a", "substrate.engine.locl")), diags: lines(`site.hcl:3: ...Did you mean "engine.local"?`)},
		{name: "unknown type", repo: hclSite("substrate \"engin\" {}\n" + on("a", "substrate.engin.x")), diags: lines(`site.hcl:1: ...Did you mean "engine"?`)},
		{name: "no alias", repo: hclSite(`substrate "engine" {}`), diags: lines("site.hcl:1: ...needs alias")},
		{name: "twice", repo: hclSite(substrate("x") + substrate("x")), diags: lines("site.hcl:2: ...declared twice")},
	}, withResources)

	compiled := compileResources(t, repo{
		"site.hcl":  "imports = [\"base.toml\"]\n" + substrate("local") + on("a", `"local"`),
		"base.toml": "[substrate.engine]\nalias = 'local'\nhost = 'unix:///mine'",
	})
	if got, ok := impl[*boxStep](t, compiled, 0).Substrate.Target.(*engineSubstrate); !ok || got.Host != "unix:///mine" {
		t.Errorf("the substrate is %+v", got)
	}
}

func TestAKindsDataSource(t *testing.T) {
	site := func(name string) repo {
		return hclSite("data \"net\" \"n\" { name = \"" + name + "\" }\noutput \"cidr\" { value = data.net.n.cidr }\n" + resource("box", "a", linkTo("data.net.n.id")))
	}
	const box = `box.a link=[{"name":"a","net":"data.net.n"}]`
	tell(t, []story{
		{name: "read", repo: site("found"), steps: lines(box, `output cidr="10.9.0.0/24"`)},
		{name: "an instance", repo: hclSite("data \"net\" \"n\" {\nfor_each = [\"a[b\"]\nname = each.key\n}\n" + resource("box", "a", linkTo(`data.net.n["a[b"]`))),
			steps: lines(`box.a link=[{"name":"a","net":"data.net.n[\"a[b\"]"}]`)},
		{name: "missing", repo: site("missing"), diags: lines("site.hcl:1: error: cannot read data.net.n: there is no such network")},
		{name: "a result cannot be set", repo: hclSite("data \"net\" \"n\" {\nname = \"a\"\ncidr = \"x\"\n}"), diags: lines(`site.hcl:3: ...unknown attribute "cidr"`)},
	}, withResources)
	tell(t, []story{{name: "not read offline", repo: site("missing"), steps: lines(box, "output cidr=(sensitive)")}}, withResources, offline)

	if got, ok := impl[*boxStep](t, compileResources(t, site("found")), 0).Links[0].Net.Target.(*netData); !ok || got.CIDR != "10.9.0.0/24" {
		t.Errorf("the link's target is %+v", got)
	}
}
