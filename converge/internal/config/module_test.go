package config_test

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func calling(site string) repo {
	return repo{
		"site.hcl":       site,
		"app/2-out.hcl":  `output "home" { value = user.app.home }` + "\n" + resource("group", "g", "name = var.user", "depends_on = [user.app]"),
		"app/1-main.hcl": "variable \"user\" { type = string }\nvariable \"root\" { default = \"/srv\" }\n" + resource("user", "app", "name = var.user", `home = "${var.root}/${var.user}"`),
		"app/app.toml":   "not = 'a config'",
	}
}

func module(name string, attributes ...string) string {
	return "module" + resource("", name, append(attributes, `source = "./app"`)...)[len(`resource ""`):]
}

func TestModules(t *testing.T) {
	steps := func(prefix, user string) []string {
		return lines(prefix+`.user.app name="`+user+`" home="/srv/`+user+`"`, prefix+`.group.g name="`+user+`" <`+prefix+".user.app")
	}
	tell(t, []story{
		{name: "outputs order their users", repo: calling(resource("file", "f", `dest = "${module.m.home}/f"`) + module("m", `user = "al"`)),
			steps: lines(steps("module.m", "al")[0], `file.f dest="/srv/al/f" <module.m.user.app`, steps("module.m", "al")[1])},
		{name: "instances", repo: calling(module("m", `for_each = ["al", "bo"]`, "user = each.key", `when = each.key != "al"`) + `output "o" { value = module.m }`),
			steps: append(steps(`module.m["bo"]`, "bo"), `output o={"bo":{"home":"/srv/bo"}}`)},
		{name: "depending on a module", repo: calling(resource("service", "s", "depends_on = [module.m]", "watch = [module.m[0].group.g]") + module("m", "count = 1", `user = "al"`)),
			steps: lines(steps("module.m[0]", "al")[0], steps("module.m[0]", "al")[1]+" >service.s", "service.s <module.m[0].user.app <module.m[0].group.g")},
		{name: "a module that depends, and notifies the root", repo: repo{
			"site.toml": "[module.m]\nsource='m.toml'\ndepends_on='service.s'\n[[service]]\nname='s'", "m.toml": group("g", "notify='service.s'"),
		}, steps: lines("service.s", "module.m.group.g <service.s >service.s")},
		{name: "switched off", repo: calling(module("m", "when = false", `user = hiera("none")`) + resource("group", "g", `depends_on = [module.m, "module.m.user.app"]`)), steps: lines("group.g")},
		{name: "overridden from Hiera", repo: withData(calling(module("m", `user = "al"`)), "hpt::overrides: {module.m.group.g: {when: false}}", ""), steps: steps("module.m", "al")[:1]},
		{name: "missing variable", repo: calling(module("m")), diags: lines("site.hcl:1: error: module.m needs user")},
		{name: "misspelt variable", repo: calling(module("m", `usr = "al"`)), diags: lines(`site.hcl:2:...Did you mean "user"?`)},
		{name: "wrong type", repo: calling(module("m", "user = []")), diags: lines("site.hcl:2: error: invalid value for module.m.var.user")},
		{name: "unknown output", repo: calling(module("m", `user = "al"`) + "locals { a = module.m.hom }"), diags: lines(`Did you mean "home"?`)},
		{name: "missing source", repo: hclSite(module("m") + "locals { a = module.m.x }"), diags: lines("site.hcl:2: error: cannot read app")},
		{name: "recursion", repo: repo{"site.hcl": module("m"), "app/a.hcl": `module "again" { source = "." }`}, diags: lines("app/a.hcl:1: error: modules form a cycle: app -> app")},
	})
}

func TestVariablesAndLocals(t *testing.T) {
	const declared = "[variable.n]\ntype='number'\n[variable.l]\ntype='list(string)'\n[variable.d]\ndefault=true\n[output.o]\nvalue='${{ [var.n, var.l, var.d] }}'"
	tell(t, []story{
		{name: "typed", repo: tomlSite(declared), steps: lines(`output o=[3,["1"],true]`)},
		{name: "undeclared", repo: tomlSite("[variable.l]\n[variable.m]"), diags: lines("site.toml:2: error: var.m has no value...--var m=", "--var n names no variable")},
	}, func(options *config.Options) { options.Vars = map[string]string{"n": "3", "l": "[1]"} })
	tell(t, []story{
		{name: "any order, across files", repo: layered("a.hcl", "output \"o\" { value = local.a }\nlocals { a = local.b + 1 }", "[locals]\nb = 1"), steps: lines("output o=2")},
		{name: "twice", repo: layered("a.hcl", "locals { a = 1 }", "[locals]\na = 2"), diags: lines("site.toml:3: error: local.a is declared twice...a.hcl:1")},
		{name: "sensitive", repo: hclSite("output \"o\" {\nvalue = 1\nsensitive = true\n}"), steps: lines("output o=(sensitive)")},
		{name: "each outside for_each", repo: hclSite("locals { a = each.key }"), diags: lines("each cannot be used here")},
		{name: "unset attribute", repo: hclSite(resource("user", "u") + `output "o" { value = [try(user.u.home, "-"), user.u.id, user.u.name] }`), steps: lines("user.u", `output o=["-","user.u","u"]`)},
	})
}
