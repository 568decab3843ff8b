package config_test

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

func TestAnUpgradingHostRefusesANumberWhoseTextHasChanged(t *testing.T) {
	const (
		inData   = `data/common.yaml:4: error: 8.0 gave the text "8" before this host's upgrade, and now gives "8.0"; write 8 to keep it`
		inConfig = `site.hcl:1: error: 1.10 gave the text "1.1" before this host's upgrade, and now gives "1.10"`
	)
	stories := computing(map[string]string{
		`"v${hiera("eight")}"`:              inData,
		`format("%v", hiera("eight"))`:      inData,
		`jsonencode([hiera("eight")])`:      inData,
		`try(tostring(hiera("eight")), "")`: inData,
		`"v${1.10}"`:                        inConfig,
		`"v${yamldecode("8.0")}"`:           `<yamldecode>:1: error: 8.0 gave the text "8"`,

		`[hiera("eight") + 1, hiera("eight") == 8, "v${1.5}", "v8.0", hiera("fine")[0], format("%.1f", 2.0)]`: `[9,true,"v1.5","v8.0","v8.0","2.0"]`,
	})
	for name, site := range map[string]string{
		"an attribute": `resource "user" "u" { shell = 1.10 }`,
		"a local":      "locals { v = 1.10 }\n" + resource("user", "u", "groups = [local.v]"),
		"for_each":     `resource "user" "u" { for_each = [1.10] }`,
	} {
		stories = append(stories, story{name: name, repo: hclSite(site), diags: lines(inConfig)})
	}
	for _, source := range []string{"hiera5", "hiera5_json"} {
		site := `data "` + source + `" "d" { key = "eight" }` + "\n" + resource("user", "u", "groups = [data."+source+".d.value]")
		stories = append(stories, story{name: source, repo: withDoubts(hclSite(site)), diags: lines(inData)})
	}
	tell(t, stories, func(options *config.Options) { options.Upgrading = true })
}

func TestAnUpgradingHostRefusesAVariableWhoseTextHasChanged(t *testing.T) {
	facts, err := hieradata.ParseFacts("my.yaml", []byte("php: 8.0\nnetworking: {fqdn: WEB01.example.com}"))
	if err != nil {
		t.Fatal(err)
	}
	site := func(value string, files ...string) repo {
		r := repo{
			"site.hcl": resource("user", "u", `groups = [hiera("v")]`), "data/common.yaml": `v: "` + value + `"`,
			"hiera.yaml": "version: 5\nhierarchy:\n- {name: a, paths: ['%{trusted.hostname}.yaml', 'php%{php}.yaml', common.yaml]}",
		}
		for _, name := range files {
			r["data/"+name] = "other: 1"
		}
		return r
	}
	tell(t, []story{
		{name: "the host's name", repo: site("%{trusted.hostname}"), diags: lines(`data/common.yaml:1: error: %{trusted.hostname} gave "WEB01" before...now gives "web01"`)},
		{name: "a number", repo: site("php%{facts.php}"), diags: lines(`data/common.yaml:1: error: %{facts.php} gave "8" before...now gives "8.0"`)},
		{name: "a new file", repo: site("a", "web01.yaml"), diags: lines("data/web01.yaml...the file is read now")},
		{name: "a lost file", repo: site("a", "php8.yaml"), diags: lines("data/php8.yaml...the file was read before")},
		{name: "the way out", repo: site("%{facts.networking.fqdn}", "php8.yaml", "php8.0.yaml"), steps: lines(`user.u groups=["WEB01.example.com"]`)},
	}, func(options *config.Options) { options.Upgrading, options.Scope = true, hieradata.Scope{Facts: facts} })
}
