package config_test

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// doubtful has one kind of doubtful value on each line.
const doubtful = `none:
ann: {keys: , shell: /bin/sh}
holes: [a, ~]
eight: 8.0
tenth: 1.10
clock: 03:00
mode: 0755
spaced: 1_000
hex: 0x1F
versions: [7.4, 8.0, 1.10]
app: {port: 80, rule: "%{HTTP_HOST}"}
twice: {a: 1}
twice: {b: 2}
inner: {ok: 1, k: 1, k: 2}
sealed: ENC[AGE,YWJj]
via: "v%{lookup('tenth')}"
keyed: {1.10: a}
gone: "%{lookup('nothing')}"
ports: {8.0: new, 8: old}
fine: ["v%{lookup('eight')}", "%%{}{HTTP_HOST}", "ENC[AGE,...]", "ENC%{}[AGE,YWJj]", 1e3, 0.00001, 123456789012345678901234567890]
same: {k: 1, k: 1}
base: &base {a: 1, b: 1}
merged: {<<: *base, <<: {c: 1}, b: 2}
alias: "%{alias('none')}"
pin: 0123
ssh: {root: no, pam: On, dns: False}
lookup_options: {pin: {convert_to: Sensitive}}
`

// The patterns of the errors about those lines.
const (
	noneIsNull  = "data/common.yaml:1: error: the value is null"
	keysIsNull  = "data/common.yaml:2: error: the value is null"
	holeIsNull  = "data/common.yaml:3: error: the value is null"
	tenthIsRead = `data/common.yaml:5: error: 1.10 is read as the number 1.1...Write "1.10" in quotes`
	isTwice     = `data/common.yaml:13: error: the key "twice" is written twice, so its value on line 12 is lost`
)

func withDoubts(r repo) repo {
	r["data/common.yaml"] = doubtful
	return r
}

// computing has a story for each expression, with its JSON or else its error.
func computing(cases map[string]string) (stories []story) {
	for expression, want := range cases {
		s := story{name: expression, repo: withDoubts(hclSite(`output "o" { value = ` + expression + ` }`)), steps: lines("output o=" + want)}
		if strings.Contains(want, ": error: ") {
			s.diags = lines(want)
		}
		stories = append(stories, s)
	}
	return stories
}

func TestNullDataSetsNoAttribute(t *testing.T) {
	refused := func(name, want string, site ...string) story {
		return story{name: name, repo: withDoubts(hclSite(strings.Join(site, "\n"))), diags: lines(want)}
	}
	user := func(attributes ...string) string { return resource("user", "u", attributes...) }
	stories := []story{
		refused("the use is named", noneIsNull+"...It is used at site.hcl:2.", user(`shell = hiera("none")`)),
		refused("each.value", keysIsNull, user(`for_each = {ann = hiera("ann")}`, "groups = each.value.keys")),
		refused("a local", keysIsNull, `locals { ann = hiera("ann") }`, user("groups = local.ann.keys")),
		refused("a typed variable", keysIsNull, "variable \"v\" {\ntype = object({keys = list(string)})\ndefault = hiera(\"ann\")\n}", user("groups = var.v.keys")),
		refused("a data source", noneIsNull, `data "hiera5_array" "d" { key = "none" }`, user("groups = data.hiera5_array.d.value")),
		refused("a data source's default", noneIsNull, "data \"hiera5\" \"d\" {\nkey = \"x\"\ndefault = hiera(\"none\")\n}", user("shell = data.hiera5.d.value")),
		refused("decoded JSON", keysIsNull, `data "hiera5_json" "d" { key = "ann" }`, user("groups = jsondecode(data.hiera5_json.d.value).keys")),
		refused("an item", holeIsNull, user(`groups = hiera("holes")`)),
		refused("an entry", keysIsNull, resource("exec", "e", `cmd = "true"`, `env = hiera("ann")`)),
		refused("an item of for_each", holeIsNull, user(`for_each = toset(hiera("holes"))`)),
		refused("an alias", "data/common.yaml:24: error: the value is null", user(`shell = hiera("alias")`)),
	}
	for _, attribute := range []string{"when", "for_each", "count", "depends_on", "notify", "uid", "lifecycle", "password_hash"} {
		stories = append(stories, refused(attribute, noneIsNull, user(attribute+` = hiera("none")`)))
	}
	stories = append(stories, refused("in a nested block", noneIsNull, user(`lifecycle { prevent_destroy = hiera("none") }`)),
		refused("in a computed block", noneIsNull, user(`lifecycle = merge({prevent_destroy = hiera("none")})`)))
	for _, expression := range []string{
		`try(hiera("ann").keys, [])`, `lookup(hiera("ann"), "keys", [])`, `hiera("ann.keys", [])`, `merge({keys = []}, hiera("ann")).keys`,
		`values(hiera("ann"))[0]`, `[for u in [hiera("ann")] : u.keys][0]`, `[hiera("ann")][*].keys[0]`, `tolist(hiera("ann").keys)`,
		`true ? hiera("ann").keys : ["a"]`, `(true ? hiera("ann") : {keys = ["a"], shell = "b"}).keys`, `one([hiera("ann")]).keys`,
		`nonsensitive(sensitive(hiera("ann"))).keys`, `tomap(hiera("ann")).keys`, `distinct([hiera("ann")])[0].keys`,
		`coalesce(hiera("none"), hiera("ann")).keys`, `coalescelist([], [hiera("ann")])[0].keys`, `concat([], [hiera("ann")])[0].keys`,
		`flatten([[hiera("ann")]])[0].keys`, `element([hiera("ann")], 0).keys`, `zipmap(["k"], [hiera("ann").keys]).k`,
		`concat(["a"], hiera("ann").keys)`, `join(",", [hiera("ann").keys])`, `"a${hiera("ann").keys}"`, `format("%v", hiera("ann").keys)`,
		`[for key in hiera("ann").keys : key]`, `jsonencode(hiera("ann").keys)`, `hiera("ann").keys && true ? "a" : "b"`, `length(hiera("ann").keys)`,
	} {
		stories = append(stories, refused(expression, keysIsNull, user("groups = "+expression)))
	}
	tell(t, stories)
}

func TestNullDataInModulesAndTemplates(t *testing.T) {
	calling := func(fallback, attribute string) repo {
		return withDoubts(repo{
			"site.hcl": "module \"m\" {\nsource = \"m.hcl\"\nv = hiera(\"none\")\n}",
			"m.hcl":    "variable \"v\" {" + fallback + "}\n" + resource("user", "u", attribute),
		})
	}
	rendering := func(template string) repo {
		return withDoubts(repo{"t": template, "site.hcl": resource("file", "f", `dest = "/f"`, `template = "t"`, `vars = hiera("ann")`)})
	}
	tell(t, []story{
		{name: "an input", repo: calling("", "shell = var.v"), diags: lines(noneIsNull)},
		{name: "an input with a default", repo: calling(`default = "/bin/sh"`, "shell = var.v"), diags: lines(noneIsNull)},
		{name: "an input that may be null", repo: calling("default = null", `shell = coalesce(var.v, "/bin/sh")`), steps: lines(`module.m.user.u shell="/bin/sh"`)},
		{name: "an output", diags: lines(noneIsNull), repo: withDoubts(repo{
			"m.hcl": `output "o" { value = hiera("none") }`, "site.hcl": `module "m" { source = "m.hcl" }` + "\n" + resource("user", "u", "shell = module.m.o"),
		})},
		{name: "a template", repo: rendering("${keys}"), diags: lines(keysIsNull)},
		{name: "a template's loop", repo: rendering("\n%{ for k in keys }${k}%{ endfor }"), diags: lines(keysIsNull + "...It is used at t:2.")},
		{name: "a template that tests", repo: rendering("${shell}%{ if keys != null }x%{ endif }"), steps: lines(`file.f dest="/f" template="t" vars={"keys":null,"shell":"/bin/sh"}`)},
	})
}

func TestAConfigMayHandleNullData(t *testing.T) {
	tell(t, computing(map[string]string{
		`hiera("none") == null`:                                                                 "true",
		`hiera("none") != null && hiera("none").on`:                                             "false",
		`hiera("none") != null && hiera("none") == true`:                                        "false",
		`[contains(hiera("holes"), null), contains([null], hiera("none")), hiera("ann") == {}]`: "[true,true,false]",
		`"${coalesce(hiera("none"), "a")}!"`:                                                    `"a!"`,
		`try(hiera("none").a, length(hiera("none")), 1)`:                                        "1",
		`can(hiera("none")[0])`:                                                                 "false",
		`join(",", compact(hiera("holes")))`:                                                    `"a"`,
		`[for v in hiera("holes") : "${v}!" if v != null]`:                                      `["a!"]`,
		`keys(merge({a = 1}, null, coalesce(hiera("none"), {})))`:                               `["a"]`,
		`length(hiera("none")[*])`:                                                              "0",
		`jsonencode(hiera("holes"))`:                                                            `"[\"a\",null]"`,
	}))
	tell(t, []story{{name: "by unsetting", steps: lines(`user.u shell="/bin/sh"`), repo: withDoubts(hclSite(resource("user", "u",
		`groups = hiera("none") == null ? null : hiera("none")`, `shell = hiera("ann").shell`, `uid = hiera("absent", null)`, `home = try(hiera("ann").home, null)`)))}})
}

func TestNullInAnOverride(t *testing.T) {
	overriding := func(attributes string) repo {
		r := hclSite(resource("user", "u", `shell = "/bin/sh"`, `groups = ["a"]`))
		r["data/common.yaml"] = "none:\nhpt::overrides:\n  user.u:\n    " + attributes
		return r
	}
	tell(t, []story{
		{name: "written", repo: overriding("{shell: null, groups: ~}"), steps: lines(`user.u`)},
		{name: "blank", repo: overriding("shell:"), steps: lines(`user.u groups=["a"]`)},
		{name: "an emptied list", repo: overriding("groups:"), diags: lines("data/common.yaml:4: error: the value is null")},
		{name: "from another key", repo: overriding(`shell: "%{alias('none')}"`), diags: lines("data/common.yaml:4: error: the value is null")},
		{name: "an address twice", repo: overriding("shell: /a\n  user.u: {uid: 1}"), diags: lines(`data/common.yaml:5: error: the key "user.u" is written twice`)},
		{name: "an attribute twice", repo: overriding("shell: /a\n    shell: ~"), diags: lines(`data/common.yaml:5: error: the key "shell" is written twice`)},
	})
}

func TestANumberKeepsItsTextOrIsRefused(t *testing.T) {
	tell(t, computing(map[string]string{
		`"v${hiera("eight")}"`: `"v8.0"`,
		`[tostring(hiera("eight")), format("%s %v %d", hiera("eight"), hiera("eight"), hiera("eight"))]`: `["8.0","8.0 8.0 8"]`,
		`join(" ", slice(hiera("versions"), 0, 2))`:                                                      `"7.4 8.0"`,
		`[for v in toset(slice(hiera("versions"), 0, 2)) : "php${v}"]`:                                   `["php7.4","php8.0"]`,
		`{for k, v in toset([hiera("eight")]) : k => 1}`:                                                 `{"8.0":1}`,
		`"v${true ? hiera("eight") : "none"}"`:                                                           `"v8.0"`,
		`"v${false ? hiera("eight") : 8}"`:                                                               `"v8"`,
		`hiera("ports")[hiera("eight")]`:                                                                 `"new"`,
		`[jsonencode([hiera("eight")]), yamlencode({v = hiera("eight")})]`:                               `["[8.0]","\"v\": 8.0\n"]`,
		`join(" ", hiera("fine"))`:                                                                       `"v8.0 %{HTTP_HOST} ENC[AGE,...] ENC[AGE,YWJj] 1e3 0.00001 123456789012345678901234567890"`,

		`"${hiera("spaced") + 1} ${max(hiera("hex"), 1)} ${tonumber(hiera("tenth"))}"`: `"1001 31 1.1"`,
		`format("%04o %.2[2]f", hiera("mode"), hiera("tenth"))`:                        `"0755 1.10"`,
		`[hiera("eight") == 8, contains(hiera("versions"), 8), hiera("tenth") > 1]`:    `[true,true,true]`,

		`"v${hiera("tenth")}"`:               tenthIsRead,
		`try("v${hiera("tenth")}", "")`:      tenthIsRead,
		`hiera("tenth") == "1.10"`:           tenthIsRead,
		`"8.0" != hiera("eight")`:            `data/common.yaml:4: error: 8.0 is read as the number 8.0...Write "8.0" in quotes to keep it as text.`,
		`upper(hiera("tenth"))`:              tenthIsRead,
		`format("%d%s", 1, hiera("tenth"))`:  tenthIsRead,
		`shellquote([hiera("tenth")])`:       tenthIsRead,
		`{(hiera("tenth")) = 1}`:             tenthIsRead,
		`hiera("via")`:                       tenthIsRead,
		`sort(hiera("versions"))`:            "data/common.yaml:10: error: 1.10 is read",
		`"at ${hiera("clock")}"`:             "data/common.yaml:6: error: 03:00 is read as the number 10800",
		`"chmod ${hiera("mode")}"`:           "data/common.yaml:7: error: 0755 is read as the number 493",
		`"n${hiera("spaced")}"`:              "data/common.yaml:8: error: 1_000 is read as the number 1000",
		`"n${hiera("hex")}"`:                 "data/common.yaml:9: error: 0x1F is read as the number 31",
		`keys(hiera("keyed"))`:               "data/common.yaml:17: error: 1.10 is read",
		`lookup(hiera("keyed"), "1.10", "")`: "data/common.yaml:17: error: 1.10 is read",
		`"n${hiera("pin")}"`:                 "data/common.yaml:25: error: a secret would become other text",
	}))
	user := func(site ...string) repo { return withDoubts(hclSite(strings.Join(site, "\n"))) }
	tell(t, []story{
		{name: "attributes", repo: user(resource("user", "u", `uid = hiera("spaced")`, `groups = [hiera("eight")]`)), steps: lines(`user.u uid=1000 groups=["8.0"]`)},
		{name: "a string attribute", repo: user(resource("user", "u", `groups = [hiera("mode")]`)), diags: lines("0755 is read as the number 493")},
		{name: "for_each", repo: user(resource("group", "g", `for_each = [hiera("eight")]`, `name = "g${each.value}"`)), steps: lines(`group.g["8.0"] name="g8.0"`)},
		{name: "a data source", repo: user(`data "hiera5" "d" { key = "eight" }`, `output "o" { value = data.hiera5.d.value }`), steps: lines(`output o="8.0"`)},
		{name: "a string variable", diags: lines(tenthIsRead), repo: user("variable \"v\" {\ntype = string\ndefault = hiera(\"tenth\")\n}", `output "o" { value = var.v }`)},
	})
}

func TestANumberAttributeTakesOnlyWhatLooksLikeItsValue(t *testing.T) {
	var stories []story
	for written, want := range map[string]string{"1001": "1001", "007": "7", "0x10": "16", "+5": "5", "01001": "", "22:22": "", "80,443": ""} {
		s := story{name: written, repo: repo{"site.hcl": resource("user", "u", `uid = hiera("n")`), "data/common.yaml": "n: " + written}, steps: lines("user.u uid=" + want)}
		if want == "" {
			s.diags = lines("data/common.yaml:1: error: " + written + " is read as the number...decimal digits")
		}
		stories = append(stories, s)
	}
	tell(t, stories)
}

func TestYesAndNoAreBooleansButNoText(t *testing.T) {
	const noIsRead = `data/common.yaml:26: error: the word no is read as the boolean false...Write "no" in quotes`
	tell(t, computing(map[string]string{
		`[!hiera("ssh.root"), hiera("ssh.pam") && true, hiera("ssh.root") == false, hiera("ssh.pam") ? 1 : 2]`: "[true,true,true,1]",
		`[anytrue(values(hiera("ssh"))), tobool(hiera("ssh.root")), contains(values(hiera("ssh")), true)]`:     "[true,false,true]",
		`[[for k, v in hiera("ssh") : k if v], "${join(",", keys(hiera("ssh")))}!"]`:                           `[["pam"],"dns,pam,root!"]`,
		`"${jsonencode(merge(hiera("ssh"), {}))} ${hiera("ssh.dns")} ${format("%t", hiera("ssh.root"))}"`:      `"{\"dns\":false,\"pam\":true,\"root\":false} false false"`,
		`hiera("ssh")`: `{"dns":false,"pam":true,"root":false}`,

		`"PermitRootLogin ${hiera("ssh.root")}"`:        noIsRead,
		`hiera("ssh.root") == "no"`:                     noIsRead,
		`hiera("ssh.root") == "auto"`:                   "false",
		`format("%v", hiera("ssh").root)`:               noIsRead,
		`"a${coalesce(hiera("ssh.root"), "yes")}"`:      noIsRead,
		`[for k, v in hiera("ssh") : "${k} ${v}" if v]`: "data/common.yaml:26: error: ...On is read as the boolean true",
		`true ? hiera("ssh.root") : "without-password"`: noIsRead,
	}))
	site := func(blocks ...string) repo { return withDoubts(hclSite(strings.Join(blocks, "\n"))) }
	tell(t, []story{
		{name: "when", repo: site(resource("group", "a", `when = hiera("ssh.pam")`), resource("group", "b", `when = hiera("ssh.root")`)), steps: lines("group.a")},
		{name: "a nested block", repo: site(resource("group", "a", `lifecycle = {prevent_destroy = hiera("ssh.root")}`)), steps: lines(`group.a lifecycle={"prevent_destroy":false}`)},
		{name: "a data source", repo: site(`data "hiera5_bool" "d" { key = "ssh.pam" }`, resource("group", "a", "when = data.hiera5_bool.d.value")), steps: lines("group.a")},
		{name: "a map of strings", repo: site(resource("exec", "e", `cmd = "true"`, `env = {ROOT = hiera("ssh.root")}`)), diags: lines(noIsRead)},
	})
}

func TestSkippedDataFailsTheCompileThatNeedsIt(t *testing.T) {
	site := func(data string) repo {
		return repo{"site.hcl": resource("user", "u", `shell = hiera("shell", "/bin/sh")`), "data/common.yaml": data}
	}
	tell(t, []story{
		{name: "no hash", repo: site("shell=/bin/false"), diags: lines("data/common.yaml:1: error: the file holds a string, not a hash")},
		{name: "a later key", repo: site("a: 1\n---\nshell: /bin/false"), diags: lines(`data/common.yaml:3: error: the key "shell" is in a second YAML document`)},
		{name: "later configs", repo: site("a: 1\n---\nhpt::configs: [a.toml]"), diags: lines(`data/common.yaml:3: error: the key "hpt::configs" is in a second`)},
		{name: "later overrides", repo: site("a: 1\n---\nhpt::overrides: {}"), diags: lines(`data/common.yaml:3: error: the key "hpt::overrides" is in a second`)},
		{name: "an unused key", repo: site("a: 1\n---\nb: 1"), steps: lines(`user.u shell="/bin/sh"`)},
	})
}

func TestPermsFromData(t *testing.T) {
	mode := func(written string) repo {
		r := hclSite(resource("file", "f", `dest = "/f"`, `perms = hiera("m")`))
		r["data/common.yaml"] = "m: " + written + "\noctal: 0644"
		return r
	}
	tell(t, []story{
		{name: "digits", repo: mode("640"), steps: lines(`file.f dest="/f" perms="0640"`)},
		{name: "quoted", repo: mode(`"0640"`), steps: lines(`file.f dest="/f" perms="0640"`)},
		{name: "octal", repo: mode("0644"), diags: lines(`data/common.yaml:1: error: invalid perms: the number 420 is ambiguous...Quote the mode`)},
		{name: "octal that looks like a mode", repo: mode("01363"), diags: lines("01363 is read as the number 755")},
		{name: "octal as text", repo: mode(`"%{lookup('octal')}"`), diags: lines("0644 is read as the number 420")},
	})
}

func TestMisreadDataFailsOnlyItsUse(t *testing.T) {
	tell(t, computing(map[string]string{
		`hiera("app").rule`:                   "data/common.yaml:11: error: %{HTTP_HOST} is unset...%{literal('%')}",
		`jsonencode(hiera("app"))`:            "data/common.yaml:11: error: %{HTTP_HOST} is unset",
		`hiera("gone") == ""`:                 "data/common.yaml:18: error: %{lookup('nothing')} finds no value",
		`hiera("twice")`:                      isTwice,
		`hiera("twice.b")`:                    isTwice,
		`hiera("twice.a", 0)`:                 isTwice,
		`try(hiera("twice").a, 0)`:            isTwice,
		`try(lookup(hiera("twice"), "a"), 0)`: isTwice,
		`[for k, v in hiera("twice") : k]`:    isTwice,
		`length(hiera("twice"))`:              isTwice,
		`keys(merge({}, hiera("twice")))`:     isTwice,
		`hiera("inner").k`:                    `data/common.yaml:14: error: the key "k" is written twice`,
		`sha256(hiera("sealed"))`:             `data/common.yaml:15: error: the value is encrypted, but the level "common" does not decrypt...eyaml_lookup_key`,

		`[hiera("app").port, hiera("inner").ok, hiera("inner.ok"), merge(hiera("app"), {}).port, length(hiera("app"))]`: "[80,1,1,80,2]",
		`[hiera("app") != null, true ? 1 : hiera("inner").k, hiera("inner.ok", hiera("twice"))]`:                        "[true,1,1]",
		`[hiera("same"), hiera("merged")]`: `[{"k":1},{"a":1,"b":2,"c":1}]`,
	}))
}

func TestTheAgentsOwnKeysAreNotMisread(t *testing.T) {
	var stories []story
	for _, data := range []string{
		"hpt::configs: [a.toml]\nhpt::configs: []", "hpt::rollback: false\nhpt::rollback:", "hpt::rollout: {ring: a}\nhpt::rollout: {ring: b}",
		"hpt::overrides: {a: {}}\nhpt::overrides: {}",
	} {
		stories = append(stories, story{name: data, repo: repo{"site.toml": group("g"), "data/common.yaml": data}, diags: lines("data/common.yaml:2: error: ...is written twice")})
	}
	tell(t, stories)
}

func TestDoubtfulFacts(t *testing.T) {
	facts, err := hieradata.ParseFacts("my.yaml", []byte("owner:\nphp: 8.0\napp: 1.10\ndisks: {a: 1}\ndisks: {b: 1}\nnetworking: {hostname: web1}"))
	if err != nil {
		t.Fatal(err)
	}
	site := func(expression string) repo {
		return repo{"site.hcl": resource("user", "u", "groups = "+expression), "data/common.yaml": "php: php%{php}\napp: v%{facts.app}\nowner: x%{owner}"}
	}
	tell(t, []story{
		{name: "8.0", repo: site(`[facts.php, hiera("php")]`), steps: lines(`user.u groups=["8.0","php8.0"]`)},
		{name: "null", repo: site("facts.owner"), diags: lines("my.yaml:1: error: the value is null")},
		{name: "null in Hiera", repo: site(`hiera("owner")`), diags: lines("data/common.yaml:3: error: %{owner} is unset")},
		{name: "1.10", repo: site("[facts.app]"), diags: lines("my.yaml:3: error: 1.10 is read")},
		{name: "1.10 in Hiera", repo: site(`hiera("app")`), diags: lines("my.yaml:3: error: 1.10 is read")},
		{name: "twice", repo: site("keys(facts.disks)"), diags: lines(`my.yaml:5: error: the key "disks" is written twice`)},
	}, func(options *config.Options) { options.Scope.Facts = facts })
}
