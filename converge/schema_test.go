package converge

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// schemaOf returns a function that checks TOML as an editor does in a repository.
func schemaOf(t *testing.T, dir string) (check func(config string) error, warnings []Diagnostic) {
	t.Helper()
	work := t.TempDir()
	gittest.Write(t, work, map[string]string{"agent.toml": "", "facts.json": "{}"})
	agent := Agent{ConfigFile: filepath.Join(work, "agent.toml"), StateDir: filepath.Join(work, "state"), FactsFile: filepath.Join(work, "facts.json")}
	text, warnings, err := agent.Schema(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	parse := func(text []byte) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("hpt.schema.json", parse(text)); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("hpt.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(config string) error {
		values := map[string]any{}
		if err := toml.Unmarshal([]byte(config), &values); err != nil {
			t.Fatalf("%v in:\n%s", err, config)
		}
		text, err := json.Marshal(values)
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(parse(text))
	}, warnings
}

func TestSchemaTakesEveryExample(t *testing.T) {
	standard, warnings := schemaOf(t, "")
	if len(warnings) > 0 {
		t.Error(warnings)
	}
	block, checked := regexp.MustCompile("(?ms)^```toml( file=[^\n]*)?\n(.*?)^```$"), 0
	visit := func(path string, _ fs.DirEntry, err error) error {
		var configs []string
		switch filepath.Ext(path) {
		case ".toml":
			configs = []string{readFile(t, path)}
		case ".md":
			for _, match := range block.FindAllStringSubmatch(readFile(t, path), -1) {
				if !strings.HasSuffix(match[1], "agent.toml") && !strings.Contains(match[1], "=tests/") {
					configs = append(configs, match[2])
				}
			}
		}
		if strings.Contains(filepath.ToSlash(path), "/tests/") {
			return err
		}
		check := standard
		if filepath.Ext(path) == ".md" && strings.Contains(strings.Join(configs, ""), "[kind.") {
			dir := t.TempDir()
			for i, config := range configs {
				gittest.Write(t, dir, map[string]string{strings.Repeat("k", i+1) + ".toml": config})
			}
			check, _ = schemaOf(t, dir)
		}
		for _, config := range configs {
			checked++
			if err := check(config); err != nil {
				t.Errorf("%s: %v\n%s", path, err, config)
			}
		}
		return err
	}
	for _, root := range []string{"../examples", "../docs", "../README.md", "../steps/library", "../cmd/hpt-agent/starter", vocabulary} {
		if err := filepath.WalkDir(root, visit); err != nil {
			t.Fatal(err)
		}
	}
	if checked < 50 {
		t.Errorf("found only %d configs", checked)
	}
}

func TestSchemaAgreesWithValidate(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{
		"site.toml":        "",
		"agent.toml":       "",
		"files/pod.json":   `{"kind": "Pod"}`,
		"roles/queue.toml": "[kind.queue]\nget = 'true'\nset = 'true'\n[kind.queue.attribute.size]\ntype = 'number'\n",
		"roles/topic.hcl":  "kind \"topic\" {\nget = \"true\"\nset = \"true\"\nattribute \"mode\" {\nenum = [\"a\", \"b\"]\n}\n}\n",
	})
	check, warnings := schemaOf(t, dir)
	if len(warnings) > 0 {
		t.Error(warnings)
	}
	const file = "[[file]]\ndest = '/a'\ncontent = ''\n"
	for config, valid := range map[string]bool{
		file + "perms = 0o644\nretries = '2'\ntimeout = '1h30m'\nwhen = '${{ 1 < 2 }}'": true,
		file + "Perms = '0644'\nlifecycle.ignore_changes = 'perms'":                     true,
		"[resource.file.a]\ndest = '/a'\ncontent = 1.10":                                true,
		"[export.a]\nvalue = {b = [1]}\nwhen = '${{ true }}'":                           true,
		"[[queue]]\nname = 'a'\nsize = 0.5":                                             true,
		"[[topic]]\nname = 'a'\nmode = 'b'":                                             true,
		"[[postgresql_database]]\nname = 'a'":                                           true,

		"[export.a]\nvalue = 1\nsensitive = true":          false,
		file + "prems = 644":                               false,
		file + "Prems = 644":                               false,
		file + "perms = 'rw-r--r--'":                       false,
		file + "when = 'yes'":                              false,
		file + "retries = 1.5":                             false,
		file + "timeout = 30":                              false,
		file + "on_failure = 'ignore'":                     false,
		file + "notify = [true]":                           false,
		file + "lifecycle.keep = true":                     false,
		file + "imports = []":                              false,
		"[file]\ndest = '/a'":                              false,
		"[[fiel]]\ndest = '/a'":                            false,
		"[resource.fiel.a]\ndest = '/a'":                   false,
		"[[exec]]\ncmd = 'a'\nenv = ['A=b']":               false,
		"[variable.a]\nfallback = 1":                       false,
		"[substrate.dokcer]\nalias = 'a'":                  false,
		"[[sysbox_node]]\n[[sysbox_node.link]]\nipp = 'a'": false,
		"[[queue]]\nname = 'a'\nsize = 'big'":              false,
		"[[topic]]\nname = 'a'\nmode = 'c'":                false,
		"[[postgresql_database]]\nname = 'a'\nonwer = 'b'": false,
	} {
		if err := check(config); (err == nil) != valid {
			t.Errorf("the schema says %v of:\n%s", err, config)
		}
		if err := os.WriteFile(filepath.Join(dir, "site.toml"), []byte("imports = ['roles/*', 'hpt://postgresql']\n"+config), 0o600); err != nil {
			t.Fatal(err)
		}
		agent := Agent{ConfigFile: filepath.Join(dir, "agent.toml"), StateDir: t.TempDir()}
		if v := agent.Validate(t.Context(), []string{filepath.Join(dir, "site.toml")}, ValidateOptions{}); v.Valid != valid {
			t.Errorf("validate says %+v of:\n%s", v, config)
		}
	}
}
