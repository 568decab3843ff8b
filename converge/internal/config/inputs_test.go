package config_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func parseFacts(t *testing.T, text string) cty.Value {
	t.Helper()
	facts, err := hieradata.ParseFacts("facts.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

func TestTheStateListsItsInputs(t *testing.T) {
	const remote, onHost = "[locals]\nfar = 1\n", "of the host"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, remote) }))
	defer server.Close()
	hostFile := filepath.Join(repo{"id": onHost}.write(t), "id")
	files := repo{
		"hiera.yaml":       "version: 5\nhierarchy: [{name: host, path: '%{facts.networking.hostname}.yaml'}, {name: common, path: common.yaml}]",
		"data/common.yaml": "greeting: 'hi %{role}'\nunused: '%{facts.kernel}'",
		"motd.tmpl":        `${hiera("greeting")} ${hiera("none", "")} ${facts.os.family} ${try(facts.disks[0], "")} ${var.v} ${env("TOKEN")}${env_optional("UNSET")}`,
		"site.hcl": fmt.Sprintf("imports = [%q]\nvariable \"v\" {}\ndata \"net\" \"lan\" { name = \"lan\" }\n", server.URL+"/far.toml?sha256="+digest(remote)) +
			resource("file", "motd", `dest = "/motd"`, `template = "motd.tmpl"`) +
			fmt.Sprintf(`output "o" { value = [file(%q), fileexists("absent"), fileset(".", "*.tmpl")] }`, hostFile),
	}
	options := files.options()
	withResources(&options)
	options.Vars = map[string]string{"v": "given"}
	defer options.Content.Close()
	inputs := mustCompile(t, options).Inputs

	inRepo := func(name string, access desired.Access, answer string) desired.File {
		return desired.File{Ref: content.Ref{Origin: content.Repo, Path: name}, Access: access, Answer: answer}
	}
	read := func(name string) []desired.File {
		return []desired.File{inRepo(name, desired.Stat, "file"), inRepo(name, desired.Text, digest(files[name]))}
	}
	absent := func(names ...string) (all []desired.File) {
		for _, name := range names {
			all = append(all, inRepo(name, desired.Stat, ""))
		}
		return all
	}
	want := &desired.Inputs{
		Files: slices.Concat([]desired.File{
			{Ref: content.Ref{Origin: content.Host, Path: hostFile}, Access: desired.Private, Answer: "true"},
			{Ref: content.Ref{Origin: content.Host, Path: hostFile}, Access: desired.Text, Answer: digest(onHost)},
			{Ref: content.Ref{Origin: content.HTTP, Path: server.URL + "/far.toml", SHA256: digest(remote)}, Access: desired.Text, Answer: digest(remote)},
			inRepo("*.tmpl", desired.Glob, digest("motd.tmpl\x00")),
			inRepo("absent", desired.Stat, ""),
		}, read("data/common.yaml"), absent("data/common.yml", "data/web1.yaml", "data/web1.yml"), read("hiera.yaml"), read("motd.tmpl"), read("site.hcl"),
			absent("site.hcl.json", "site.toml")),
		HieraKeys: []desired.HieraKey{{Key: "greeting", Found: true}, {Key: "none"}},
		Facts: []desired.Value{
			{Path: lines("disks", "0")}, {Path: lines("networking", "hostname"), JSON: `"web1"`}, {Path: lines("os", "family"), JSON: `"Debian"`},
		},
		Scope:       []desired.Value{{Path: lines("role"), JSON: `"web"`}},
		Variables:   []desired.Variable{{Name: "v", Digest: digest("given")}},
		Environment: []desired.Variable{{Name: "HOME"}, {Name: "TOKEN", Digest: digest(planted)}, {Name: "UNSET"}},
		DataSources: []desired.Address{"data.net.lan"},
	}
	stored, err := json.Marshal(inputs)
	var got *desired.Inputs
	if err != nil || json.Unmarshal(stored, &got) != nil || strings.Contains(string(stored), planted) {
		t.Fatalf("the inputs cannot be stored: %v: %s", err, stored)
	}
	for _, key := range lines("hpt::configs", "hpt::overrides", "hpt::rollout", "hpt::on_failure") {
		if !slices.Contains(got.HieraKeys, desired.HieraKey{Key: key}) {
			t.Errorf("%s is not listed", key)
		}
	}
	got.HieraKeys = slices.DeleteFunc(got.HieraKeys, func(k desired.HieraKey) bool { return strings.HasPrefix(k.Key, "hpt::") })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("inputs (-want +got):\n%s", diff)
	}
}

// A change to the result must show in an entry that the first compile listed, since
// a cache has only those to check. A change to what was not read must show nowhere.
func TestEachChangeThatMattersAltersAListedInput(t *testing.T) {
	const facts = "os: {family: Debian}\nnetworking: {fqdn: web1.example, hostname: web1}\nrack: r1\nversion: 8.0\nuptime: 1\n"
	base := repo{
		"facts": facts, "scope": "role: web\nspare: a",
		"site/hiera.yaml": "version: 5\nhierarchy:\n- {name: host, path: '%{trusted.certname}.yaml'}\n- {name: os, path: '%{osfamily}.yaml'}\n" +
			"- {name: parts, glob: 'parts/*.yaml'}\n- {name: outside, datadir: ../outside, path: all.yaml}\n- {name: common, path: common.yaml}",
		"site/data/common.yaml": "a: '%{rack} %{environment}'", "site/data/RedHat.yaml": "a: red",
		"site/data/web2.example.yaml": "a: two", "site/data/parts/1.yaml": "other: 1",
		"other/hiera.yaml": "version: 5\nhierarchy: [{name: role, path: '%{role}.yaml'}]", "other/data/web.yaml": "b: web", "other/data/db.yaml": "b: db",
		"site/site.hcl": `imports = ["roles/*.toml"]
			provider "hiera5" { config = "../other/hiera.yaml" }
			data "hiera5" "b" { key = "b" }
			module "m" { source = "./m" }
			output "o" { value = [hiera("a"), data.hiera5.b.value, "v${facts.version}", try(scope.extra, ""), fileexists("flag")] }`,
		"site/roles/a.toml": group("a"), "site/m/a.toml": group("m"), "site/unread.toml": group("u"),
	}
	dir := t.TempDir()
	compile := func(files repo) *desired.State {
		link := filepath.Join(dir, "current") // so that host paths are the same each time
		if _ = os.Remove(link); os.Symlink(files.write(t), link) != nil {
			t.Fatal("cannot link")
		}
		options := repo{}.options()
		options.Content.Repo, options.WorkDir, options.Files = os.DirFS(link+"/site"), link, lines("site/site.hcl")
		options.Scope = hieradata.Scope{Facts: parseFacts(t, files["facts"]), Vars: parseFacts(t, files["scope"]).AsValueMap()}
		state, diags := config.Compile(t.Context(), options)
		if state == nil {
			t.Fatalf("%q", messages(diags))
		}
		return state
	}
	answers := func(inputs *desired.Inputs) map[string]string {
		all := map[string]string{}
		for _, file := range inputs.Files {
			all[fmt.Sprint(file.Ref, file.Access)] = file.Answer
		}
		for _, fact := range inputs.Facts {
			all[fmt.Sprint("fact", fact.Path)] = fact.JSON
		}
		for _, value := range inputs.Scope {
			all[fmt.Sprint("scope", value.Path)] = value.JSON
		}
		return all
	}
	fact := func(from, to string) repo { return repo{"facts": strings.Replace(facts, from, to, 1)} }
	first := compile(base)
	for name, change := range map[string]repo{
		"a fact by its legacy name":         fact("Debian", "RedHat"),
		"a fact that hides a legacy name":   fact("uptime", "osfamily: RedHat\nuptime"),
		"the certname":                      fact("web1.example", "web2.example"),
		"a fact in a Hiera value":           fact("r1", "r2"),
		"the spelling of a number":          fact("8.0", "8"),
		"a scope value that hides a fact":   {"scope": "role: web\nrack: r9"},
		"a scope value with a default":      {"scope": "role: web\nenvironment: live"},
		"a certname in the scope":           {"scope": "role: web\ntrusted: {certname: web2.example}"},
		"a scope value that appears":        {"scope": "role: web\nextra: x"},
		"the scope of another hierarchy":    {"scope": "role: db"},
		"the data of another hierarchy":     {"other/data/web.yaml": "b: new"},
		"a data file that appears":          {"site/data/Debian.yaml": "a: new"},
		"a data file that a glob finds":     {"site/data/parts/2.yaml": "a: new"},
		"a data file outside the folder":    {"outside/all.yaml": "a: new"},
		"an import that a glob finds":       {"site/roles/b.toml": group("b")},
		"an import":                         {"site/roles/a.toml": group("b")},
		"HCL in a module's folder of TOML":  {"site/m/b.hcl": resource("group", "b")},
		"a file that appears":               {"site/flag": ""},
		"unread: a fact":                    fact("uptime: 1", "uptime: 2"),
		"unread: a scope value":             {"scope": "role: web\nspare: b"},
		"unread: a config":                  {"site/unread.toml": group("v")},
		"unread: the data of another host":  {"site/data/web2.example.yaml": "a: new"},
		"unread: the line ends of a config": {"site/m/a.toml": strings.ReplaceAll(group("m"), "\n", "\r\n")},
	} {
		second := compile(maps.Clone(base).with(change))
		before, listed := answers(first.Inputs), false
		for input, answer := range answers(second.Inputs) {
			earlier, ok := before[input]
			listed = listed || ok && earlier != answer
		}
		matters := !strings.HasPrefix(name, "unread")
		if differs := !slices.Equal(outline(first), outline(second)); differs != matters || listed != matters {
			t.Errorf("%s: the result differs: %t; a listed input differs: %t", name, differs, listed)
		}
	}
}
