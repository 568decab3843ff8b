package config_test

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func TestContainsTakesAWrittenNull(t *testing.T) {
	tell(t, computing(map[string]string{
		`[contains(["a"], null), contains(["a", null], null), contains([null], "a"), contains([], null)]`: "[false,true,false,false]",
	}))
}

func TestNoUnknownValueReachesARun(t *testing.T) {
	const noValue = "site.hcl:2: error: the expression has no value"
	stories := []story{
		{name: "an output", repo: hclSite("\n" + `output "o" { value = [facts.x] }`), diags: lines(noValue)},
		{name: "a template", repo: repo{"t": "a${facts.x}", "site.hcl": resource("file", "f", `dest = "/f"`, `template = "t"`)}, diags: lines("t:1: error: the expression has no value")},
	}
	for _, attribute := range []string{"shell = facts.x", "groups = [facts.x]", `when = facts.x == "a"`, "for_each = facts.x", "count = facts.x", `shell = try(facts.x, "a")`} {
		stories = append(stories, story{name: attribute, repo: hclSite(resource("user", "u", attribute)), diags: lines(noValue)})
	}
	tell(t, stories, func(options *config.Options) {
		options.Scope.Facts = cty.ObjectVal(map[string]cty.Value{"x": cty.DynamicVal})
	})
}
