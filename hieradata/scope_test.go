package hieradata_test

import (
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

func object(t *testing.T, yaml string) cty.Value {
	t.Helper()
	v, err := hieradata.ParseFacts("object.yaml", []byte(yaml))
	must(t, err)
	return v
}

func TestScope(t *testing.T) {
	facts := object(t, `{role: web, trusted: {certname: forged}, os: {family: Suse, release: {major: "15"}},
networking: {fqdn: a.b.example, hostname: a, domain: b.example}}`)
	vars := object(t, "{role: db, environment: test, facts: {role: x}}").AsValueMap()
	for want, scope := range map[string]hieradata.Scope{
		"web web Suse15 a.b.example a.b.example a b.example production": {Facts: facts},
		"db web Suse15 a.b.example h.example h example test":            {Facts: facts, Vars: vars, Host: "h.example"},
		"db x Suse15  a.b.example a b.example test":                     {Facts: facts, Replace: vars},
		"       production": {},
	} {
		options := files{"data/common.yaml": `k: "%{role} %{facts.role} %{::osfamily}%{operatingsystemmajrelease} %{facts.fqdn}
  %{trusted.certname} %{trusted.hostname} %{trusted.domain} %{environment}"`}.options()
		options.Scope = scope
		wantValue(t, options, "k", `"`+want+`"`)
	}
}

func TestSecretInScope(t *testing.T) {
	options := files{"data/common.yaml": `k: "x%{db.pin}"`}.options()
	options.Scope.Replace = map[string]cty.Value{"db": secret.Mark(object(t, "pin: 12"))}
	if !wantValue(t, options, "k", `"x12"`).Value.IsMarked() {
		t.Error("the value is not a secret")
	}
	options.FS = files{"hiera.yaml": "version: 5\nhierarchy: [{name: a, path: '%{db.pin}'}]"}.options().FS
	_, err := lookup(options, "k")
	wantError(t, err, "hiera.yaml:2", "secret")
}

func TestParseScopeValue(t *testing.T) {
	for text, want := range map[string]string{
		"live":              `"live"`,
		"010":               `"010"`,
		"{timezone=>'CET'}": `{"timezone":"CET"}`,
		`{ 'a b' => [1, 2.5, undef, x,], c=>{d=>true} }`: `{"a b":[1,2.5,null,"x"],"c":{"d":true}}`,
		`['it\'s\n', "a\tb"]`:                            `["it's\\n","a\tb"]`,
	} {
		v, err := hieradata.ParseScopeValue(secret.Mark(cty.StringVal(text)))
		must(t, err)
		if got := asJSON(t, v); got != want || !v.IsMarked() {
			t.Errorf("%s = %#v, want %s as a secret", text, v, want)
		}
	}
	for _, text := range []string{"{a: 1}", "{a=>}", "[1 2]", "['a", "[1] x", "[", strings.Repeat("[", 1<<20)} {
		if _, err := hieradata.ParseScopeValue(cty.StringVal(text)); err == nil {
			t.Errorf("%.20s was accepted", text)
		}
	}
}
