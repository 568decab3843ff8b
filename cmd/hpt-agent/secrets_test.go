package main

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

const planted = "Planted-7f3a91-secret"

// careless are configs that use the secret and then fail, in a way that would print it.
func careless() map[string]string {
	const s = `hiera("password")`
	step := func(kind, attributes string) string {
		return fmt.Sprintf("resource %q \"a\" {\n%s\n}\n", kind, strings.ReplaceAll(attributes, "SECRET", s))
	}
	return map[string]string{
		"script":        step("exec", `script = "echo ${SECRET}; echo ${base64encode(SECRET)} >&2; false"`),
		"environment":   step("exec", "cmd = \"env; false\"\nenv = {A = SECRET, B = upper(SECRET)}"),
		"guard":         step("exec", "cmd = \"true\"\nunless = \"echo ${SECRET}; false\""),
		"not a command": step("exec", `cmd = SECRET`),
		"argument":      step("exec", "cmd = \"/bin/false\"\nargs = [SECRET]"),
		"validator":     step("file", "dest = \"/srv/secrets/a\"\ncontent = \"key=${SECRET}\"\nvalidate = \"grep key %s /nonexistent\""),
		"path":          step("file", `dest = "/srv/secrets/${SECRET}"`),
		"perms":         step("file", "dest = \"/srv/secrets/a\"\nperms = SECRET"),
		"function":      step("file", "dest = \"/srv/secrets/a\"\ncontent = tonumber(upper(SECRET))"),
		"duplicate key": step("file", "dest = \"/srv/secrets/a\"\ncontent = jsonencode({for k in [SECRET, SECRET] : upper(k) => 1})"),
		"template":      step("file", "dest = \"/srv/secrets/a\"\ntemplate = \"bad.tmpl\"\nvars = {p = SECRET}"),
		"hash":          step("user", "name = \"careless\"\npassword_hash = \"a:${SECRET}\""),
		"token":         step("clone", "url = \"http://127.0.0.1:1/a.git\"\ndest = \"/srv/secrets/clone\"\ntoken = SECRET"),
		"unit":          step("service", "name = \"ssh\"\nrunning = true\nvalidate = \"echo ${SECRET}; false\"\nstatus = \"restarted\""),
	}
}

func TestAPlantedSecretIsFoundNowhere(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent) {
		return
	}
	key, recipient, err := hieradata.GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	encrypted, err := hieradata.Encrypt([]byte(planted), []string{recipient})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{
		"age.key":                 key,
		"agent.toml":              "source = \"fleet\"\n[secrets]\nage_key = \"age.key\"\n",
		"fleet/hiera.yaml":        "version: 5\nhierarchy: [{name: secrets, lookup_key: eyaml_lookup_key, path: secrets.yaml}]\n",
		"fleet/data/secrets.yaml": "password: " + encrypted + "\n",
		"fleet/bad.tmpl":          "${p} ${parseint(p, 10)}\n",
	})
	clean := func(t *testing.T, where, text string) {
		t.Helper()
		for _, form := range []string{planted, strings.ToUpper(planted), base64.StdEncoding.EncodeToString([]byte(planted))} {
			if at := strings.Index(text, form); at >= 0 {
				t.Errorf("the secret is in %s: %q", where, text[max(0, at-200):at+len(form)])
			}
		}
	}
	// As under a timer, what the agent prints also goes to the journal.
	run := func(t *testing.T, flags string) string {
		script := fmt.Sprintf("%s %s --config %s/agent.toml --state-dir %[3]s/state 2>&1 | tee %[3]s/output | systemd-cat -t careless; cat %[3]s/output", testhost.Binary(t), flags, dir)
		output := shell(t, script)
		clean(t, flags, output)
		clean(t, "the state", shell(t, "find "+dir+"/state -type f -exec cat {} +"))
		return output
	}

	for name, config := range careless() {
		t.Run(name, func(t *testing.T) {
			gittest.Write(t, dir, map[string]string{"fleet/site.hcl": config})
			if output := run(t, "run --once --json --diff --verbose"); !strings.Contains(output, `"status": "failed"`) {
				t.Errorf("want a failure:\n%s", output)
			}
		})
	}

	gittest.Write(t, dir, map[string]string{"fleet/site.hcl": `
		resource "file" "a" {
		  dest    = "/srv/secrets/a"
		  content = "key=${hiera("password")}\n"
		  perms   = 644
		}
		resource "exec" "look" {
		  script = "A=${hiera("password")}; ps axww >/srv/secrets/processes"
		}
		output "a" { value = hiera("password") }`})
	for _, flags := range []string{"plan", "run --once --diff", "render --explain", "lookup password", "lookup --explain password"} {
		run(t, flags)
	}
	wantOutput(t, "cat /srv/secrets/a", "key="+planted)
	processes := shell(t, "cat /srv/secrets/processes")
	clean(t, "the process list", processes)
	journal, err := exec.Command("journalctl", "--output", "export").Output()
	clean(t, "the journal", string(journal))
	if err != nil || !strings.Contains(string(journal), "(sensitive)") || !strings.Contains(processes, filepath.Base(testhost.Binary(t))) {
		t.Errorf("the journal or the process list does not show the runs: %v", err)
	}
}
