package config_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func TestWhichFilesLoad(t *testing.T) {
	tell(t, []story{
		{name: "imports first, once, globs sorted", repo: repo{
			"site.toml":    "imports = ['roles/*.toml', 'base.hcl']\n" + group("site"),
			"roles/b.toml": group("b"),
			"roles/a.toml": "imports = ['../base.hcl']\n" + group("a"),
			"base.hcl":     resource("group", "base"),
		}, steps: lines("group.base", "group.a", "group.b", "group.site")},
		{name: "a glob leaves out its own file", repo: repo{"site.toml": "imports = ['*.toml']", "a.toml": group("a")}, steps: lines("group.a")},
		{name: "hpt::configs, most general first", repo: repo{
			"site.toml": group("site"), "a.toml": group("a"), "b.toml": group("b"),
			"data/common.yaml": "hpt::configs: [b.toml]", "data/hosts/web1.yaml": "hpt::configs: [a.toml, b.toml]",
		}, steps: lines("group.site", "group.b", "group.a")},
		{name: "imports see scope", repo: repo{"site.hcl": `imports = ["${scope.role}.toml"]` + "\nterraform {\nx {}\n}", "web.toml": group("w")}, steps: lines("group.w")},
		{name: "imports see no locals", repo: hclSite("imports = [local.x]\nlocals { x = 1 }"), diags: lines("site.hcl:1: error: local cannot be used here")},
		{name: "no config", repo: repo{"README": ""}, diags: lines("the repository has no config...site.toml")},
		{name: "two sites", repo: repo{"site.toml": "", "site.hcl": ""}, diags: lines("both site.toml and site.hcl")},
		{name: "cycle", repo: repo{"site.toml": "imports = ['a.toml']", "a.toml": "\nimports = ['site.toml']"},
			diags: lines("a.toml:2: error: imports form a cycle: site.toml -> a.toml -> site.toml")},
		{name: "a missing import makes no noise", repo: tomlSite("imports = ['a.toml']\n" + group("g", "notify = 'service.x'") + "[[exec]]\nname='e'"),
			diags: lines("site.toml:1: error: cannot read a.toml: it does not exist")},
		{name: "missing hpt::configs entry", repo: repo{"data/common.yaml": "hpt::configs:\n  - a.toml"}, diags: lines("data/common.yaml:2: error: cannot read a.toml")},
		{name: "escape", repo: tomlSite("imports = ['../a.toml']"), diags: lines("site.toml:1:...leaves the repository")},
		{name: "unknown resolver", repo: tomlSite("[[file]]\ndest='/a'\nsrc='s3://a'"), diags: lines(`site.toml:3:...unknown resolver "s3"`)},
		{name: "unknown extension", repo: repo{"site.toml": "imports = ['a.yaml']", "a.yaml": ""}, diags: lines("a.yaml:0:...cannot tell the syntax")},
		{name: "empty glob", repo: tomlSite("imports = ['x/*.toml']"), diags: lines("warning:...matches no file")},
	})
}

func TestLocalFiles(t *testing.T) {
	dir := repo{
		"conf/a.toml":           "imports = ['../shared.toml', 'repo://more.toml', 'more.toml']\n[[file]]\ndest = 'out/a'\nsrc = 'a.txt'\nuser = '${{ hiera(\"owner\") }}'",
		"conf/a.txt":            "",
		"conf/more.toml":        "[[exec]]\ncmd = 'once'",
		"conf/hiera.yaml":       hieraYAML,
		"conf/data/common.yaml": "owner: ann",
		"shared.toml":           group("shared"),
		"b.toml":                "[[file]]\ndest = 'out/a'\nsrc = 'gone.txt'",
	}.write(t)
	options := repo{}.options()
	options.Content.Repo, options.WorkDir, options.Files = os.DirFS(filepath.Join(dir, "conf")), dir, []string{"./conf/a.toml"}
	compiled := mustCompile(t, options)
	if len(compiled.Steps) != 3 || compiled.Steps[1].Origin != "conf/more.toml:1" {
		t.Fatalf("steps: %v, the second from %s", outline(compiled), compiled.Steps[1].Origin)
	}
	file := impl[*fileStep](t, compiled, 2)
	got := lines(string(compiled.Steps[2].Address), compiled.Steps[2].Origin, file.Dest, file.Src.Path, file.User)
	if diff := cmp.Diff(lines("file.out/a", "./conf/a.toml:2", dir+"/out/a", dir+"/conf/a.txt", "ann"), got); diff != "" {
		t.Error(diff)
	}
	options.Files = append(options.Files, "b.toml", "c.toml")
	_, diags := config.Compile(t.Context(), options)
	expectMessages(t, diags, "b.toml:3: error: cannot read gone.txt", "cannot read c.toml: it does not exist")
}

func TestRemoteImportsOffline(t *testing.T) {
	const role = "[[group]]\nname = 'remote'\n"
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.URL.Path+" "+r.Header.Get("Authorization"))
		w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
		w.Header().Set("ETag", `"1"`)
		fmt.Fprint(w, role)
	}))
	defer server.Close()
	options := tomlSite(fmt.Sprintf(`
imports = ["used://role.toml", "%[1]s/web.toml?sha256=%[2]x"]
[bucket.used]
url = %[1]q
name = "acme"
region = "here"
access_key = '${{ env("TOKEN") }}'
secret_key = "secret-key"
[bucket.idle]
url = %[1]q
name = "idle"
secret_key = '${{ env("UNSET") }}'
[[file]]
dest = "/a"
template = "idle://a.tmpl"
`, server.URL, sha256.Sum256([]byte(role)))).options()
	defer options.Content.Close()
	options.Offline = true
	if got := outline(mustCompile(t, options)); len(got) != 2 || got[0] != "group.remote" {
		t.Errorf("steps = %v", got)
	}
	if all := strings.Join(asked, "\n"); !strings.Contains(all, "Credential="+planted) || strings.Contains(all, "idle") {
		t.Errorf("requests:\n%s", all)
	}
}

func TestInputAsPeopleSaveIt(t *testing.T) {
	sites := repo{
		"site.toml":     "[[exec]]\nname = \"grüß\"\nscript = '''\necho é\necho 日本\n'''\n",
		"site.hcl":      "resource \"exec\" \"grüß\" {\nscript = <<EOT\necho é\necho 日本\nEOT\n}\n",
		"site.hcl.json": "{\n\"resource\": {\"exec\": {\"grüß\": {\n\"script\": \"echo é\\necho 日本\\n\"}}}}\n",
	}
	want := lines(`exec.grüß script="echo é\necho 日本\n"`)
	for name, text := range sites {
		tell(t, []story{
			{name: name, repo: repo{name: text}, steps: want},
			{name: name + " BOM", repo: repo{name: "\ufeff" + text}, steps: want},
			{name: name + " CRLF", repo: repo{name: strings.ReplaceAll(text, "\n", "\r\n")}, steps: want},
			{name: name + " no last newline", repo: repo{name: strings.TrimSpace(text)}, steps: want},
			{name: name + " UTF-16", repo: repo{name: "\xff\xfe[\x00"}, diags: lines(name + ":1:...UTF-16")},
			{name: name + " Latin-1", repo: repo{name: strings.ReplaceAll(text, "é", "\xe9")}, diags: lines("not UTF-8")},
		})
	}
}
