package config_test

import (
	"strings"
	"testing"
)

func TestMistypedConfigsAreRefusedWithTheCause(t *testing.T) {
	toml := func(line string) repo { return tomlSite("[[file]]\ndest = '/a'\n" + line + "\n") }
	hcl := func(line string) repo { return hclSite(resource("file", "a", `dest = "/a"`, line)) }
	const conflict = "<<<<<<< HEAD\nperms = 600\n=======\nperms = 644\n>>>>>>> next"
	var stories []story
	for _, c := range []struct {
		repo  repo
		cause string
	}{
		{toml("content = “hi”"), "curly quotes"},
		{toml("content\u00a0= 'hi'"), "invisible character U+00A0"},
		{toml("content = 'hi'\u200b"), "invisible character U+200B"},
		{toml("\ufeff[[file]]"), "invisible character U+FEFF"},
		{toml("[[file]]; dest = '/b'"), "invalid TOML"},
		{toml("content: hi"), "not a colon"},
		{toml("sensitive = True"), "true or false"},
		{toml("sensitive = yes # why"), "true or false"},
		{toml("content = null"), "no null"},
		{toml("content = hi"), "Put text in quotes"},
		{toml("content = 'a',"), "comma"},
		{toml(`content = "${{ hiera("a") }}"`), "put the string in single quotes"},
		{toml(`content = "C:\dir “x”"`), "Double the backslash"},
		{toml("content = \"a\nb\""), "several lines"},
		{toml("perms = 0644"), "0o644"},
		{toml("// note"), "starts with #"},
		{toml("\x1a"), "control characters"},
		{toml(`resource "file" "b" {`), "This is HCL"},
		{toml(conflict), "merge conflict"},
		{toml("content = '''a\r\r\n'''"), "mixed line ends"},
		{tomlSite("\n[[file]]\ndest = '/etc/motd\u200b'"), "zero-width space"},
		{hcl("content = “hi”"), "curly quotes"},
		{hcl("\u00a0 content = 1"), "invisible character U+00A0"},
		{hcl("perms = 0o644"), `"0644"`},
		{hcl(conflict), "merge conflict"},
		{hcl("# a comment must not swallow\rperms = 600"), "mixed line ends"},
		{hclSite("\n\n[[file]]\n"), "This is TOML"},
		{repo{"site.hcl.json": "{\n\n“resource”: {}}"}, "curly quotes"},
	} {
		stories = append(stories, story{name: c.cause, repo: c.repo, diags: lines(":3: error:..." + c.cause)})
	}
	tell(t, stories)
}

func TestANumberInAConfigBecomesNoOtherText(t *testing.T) {
	toml := func(value, content string) repo {
		return tomlSite("[locals]\nv = " + value + "\n[[file]]\ndest = '/a'\ncontent = " + content)
	}
	hcl := func(value, attribute string) repo {
		return hclSite("locals {\nv = " + value + "\n}\n" + resource("file", "/a", `dest = "/a"`, attribute))
	}
	gives := func(text string) []string { return lines("file./a content=" + quote(text)) }
	tell(t, []story{
		{name: "a version", repo: toml("1.10", "'go${{ local.v }}'"), steps: gives("go1.10")},
		{name: "a whole version", repo: toml("0", "8.0"), steps: gives("8.0")},
		{name: "in a list", repo: hcl("{ php = [8.0, 7.4] }", `content = join(" ", local.v.php)`), steps: gives("8.0 7.4")},
		{name: "a default", repo: hclSite("variable \"v\" {\ntype = string\ndefault = 3.10\n}\n" + resource("file", "/a", `dest = "/a"`, "content = var.v")), steps: gives("3.10")},
		{name: "in JSON", repo: repo{"site.hcl.json": `{"resource": {"file": {"/a": {"dest": "/a", "content": 1.10}}}}`}, steps: gives("1.10")},
		{name: "encoded", repo: hcl("{ ratio = 0.50 }", "content = jsonencode(local.v)"), steps: gives(`{"ratio":0.50}`)},
		{name: "as a number", repo: hcl("1.0", `content = "${local.v * 1} ${local.v == 1} ${max(local.v, 0)}"`), steps: gives("1 true 1")},
		{name: "separators and exponents", repo: toml("[1_000, 1e3]", `'${{ join(" ", local.v) }}'`), steps: gives("1000 1000")},
		{name: "octal as text", repo: toml("0o644", "'chmod ${{ local.v }}'"), diags: lines(`site.toml:2: error: 0o644 is read as the number 420...in quotes`)},
		{name: "leading zeros as text", repo: hcl("007", "content = local.v"), diags: lines(`site.hcl:2: error: 007 is read as the number 7`)},
		{name: "leading zeros as a mode", repo: hcl("0640", "perms = local.v"), steps: lines(`file./a perms="0640"`)},
		{name: "in two identical blocks", repo: hclSite(strings.Repeat(resource("file", "/a", `dest = "/a"`, "vars = { v = 1.0 }"), 2)), steps: lines(`file./a vars={"v":1}`)},
		{name: "in a password", repo: hclSite(resource("user", "u", "password_hash = 0071")), diags: lines("site.hcl:2: error: a secret would become other text")},
		{name: "few digits as a mode", repo: hcl("0", "perms = 0044"), steps: lines(`file./a perms="0044"`)},
	})
}

func TestTextKeepsItsBytes(t *testing.T) {
	// A decomposed accent, the ohm sign, a Devanagari letter and an ideograph, all of which NFC rewrites.
	const odd = "e\u0301 \u2126 \u095b \ufa19"
	const spelled = `e\u0301 \u2126 \U0000095b \ufa19`
	hcl := func(content string) repo { return hclSite(resource("file", "f", `dest = "/f"`, "content = "+content)) }
	toml := func(content string) repo { return tomlSite("[[file]]\ndest = '/f'\ncontent = " + content) }
	json := func(content string) repo {
		return repo{"site.hcl.json": `{"resource": {"file": {"f": {"dest": "/f", "content": "` + content + `"}}}}`}
	}
	for name, files := range map[string]repo{
		"TOML":                  toml("'" + odd + "web'"),
		"TOML escapes":          toml(`"` + spelled + `${{ scope.role }}"`),
		"in a TOML expression":  toml(`'${{ "` + spelled + `" }}web'`),
		"a TOML key":            toml(`'${{ keys(local.m)[0] }}web'` + "\n[locals.m]\n'" + odd + "' = 1"),
		"HCL":                   hcl(`"` + odd + `${scope.role}" # ` + odd),
		"HCL escapes":           hcl(`"` + spelled + `web"`),
		"a heredoc":             hcl("chomp(<<-E\n  " + odd + "web\n  E\n)"),
		"JSON":                  json(odd + "web"),
		"JSON with a reference": json(odd + "${scope.role}"),
		"a template":            hcl(`templatefile("t")`).with(repo{"t": odd + "${scope.role}"}),
		"a file":                hcl(`file("t")`).with(repo{"t": odd + "web"}),
	} {
		if got := impl[*fileStep](t, mustCompile(t, files.options()), 0).Content.Value; got != odd+"web" {
			t.Errorf("%s: the content is %+q", name, got)
		}
	}
	named := hclSite(resource("user", odd, `shell = "/\\u0301"`) + resource("group", "g", `depends_on = ["user.`+odd+`"]`))
	if got := impl[*userStep](t, mustCompile(t, named.options()), 0); got.Name != odd || got.Shell != `/\u0301` {
		t.Errorf("the user is %+q, with the shell %+q", got.Name, got.Shell)
	}
}
