package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func hieraData() repo {
	return repo{
		"data/common.yaml":    "tags: {team: ops, tier: 1, nested: {a: b}}\nopts: [-a, 2]\non: yes\nport: 80\nenabled: true",
		"data/env/live.yaml":  "tags: {env: live}",
		"data/zones/CET.yaml": "port: 81",
	}
}

// asking outputs one data source, under a provider with the given body.
func asking(provider, dataType string, attributes ...string) repo {
	r := hieraData()
	r["site.hcl"] = fmt.Sprintf("data %q \"d\" {\n%s\n}\noutput \"o\" { value = data.%[1]s.d.value }\nprovider \"hiera5\" {\n%[3]s\n}", dataType, strings.Join(attributes, "\n"), provider)
	return r
}

func TestHiera5(t *testing.T) {
	const provider = "scope = {\nenvironment = \"live\"\nfacts = \"{timezone=>'CET'}\"\n}\nmerge = \"deep\""
	tell(t, []story{
		{name: "string", repo: asking(provider, "hiera5", `key = "port"`), steps: lines(`output o="81"`)},
		{name: "bool", repo: asking("", "hiera5_bool", `key = "enabled"`), steps: lines("output o=true")},
		{name: "array", repo: asking("", "hiera5_array", `key = "opts"`), steps: lines(`output o=["-a","2"]`)},
		{name: "hash", repo: asking(provider, "hiera5_hash", `key = "tags"`), steps: lines(`output o={"env":"live","team":"ops","tier":"1"}`)},
		{name: "json", repo: asking("", "hiera5_json", `key = "tags"`), steps: lines(`output o="{\"nested\":{\"a\":\"b\"},\"team\":\"ops\",\"tier\":1}"`)},
		{name: "own merge", repo: asking(provider, "hiera5_hash", `key = "tags"`, `merge = "first"`), steps: lines(`output o={"env":"live"}`)},
		{name: "own scope", repo: asking(provider, "hiera5", `key = "port"`, `scope = { facts = "{timezone=>'UTC'}" }`), steps: lines(`output o="80"`)},
		{name: "default", repo: asking("", "hiera5", `key = "none"`, "default = 5"), steps: lines(`output o="5"`)},
		{name: "JSON default", repo: asking("", "hiera5_json", `key = "none"`, `default = "[1]"`), steps: lines(`output o="[1]"`)},
		{name: "missing", repo: asking("", "hiera5", `key = "none"`), diags: lines("site.hcl:2:...not found...data/common.yaml")},
		{name: "wrong type", repo: asking("", "hiera5", `key = "tags"`), diags: lines("site.hcl:2:...it is a map")},
		{name: "wrong merge", repo: asking("", "hiera5", `key = "port"`, `merge = "all"`), diags: lines("site.hcl:3: error: invalid merge")},
		{name: "unknown type", repo: asking("", "hiera5_hsh", `key = "port"`), diags: lines(`Did you mean "hiera5_hash"?`)},
		{name: "hiera()", repo: withData(hclSite(`output "o" { value = [hiera("l"), hiera("l", [], "unique"), hiera("none", null), try(hiera("none"), 0)] }`), "l: [1]", "l: [2]"),
			steps: lines("output o=[[2],[2,1],null,0]")},
		{name: "an unquoted mode", diags: lines("data/common.yaml:1: error:...0640"), repo: withData(hclSite(`data "hiera5" "m" { key = "m" }`+"\n"+
			resource("file", "f", `dest = "/f"`, "perms = data.hiera5.m.value")), "m: 0640", "")},
		{name: "an unquoted mode that became text", diags: lines("data/common.yaml:1: error:...0640"),
			repo: withData(hclSite(resource("file", "f", `dest = "/f"`, `perms = "0${hiera("m")}"`)+resource("file", "g", `dest = "/g"`, `perms = tostring(hiera("m"))`)), "m: 0640", "")},
		{name: "try does not hide broken data", repo: withData(hclSite(`locals { a = try(hiera("a"), 0) }`), "a: \"%{nosuch('x')}\"", ""), diags: lines("data/common.yaml:1: error")},
	})
}

func TestHiera5ConfigAtHome(t *testing.T) {
	home := repo{"hiera.yaml": hieraYAML, "data/common.yaml": "port: 99"}.write(t)
	tell(t, []story{{name: "tilde", repo: asking(`config = "~/hiera.yaml"`, "hiera5", `key = "port"`), steps: lines(`output o="99"`)}},
		func(options *config.Options) { options.LookupEnv = func(string) (string, bool) { return home, true } })
}
