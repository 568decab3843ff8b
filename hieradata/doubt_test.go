package hieradata_test

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

const jsonLevel = "version: 5\nhierarchy: [{name: j, path: k.json, data_hash: json_data}]"

// wantWarning checks that h has one warning, or none if place is empty.
func wantWarning(t *testing.T, h *hieradata.Hiera, place, cause string) {
	t.Helper()
	switch warnings := h.Warnings(); {
	case place == "" && len(warnings) == 0:
	case place != "" && len(warnings) == 1:
		wantError(t, warnings[0], place, cause)
	default:
		t.Errorf("got the warnings %v, want %s: %s", warnings, place, cause)
	}
}

func TestDoubtfulDataGivesPuppetsAnswerWithAWarning(t *testing.T) {
	const knockouts = "{strategy: deep, knockout_prefix: --}"
	common := func(text string) files { return files{"data/common.yaml": text} }
	merging := func(strategy, host, common string) files {
		return files{"data/host.yaml": host, "data/common.yaml": common + "\nlookup_options: {k: {merge: " + strategy + "}}"}
	}
	for name, c := range map[string]struct {
		files              files
		want, place, cause string
	}{
		"null":               {common("k:"), "null", "data/common.yaml:1", "null"},
		"digits":             {common("k: [8.0, 0.5, 1.10]"), "[8,0.5,1.1]", "data/common.yaml:1", "1.10 is read as the number 1.1"},
		"a long fraction":    {common("k: 0.12345678901234567890"), "0.12345678901234568", "data/common.yaml:1", "is read as"},
		"a sign":             {common("k: +4930123"), "4930123", "data/common.yaml:1", "+4930123"},
		"as a String":        {common("k: 1.10\nlookup_options: {k: {convert_to: String}}"), `"1.1"`, "data/common.yaml:1", "1.10"},
		"Ruby's exponent":    {common("k: \"%{lookup('n')}\"\nn: 0.00001"), `"1.0e-05"`, "data/common.yaml:2", "0.00001"},
		"an exponent":        {files{"hiera.yaml": jsonLevel, "data/k.json": `{"k": 1e3}`}, "1000", "data/k.json:1", "1e3"},
		"twice in JSON":      {files{"hiera.yaml": jsonLevel, "data/k.json": "{\"k\": 1,\n\"k\": 2}"}, "2", "data/k.json:2", "twice"},
		"twice in eyaml":     {files{"data/host.yaml": "k: 1\nk: 2"}, "2", "data/host.yaml:2", "twice"},
		"three times":        {common("k: 1\nk: 2\nk: 2"), "2", "data/common.yaml:2", "twice"},
		"twice around <<":    {common("k:\n a: 1\n <<: {b: 1}\n a: 2"), `{"a":2,"b":1}`, "data/common.yaml:4", "twice"},
		"as text and number": {common("k:\n 1: a\n '1': b"), `{"1":"b"}`, "data/common.yaml:3", "twice"},
		"by interpolation":   {common("k:\n production: a\n '%{environment}': b"), `{"production":"b"}`, "data/common.yaml:3", "twice"},
		"lookup_options":     {common("k: 1\nlookup_options: {k: {merge: unique}}\nlookup_options: {}"), "1", "data/common.yaml:3", "twice"},
		"unset in a key":     {common("k: {'a%{b}': 1}"), `{"a":1}`, "data/common.yaml:1", "%{b} is unset"},
		"an alias of none":   {common("k: \"%{alias('b')}\""), `""`, "data/common.yaml:1", "finds no value"},
		"unset the 2nd time": {common("k: \"%{lookup('b')}\"\nb: \"%{literal('%')}{h}\""), `""`, "data/common.yaml:2", "%{h} is unset"},
		"another scheme":     {common("k: a ENC[GPG,YWJj]"), `"a ENC[GPG,YWJj]"`, "data/common.yaml:1", "does not decrypt"},
		"ciphertext, pulled": {files{"data/host.yaml": "k: \"%{lookup('b')}\"", "data/common.yaml": "b: ENC[AGE,YWJj]"}, `"ENC[AGE,YWJj]"`, "data/common.yaml:1", "does not decrypt"},
		"above <<":           {common("k:\n a: 1\n b: 1\n <<: {a: 2, b: 1}"), `{"a":2,"b":1}`, "data/common.yaml:2", "the << on line 4 overrides"},
		"no as text":         {common("k: \"%{lookup('b')}\"\nb: no"), `"false"`, "data/common.yaml:2", "no is read as the boolean false"},
		"no as a boolean":    {common("k: no"), "false", "", ""},
		"curly quotes":       {common("k: “web”"), `"“web”"`, "data/common.yaml:1", "curly quotes"},
		"a zero-width space": {common("k:\n- web\u200b"), "[\"web\u200b\"]", "data/common.yaml:2", "U+200B"},
		"typography":         {common("k: [it’s “fine”, \"“a”\", 10\u00a0GB]"), "[\"it’s “fine”\",\"“a”\",\"10\u00a0GB\"]", "", ""},
		"a tag":              {common("k: !vault |\n  6231\n  3365"), `"6231\n3365"`, "data/common.yaml:1", "read as a YAML tag"},
		"saved as .yml":      {files{"data/host.yml": "k: 2", "data/common.yaml": "k: 1"}, "1", "data/host.yml", "looks for host.yaml"},
		"both extensions":    {files{"hiera.yaml": "version: 5\nhierarchy: [{name: a, paths: [a.yaml, a.yml]}]", "data/a.yml": "k: 1"}, "1", "", ""},
		"not a hash":         {files{"data/host.yaml": "k:2", "data/common.yaml": "k: 1"}, "1", "data/host.yaml:1", "holds a string, not a hash"},
		"only in a list":     {common("- k: 1"), "null", "data/common.yaml:1", "holds a list, not a hash"},
		"an empty list":      {files{"data/host.yaml": "[]", "data/common.yaml": "k: 1"}, "1", "", ""},
		"a second document":  {common("k: 1\n---\nk: 2"), "1", "data/common.yaml:3", "second YAML document"},
		"only in the third":  {common("---\n---\n---\nk: 2"), "null", "data/common.yaml:4", "second YAML document"},
		"options in another": {common("k: 1\n---\nlookup_options: {}"), "1", "data/common.yaml:3", "second YAML document"},
		"others in another":  {common("k: 1\n---\nb: 2\n---\n"), "1", "", ""},

		"a knockout first":     {merging(knockouts, "k: {a: {b: [--x, y, z]}}", "k: {c: 1}"), `{"a":{"b":["z"]},"c":1}`, "data/host.yaml:1", "drops other items"},
		"a knockout last":      {merging(knockouts, "k: {a: {b: [y, z, --x]}}", "k: {c: 1}"), `{"a":{"b":["y","z"]},"c":1}`, "", ""},
		"under a deep merge":   {merging("deep", "k: {a: [1]}", "k:\n a: [2]\n a: []"), `{"a":[1]}`, "data/common.yaml:3", "twice"},
		"null on top":          {merging("deep", "k:\n a: 1\n a:", "k: {a: 2}"), `{"a":2}`, "data/host.yaml:3", "twice"},
		"under a hash merge":   {merging("hash", "k: {a: 1}", "k: {b: 1}\nk: {}"), `{"a":1}`, "data/common.yaml:2", "twice"},
		"under a unique merge": {merging("unique", "k: [1]", "k: [2]\nk: []"), `[1]`, "data/common.yaml:2", "twice"},
		"equal as numbers":     {merging("unique", "k: [1.1]", "k: [1.10]"), `[1.1]`, "data/common.yaml:1", "1.10"},
		"overridden":           {merging("deep", "k: {a: 1}", "k: {a: '%{b}'}"), `{"a":1}`, "", ""},
		"another key":          {common("k: 1\nb: 1\nb: 2\nc:\n1.10: x"), "1", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := open(t, c.files.options())
			result, err := h.Lookup("k", hieradata.Merge{})
			must(t, err)
			if got := asJSON(t, result.Value); got != c.want || result.Value.ContainsMarked() {
				t.Errorf("got %#v, want %s", result.Value, c.want)
			}
			wantWarning(t, h, c.place, c.cause)
		})
	}
}

func TestDoubtsInFactsFiles(t *testing.T) {
	for name, c := range map[string]struct{ text, line, cause string }{
		"f.toml": {"a = 1.1\n[t]\nn = [{ v = 8.0 },\n{ v = 1.10 }]", "4", "1.10"},
		"g.toml": {"a = 493\n\nmode = 0o755", "3", "0o755"},
		"f.json": {"{\"a\": 1,\n\"b\": 2.50}", "2", "2.50"},
		"f.txt":  {"role=web\nrole=db", "2", "twice"},
		"g.txt":  {"a=\"“b”\"\nrole=‘web’", "2", "curly quotes"},
		"f.yaml": {"a: 1\npassword: ENC[AGE,YWJj]", "2", "never decrypted"},
	} {
		facts, err := hieradata.ParseFacts(name, []byte(c.text))
		must(t, err)
		if found := doubt.Check(facts); len(found) != 1 {
			t.Errorf("%s has the doubts %v", name, found)
		} else {
			wantError(t, found[0], name+":"+c.line, c.cause)
		}
	}
}

func TestADoubtfulChoiceOfFiles(t *testing.T) {
	const byVersion = "version: 5\nhierarchy: [{name: a, path: '%{v}.yaml'}]"
	for _, c := range []struct{ config, facts, place, cause string }{
		{byVersion, "v: 1.10", "facts.yaml:1", "1.10"},
		{byVersion, "v: a\nv: b", "facts.yaml:2", "twice"},
		{byVersion + "\nhierarchy: []", "v: a", "hiera.yaml:3", "twice"},
		{"version: 5\nhierarchy: [{name: a, mapped_paths: [v, x, '%{x}.yaml']}]", "v: [a]\nv: []", "facts.yaml:2", "twice"},
		{byVersion, "v: 8.0\nother: 1.10", "", ""},
		{byVersion, "v:", "", ""},
	} {
		options := files{"hiera.yaml": c.config}.options()
		var err error
		options.Scope.Facts, err = hieradata.ParseFacts("facts.yaml", []byte(c.facts))
		must(t, err)
		h := open(t, options)
		if wantWarning(t, h, c.place, c.cause); (h.Doubt() != nil) != (c.place != "") {
			t.Errorf("%q: the doubt is %v", c.facts, h.Doubt())
		}
	}
}

func TestTheCertnameIsInLowerCase(t *testing.T) {
	const config = "version: 5\nhierarchy:\n- {name: a, path: 'hosts/%{trusted.certname}.yaml'}\n- {name: b, glob: '%{trusted.hostname}/*.yaml'}\n- {name: c, path: common.yaml}"
	for name, c := range map[string]struct {
		files       files
		want, place string
	}{
		"in values":     {files{"data/common.yaml": "k: '%{trusted.hostname} %{trusted.domain} %{clientcert} %{fqdn}'"}, `"web1 example.com web1.example.com WEB1.Example.com"`, ""},
		"lower case":    {files{"data/hosts/web1.example.com.yaml": "k: 1"}, "1", ""},
		"its own case":  {files{"data/hosts/WEB1.Example.com.yaml": "k: 1"}, "null", "data/hosts/WEB1.Example.com.yaml"},
		"in a glob":     {files{"data/WEB1/a.yaml": "k: 1"}, "null", "data/WEB1/a.yaml"},
		"both, alike":   {files{"data/WEB1/a.yaml": "k: 1", "data/web1/a.yaml": "k: 1"}, "1", ""},
		"both, unalike": {files{"data/WEB1/a.yaml": "k: 1", "data/web1/a.yaml": "k: 2"}, "2", "data/WEB1/a.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["hiera.yaml"] = config
			options := c.files.options()
			options.Scope.Facts = object(t, "networking: {fqdn: WEB1.Example.com}")
			wantValue(t, options, "k", c.want)
			wantWarning(t, open(t, options), c.place, "lower case")
		})
	}
	options := files{"data/common.yaml": "k: '%{trusted.certname} %{trusted.hostname}'"}.options()
	options.Scope.Vars = map[string]cty.Value{"trusted": object(t, "certname: DB1.X")}
	wantValue(t, options, "k", `"db1.x db1"`)
}

func TestAScopeValueThatSelectsNoFile(t *testing.T) {
	data := files{
		"hiera.yaml": `version: 5
hierarchy:
  - {name: site role, path: "%{site.name}/role-%{role}.yaml"}
  - {name: role, path: "roles/%{::role}.yaml"}
  - {name: site, glob: "sites/%{site.name}/*.yaml"}
  - {name: teams, mapped_paths: [teams, team, "teams/%{team}.yaml"]}
  - {name: rack, path: "racks/%{rack}.yaml"}
  - {name: host, path: "hosts/%{trusted.certname}.yaml"}`,
		"data/roles/web.yaml": "", "data/roles/database.yaml": "", "data/ams/role-cache.yaml": "", "data/sites/fra/a.yaml": "", "data/teams/ops.yaml": "",
	}
	for scope, want := range map[string]struct{ line, cause string }{
		"{role: web, unused: x, teams: [ops], trusted: {certname: a}}": {},
		"{role: cache, site: {name: ams}}":                             {},
		"role: wbe":                                                    {"hiera.yaml:4", `role = "wbe" selects no data file, such as data/roles/wbe.yaml; the nearest value that would is "web"`},
		"role: Web":                                                    {"hiera.yaml:4", `would is "web"`},
		"site: {name: fr}":                                             {"hiera.yaml:5", `would is "fra"`},
		"teams: [ops, opps]":                                           {"hiera.yaml:6", `teams = "opps"`},
		"rack: 3":                                                      {"hiera.yaml:7", "such as data/racks/3.yaml; correct it, or add that file"},
	} {
		t.Run(scope, func(t *testing.T) {
			options := data.options()
			options.Scope.Vars = object(t, scope).AsValueMap()
			wantWarning(t, open(t, options), want.line, want.cause)
		})
	}
}
