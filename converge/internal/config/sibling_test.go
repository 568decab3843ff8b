package config_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func command(name string, more ...string) string {
	return fmt.Sprintf("[[exec]]\nname = %q\n%s\n", name, strings.Join(more, "\n"))
}

// siblings imports a.toml and then b.toml.
func siblings(a, b string) repo {
	return repo{"site.toml": "imports = ['a.toml', 'b.toml']\n", "a.toml": a, "b.toml": b}
}

func (r repo) with(more repo) repo {
	maps.Copy(r, more)
	return r
}

func TestSiblingsCannotDropEachOthersSteps(t *testing.T) {
	a, b := command("m", "cmd = 'a'"), command("m", "cmd = 'b'")
	clash := lines("b.toml:3: error: exec.m has another command in a.toml...a.toml:3...rename one...override = true")
	tell(t, []story{
		{name: "imports", repo: siblings(a, b), diags: clash},
		{name: "a glob", repo: siblings(a, b).with(tomlSite("imports = ['?.toml']")), diags: clash},
		{name: "one list in Hiera", repo: repo{"data/common.yaml": "hpt::configs: [a.toml, b.toml]", "a.toml": a, "b.toml": b}, diags: clash},
		{name: "what they import", repo: repo{
			"site.toml": "imports = ['x.toml', 'y.toml']", "x.toml": "imports = ['a.toml']", "y.toml": "imports = ['b.toml']", "a.toml": a, "b.toml": b,
		}, diags: clash},
		{name: "a module's folder", repo: repo{"site.hcl": `module "m" { source = "./m" }`, "m/a.toml": a, "m/b.toml": b},
			diags: lines("m/b.toml:3:...module.m.exec.m has another command in m/a.toml")},
		{name: "HCL and JSON", repo: repo{
			"site.toml": "imports = ['a.hcl', 'b.json']", "a.hcl": resource("file", "conf", `dest = "/a"`), "b.json": `{"resource": {"file": {"conf": {"path": "/b"}}}}`,
		}, diags: lines("b.json:1: error: file.conf has another dest in a.hcl")},
		{name: "a dest that was the name", repo: siblings("[[file]]\ndest = '/a'", "[[file]]\nname = '/a'\ndest = '/b'"), diags: lines("file./a has another dest")},
		{name: "a script for a cmd", repo: siblings(a, command("m", "script = 'b'")), diags: clash},
		{name: "other arguments", repo: siblings(a+"args = ['web']", a+"args = ['db']"), diags: lines("b.toml:4:...another command")},
		{name: "arguments in one", repo: siblings(a+"args = ['web']", a), diags: clash},
		{name: "one src in two folders", repo: repo{
			"site.toml": "imports = ['*/role.toml']", "db/role.toml": command("m", "src = 'm.sh'"), "web/role.toml": command("m", "src = 'm.sh'"), "db/m.sh": "", "web/m.sh": "",
		}, diags: lines("web/role.toml:3:...another command in db/role.toml")},
		{name: "secrets", repo: siblings(command("m", `cmd = 'a ${{ env("TOKEN") }}'`), command("m", `cmd = 'b ${{ env("TOKEN") }}'`)), diags: clash},
		{name: "all instances, once", repo: repo{
			"site.toml": "imports = ['a.hcl', 'b.hcl']", "a.hcl": resource("exec", "m", "count = 3", `cmd = "a"`), "b.hcl": resource("exec", "m", `cmd = "b"`),
		}, diags: lines("b.hcl:2:...exec.m[0] has another command")},
		{name: "override = false", repo: siblings(a, b+"override = false"), diags: clash},
		{name: "override in the earlier", repo: siblings(a+"override = true", b), diags: clash},
		{name: "the later would switch off the earlier", repo: siblings(a, b+"when = false"), diags: clash},
		{name: "the earlier would switch off the later", repo: siblings(a+"when = false", b), diags: clash},
		{name: "both override one base", repo: siblings(
			"imports = ['base.toml']\n"+a, "imports = ['base.toml']\n"+b).with(repo{"base.toml": command("m", "cmd = 'base'")}),
			diags: lines("b.toml:4:...another command in a.toml")},
		{name: "an importer of only one of two that agree", repo: siblings(a, "imports = ['c.toml']\n"+b).with(repo{"c.toml": a}),
			diags: lines("b.toml:4:...another command in a.toml")},
	})
}

func TestWhoMayReplaceACommand(t *testing.T) {
	a, b := command("m", "cmd = 'a'"), command("m", "cmd = 'b'")
	replaced := lines(`exec.m cmd="b"`)
	tell(t, []story{
		{name: "override", repo: siblings(a, b+"override = true"), steps: lines(`exec.m cmd="b" override=true`)},
		{name: "override in HCL and JSON", repo: repo{
			"site.toml": "imports = ['a.toml', 'b.hcl', 'c.json']", "a.toml": a, "b.hcl": resource("exec", "m", `cmd = "b"`, "override = true"),
			"c.json": `{"resource": {"exec": {"m": {"cmd": "c", "override": true}}}}`,
		}, steps: lines(`exec.m cmd="c" override=true`)},
		{name: "an importer", repo: layered("a.toml", a, b), steps: replaced},
		{name: "a sibling that imports the other", repo: siblings(a, "imports = ['c.toml']\n"+b).with(repo{"c.toml": "imports = ['a.toml']"}), steps: replaced},
		{name: "Hiera's list over the site", repo: repo{"site.toml": "imports = ['a.toml']", "data/common.yaml": "hpt::configs: [b.toml]", "a.toml": a, "b.toml": b}, steps: replaced},
		{name: "a more specific level", repo: withData(repo{"a.toml": a, "b.toml": b}, "hpt::configs: [a.toml]", "hpt::configs: [a.toml, b.toml]"), steps: replaced},
		{name: "hpt::overrides", repo: withData(siblings(a, a), "hpt::overrides: {exec.m: {cmd: b}}", ""), steps: replaced},
		{name: "the same command", repo: siblings(b, command("m", `cmd = '${{ "b" }}'`)), steps: replaced},
		{name: "the same as the one that won", repo: siblings("imports = ['c.toml']\n"+b, b).with(repo{"c.toml": a}), steps: replaced},
		{name: "other attributes", repo: siblings(b+"cwd = '/a'", command("m", "cwd = '/b'")), steps: lines(`exec.m cmd="b" cwd="/b"`)},
		{name: "the same dest", repo: siblings("[[file]]\nname = 'f'\ndest = '/a/'\ncontent = 'a'", "[[file]]\nname = 'f'\ndest = '/a'\ncontent = 'b'"),
			steps: lines(`file.f dest="/a" content="b"`)},
		{name: "the same src", repo: siblings(command("m", "src = './m.sh'"), command("m", "src = 'repo://m.sh'")).with(repo{"m.sh": ""}), steps: lines(`exec.m src="repo://m.sh"`)},
		{name: "only the later is for this host", repo: siblings(command("m", `cmd = '${{ hiera("none") }}'`, "when = false"), b+"when = true"), steps: replaced},
		{name: "neither is", repo: siblings(a+"when = false", b+"when = false")},
		{name: "the importer switches both off", repo: siblings(a, b).with(tomlSite("imports = ['a.toml', 'b.toml']\n" + command("m", "when = false")))},
	})
}

func TestALaterArgumentReplacesACommand(t *testing.T) {
	dir := repo{"a.toml": command("m", "cmd = 'a'"), "b.toml": command("m", "cmd = 'b'")}.write(t)
	options := repo{}.options()
	options.Content.Repo, options.WorkDir, options.Files = os.DirFS(dir), dir, lines("a.toml", "b.toml")
	if got := outline(mustCompile(t, options)); !slices.Equal(got, lines(`exec.m cmd="b"`)) {
		t.Errorf("steps = %v", got)
	}
}
