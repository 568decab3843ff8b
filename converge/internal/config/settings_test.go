package config_test

import (
	"testing"
	"time"
)

func TestTheAgentsOwnHieraKeys(t *testing.T) {
	site := func(data string) repo { return repo{"site.toml": group("g"), "data/common.yaml": data} }
	for data, want := range map[string]time.Duration{"a: b": 2 * time.Minute, "hpt::lifeline: 30s": 30 * time.Second, "hpt::lifeline: false": 0} {
		if got := mustCompile(t, site(data).options()); got.Lifeline != want || !got.Rollback {
			t.Errorf("%s gives lifeline %s and rollback %t", data, got.Lifeline, got.Rollback)
		}
	}
	for data, want := range map[string]time.Duration{"a: b": 10 * time.Minute, "hpt::probation: 2h": 2 * time.Hour, "hpt::probation: false": 0} {
		if got := mustCompile(t, site(data).options()).Probation; got != want {
			t.Errorf("%s gives probation %s", data, got)
		}
	}
	if mustCompile(t, site("hpt::rollback: false").options()).Rollback {
		t.Error("hpt::rollback: false leaves it on")
	}
	tell(t, []story{
		{name: "lifeline", repo: site("hpt::lifeline: -1s"), diags: lines("common.yaml:1: ...hpt::lifeline...not a duration")},
		{name: "probation", repo: site("hpt::probation: 600"), diags: lines("common.yaml:1: ...hpt::probation...expected a duration")},
		{name: "rollback", repo: site("hpt::rollback: never"), diags: lines("common.yaml:1: ...hpt::rollback...expected a bool")},
		{name: "rollout", repo: site("hpt::rollout: 3"), diags: lines("common.yaml:1: ...hpt::rollout")},
	})
}

func TestChecksStayOutOfThePasses(t *testing.T) {
	check := resource("check", "up")
	tell(t, []story{
		{name: "waiting for one", repo: hclSite(check + resource("group", "g", `depends_on = ["check.up"]`)), diags: lines("site.hcl:5: ...check.up changes nothing")},
		{name: "notifying one", repo: hclSite(check + resource("group", "g", `notify = ["check.up"]`)), diags: lines("site.hcl:5: ...check.up changes nothing")},
		{name: "one that watches", repo: hclSite(resource("group", "g") + resource("check", "up", `watch = ["group.g"]`)), diags: lines("site.hcl:5: ...check.up changes nothing")},
		{name: "a pattern leaves it out", repo: hclSite(check + resource("group", "g", `depends_on = ["*"]`)), steps: lines("check.up", "group.g")},
	}, withResources)
}
