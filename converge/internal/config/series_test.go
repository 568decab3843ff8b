package config_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

func TestASeriesGivesEachHostWhatACompileDoes(t *testing.T) {
	files := repo{
		"site.hcl": `imports = ["base.toml"]
			locals { host = facts.networking.hostname }
			module "app" {
				source   = "./app"
				for_each = toset(hiera("apps"))
				label    = "${each.key}-${local.host}"
			}
			data "hiera5" "mode" {
				key   = "mode"
				scope = { environment = "live" }
			}
			output "all" { value = [hiera("deep"), data.hiera5.mode.value, [for app in module.app : app.path]] }
			substrate "engine" {
				alias = "local"
				host  = "unix:///${local.host}"
			}
			` + lan + resource("box", "a", `substrate = "local"`, `link "z" {`, `net = net.lan.id`, `ip = hiera("ip")`, `}`,
			`port = [for p in hiera("ports") : { target = p }]`, `task { src = "motd.tmpl" }`),
		"base.toml": "[[file]]\ndest = '/motd'\ntemplate = 'motd.tmpl'\nvars = {extra = 'base'}\n" +
			"[[exec]]\ncmd = 'true ${{ scope.role }}'\nwhen = '${{ hiera(\"ip\") != \"10.0.0.3\" }}'\n",
		"motd.tmpl":    `${facts.networking.hostname} ${extra} ${hiera("greeting")}`,
		"app/main.hcl": "variable \"label\" {}\noutput \"path\" { value = var.label }\n" + resource("file", "conf", `dest = "/etc/${var.label}"`, `content = file("text")`),
		"app/text":     "text",
		"late.toml":    "[[file]]\ndest = '/motd'\ncontent = 'replaced'\n[[box]]\nname = 'a'\n[[box.port]]\ntarget = 1\n",
		"remote.toml":  "[git.roles]\nurl = '/roles'\nref = '${{ facts.networking.hostname }}'\n",
		"uses.toml":    "[[file]]\ndest = '/role'\nsrc = 'roles://file'\n",
		"typo.toml":    "[[file]]\ndest = '/typo'\nprems = 644\n[[box]]\nname = 'b'\nport = [{ tagret = 1 }]\n",
		"data/common.yaml": "lookup_options: {deep: {merge: deep}, apps: {merge: unique}}\ndeep: {list: [common], map: {a: 1}}\n" +
			"apps: [one]\nmode: common\nip: 10.0.0.2\nports: [80]\ngreeting: 'hi %{facts.networking.hostname}'",
		"data/env/live.yaml":       "mode: 'live %{facts.networking.hostname}'",
		"data/hosts/merged.yaml":   "deep: {list: [own], map: {b: 2}}\napps: [two]\nports: [1, 2]\nip: 10.0.0.3",
		"data/hosts/override.yaml": "hpt::overrides: {file./motd: {vars: {extra: own}}, box.a: {port: [{target: 9}]}, file./none: {perms: '0600'}}",
		"data/hosts/late.yaml":     "hpt::configs: [late.toml]\nhpt::on_failure: continue",
		"data/hosts/resolver.yaml": "hpt::configs: [remote.toml, uses.toml]",
		"data/hosts/unknown.yaml":  "hpt::configs: [uses.toml]",
		"data/hosts/ring.yaml":     "hpt::configs: [remote.toml, uses.toml]\nhpt::rollout: {ring: a}",
		"data/hosts/typo.yaml":     "hpt::configs: [typo.toml]",
		"data/hosts/invalid.yaml":  "ip: nowhere",
		"data/hosts/unparsed.yaml": "a: [",
	}
	sound := lines("plain", "other", "merged", "override", "late", "resolver")
	hosts := append(lines("unknown", "ring", "typo", "invalid", "unparsed"), sound...)
	optionsFor := func(host string) config.Options {
		options := files.options()
		withResources(&options)
		options.Offline, options.Fingerprints = true, true
		options.Scope = hieradata.Scope{
			Facts: cty.ObjectVal(map[string]cty.Value{"networking": cty.ObjectVal(map[string]cty.Value{"hostname": cty.StringVal(host)})}),
			Vars:  map[string]cty.Value{"role": cty.StringVal(host)},
		}
		return options
	}
	describe := func(compiled *desired.State, diags config.Diagnostics) []string {
		all := messages(diags)
		if compiled != nil {
			all = append(append(all, outline(compiled)...), fmt.Sprintf("%#v %v", compiled.Blocks, compiled.Rollout))
			for _, s := range compiled.Steps {
				all = append(all, fmt.Sprintf("%#v %v %t", s.Rendered, s.Reads, s.ContinueOnFailure))
			}
		}
		return all
	}
	want := map[string][]string{}
	for _, host := range hosts {
		compiled, diags := config.Compile(t.Context(), optionsFor(host))
		if want[host] = describe(compiled, diags); (compiled != nil) != slices.Contains(sound, host) {
			t.Fatalf("%s: %q", host, want[host])
		}
	}
	series, random := config.NewSeries(optionsFor("")), rand.New(rand.NewPCG(1, 2))
	for range 100 {
		host := hosts[random.IntN(len(hosts))]
		if diff := cmp.Diff(want[host], describe(series.Compile(t.Context(), optionsFor(host).Scope))); diff != "" {
			t.Fatalf("%s (-compile +series):\n%s", host, diff)
		}
	}
}
