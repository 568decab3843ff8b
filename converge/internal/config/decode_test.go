package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func TestPerms(t *testing.T) {
	site := func(perms string) repo {
		return withData(tomlSite("[[file]]\ndest='/a'\nperms="+perms), "plain: 640\nsetgid: 2775", "")
	}
	for written, want := range map[string]step.Perms{
		"644": 0o644, `"644"`: 0o644, `"0644"`: 0o644, "2775": 0o2775, "0o644": 0o644, "0o2775": 0o2775, "420": 0o420, "0": 0,
		`'${{ hiera("plain") }}'`: 0o640,
	} {
		if got := impl[*fileStep](t, mustCompile(t, site(written).options()), 0).Perms; *got != want {
			t.Errorf("perms = %s gives %s, want %s", written, got, want)
		}
	}
	for written, want := range map[string]string{
		"648": "not an octal mode", `"u+x"`: "not an octal mode", "17777": "not an octal mode", "0x1a4": "not an octal mode", "-1": "not an octal mode",
		"true": "expected perms", "0644": `"0644" or 0o644`, `'${{ hiera("setgid") }}'`: "Quote",
	} {
		_, diags := config.Compile(t.Context(), site(written).options())
		expectMessages(t, diags, "site.toml:3:..."+want)
	}
}

func TestAttributes(t *testing.T) {
	digest := strings.Repeat("ab", 32)
	tell(t, []story{
		{name: "case and aliases in TOML", repo: tomlSite("[[File]]\nPath='/a'\nOWNER=1000\nMode=600"), steps: lines(`file./a perms="0600" user="1000"`)},
		{name: "case in HCL", repo: hclSite(resource("user", "u", `Shell = "/a"`)), diags: lines(`unknown attribute "Shell"...Did you mean "shell"?`)},
		{name: "twice by alias", repo: tomlSite("[[file]]\ndest='/a'\npath='/a'"), diags: lines("site.toml:3: error: dest is set twice")},
		{name: "environment", repo: tomlSite("[[exec]]\nname='e'\ncmd='a'\n[exec.env]\nA=1\nb=true"), steps: lines(`exec.e cmd="a" env={"A":"1","b":"true"}`)},
		{name: "shell text in TOML", repo: tomlSite(`exec = [{name='e', cmd='${HOME} %{x} $${{ a }} ${{ {a="}}"}.a }}'}]`), steps: lines(`exec.e cmd="${HOME} %{x} ${{ a }} }}"`)},
		{name: "enum", repo: tomlSite("[[service]]\nname='s'\non_change='relaod'"), diags: lines(`site.toml:3:...Did you mean "reload"?`)},
		{name: "validator", repo: tomlSite("[[user]]\nname='u'\nshell='sh'\nuid=-1"), diags: lines("site.toml:3: error: invalid shell in user.u", "site.toml:4: error: invalid uid")},
		{name: "relative path", repo: tomlSite("[[file]]\ndest='a'"), diags: lines("site.toml:2:...relative")},
		{name: "missing src", repo: tomlSite("[[file]]\ndest='/a'\nsrc='gone'"), diags: lines("site.toml:3: error: cannot read gone")},
		{name: "a host src may come later", repo: tomlSite("[[file]]\ndest='/a'\nsrc='/no/such'"), steps: lines(`file./a src="/no/such"`)},
		{name: "a URL needs a digest", repo: tomlSite("[[file]]\ndest='/a'\nsrc='https://example.com/a'"), diags: lines("site.toml:3:...sha256")},
		{name: "durations", repo: tomlSite(group("g", "timeout = 30", "retries = -1", "retry_delay = 'soon'")), diags: lines(`:3:..."90s"`, ":4:...negative", ":5:...not a duration")},
		{name: "single brackets", repo: tomlSite("[file]\ndest='/a'"), diags: lines("site.toml:1:...Write [[file]]")},
		{name: "block for a map", repo: hclSite(resource("exec", "e", `cmd = "a"`, "env {}")), diags: lines("site.hcl:3:...env = {")},
	})
	pinned := mustCompile(t, tomlSite("[[file]]\ndest='/a'\nsrc='https://example.com/a'\nsha256='"+digest+"'").options())
	if got := impl[*fileStep](t, pinned, 0).Src.SHA256; got != digest {
		t.Errorf("digest = %q", got)
	}
}

func TestCommonAttributes(t *testing.T) {
	site := tomlSite("[[service]]\nname='s'\n" + group("b", "on_failure='stop'", "retries=2", "retry_delay='1s'", "timeout='1h'", "sensitive=true"))
	compiled := mustCompile(t, withData(site, "hpt::on_failure: continue", "").options())
	a, b := compiled.Steps[0], compiled.Steps[1]
	if !a.ContinueOnFailure || a.Retries != 0 || a.RetryDelay != 5*time.Second || a.Timeout != 30*time.Minute || a.Sensitive {
		t.Errorf("defaults: %+v", a)
	}
	if b.ContinueOnFailure || b.Retries != 2 || b.RetryDelay != time.Second || b.Timeout != time.Hour || !b.Sensitive {
		t.Errorf("set: %+v", b)
	}
	if service := impl[*serviceStep](t, compiled, 0); service.OnChange != "restart" || service.Running != nil {
		t.Errorf("service: %+v", service)
	}
	_, diags := config.Compile(t.Context(), withData(site, "\nhpt::on_failure: go", "").options())
	expectMessages(t, diags, "data/common.yaml:2:...stop, continue")
}

func TestDescribe(t *testing.T) {
	want := config.AttributeDoc{Name: "on_change", Type: "string", Default: "restart", Enum: lines("restart", "reload"), Doc: "What a refresh does."}
	if diff := cmp.Diff(want, config.Describe(kinds()[4])[2]); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(lines("src", "template"), config.Describe(kinds()[0])[1].Alternatives); diff != "" {
		t.Error(diff)
	}
	for _, doc := range config.DescribeCommon() {
		if doc.Doc == "" {
			t.Errorf("%s has no doc", doc.Name)
		}
	}
}
