package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestPreviewComparesSecretsWithoutShowingThem(t *testing.T) {
	t.Parallel()
	_, recipient, err := hieradata.GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	encrypt := func(plain string) string {
		text, err := hieradata.Encrypt([]byte(plain), []string{recipient})
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	const site = `
[[file]]
dest = "/etc/app.conf"
template = "app.tmpl"
[[user]]
name = "app"
password_hash = '${{ hiera("hash") }}'
[[file]]
dest = "/etc/token"
content = '${{ env("TOKEN") }}'
[[file]]
dest = "/etc/private"
src = "private"
perms = 600
[[file]]
dest = "/etc/concealed"
content = '${{ hiera("concealed") }}'
[[file]]
dest = "/etc/exposed"
content = "hush-exposed"
`
	password, hash := encrypt("hush-1"), encrypt("hush-hash")
	data := "lookup_options: {concealed: {convert_to: Sensitive}}\nconcealed: hush-concealed\npassword: " + password + "\nhash: " + hash + "\n"
	base := map[string]string{
		"hiera.yaml": "version: 5\nhierarchy:\n- {name: all, path: common.yaml, lookup_key: eyaml_lookup_key}\n",
		"site.toml":  site, "data/common.yaml": data, "app.tmpl": "password = ${hiera(\"password\")}\n", "private": "hush-private\n",
	}
	const parsed = "[[file]]\ndest = '/etc/parsed'\ncontent = '${{ jsondecode(hiera(\"password\")).key }}'\n"
	const tried = "[[file]]\ndest = '/etc/tried'\ncontent = '${{ try(jsondecode(hiera(\"password\")).key, \"none\") }}'\n"
	for name, test := range map[string]struct {
		edits              map[string]string
		changed, unchecked string
	}{
		"nothing":                  {},
		"a ciphertext":             {map[string]string{"data/common.yaml": strings.Replace(data, password, encrypt("hush-2"), 1)}, "file./etc/app.conf", ""},
		"a validated ciphertext":   {map[string]string{"data/common.yaml": strings.Replace(data, hash, encrypt("hush-2"), 1)}, "user.app", ""},
		"the text around a secret": {map[string]string{"app.tmpl": "hush = ${hiera(\"password\")}\n"}, "file./etc/app.conf", ""},
		"a variable's name":        {map[string]string{"site.toml": strings.Replace(site, "TOKEN", "OTHER", 1)}, "file./etc/token", ""},
		"a private file":           {map[string]string{"private": "hush-edited\n"}, "file./etc/private", ""},
		"a concealed value":        {map[string]string{"data/common.yaml": strings.Replace(data, "hush-concealed", "hush-other", 1)}, "file./etc/concealed", ""},
		"a value made secret":      {map[string]string{"site.toml": strings.Replace(site, `"hush-exposed"`, `'${{ env("A") }}'`, 1)}, "file./etc/exposed", ""},
		"a secret parsed in try":   {map[string]string{"site.toml": site + tried}, "file./etc/tried", "file./etc/tried"},
		"a secret that is parsed":  {map[string]string{"site.toml": site + parsed}, "file./etc/parsed", "file./etc/parsed"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			repo := filepath.Join(dir, "repo")
			gittest.Write(t, dir, map[string]string{"agent.toml": "", "hosts/a.json": `{"role": "a"}`, "hosts/b.json": `{"role": "b"}`})
			gittest.Write(t, repo, base)
			gittest.Git(t, repo, "init", "-b", "main")
			gittest.Git(t, repo, "add", "-A")
			gittest.Git(t, repo, "commit", "-m", "Base")
			gittest.Write(t, repo, test.edits)
			r := succeed(t, "--config", filepath.Join(dir, "agent.toml"), "preview", "--base", "main", "--hosts", filepath.Join(dir, "hosts"), repo)
			if all := r.stdout + r.stderr; strings.Contains(all, "hush") || strings.Contains(all, "ENC[") {
				t.Errorf("the preview shows a secret:\n%s", all)
			}
			var p converge.Preview
			if err := json.Unmarshal([]byte(r.stdout), &p); err != nil {
				t.Fatal(err)
			}
			var changed, unchecked []string
			for _, g := range p.Groups {
				for _, s := range g.Steps {
					changed = append(changed, s.Address)
				}
			}
			for _, g := range p.Unchecked {
				for _, u := range g.Attributes {
					unchecked = append(unchecked, u.Address)
				}
			}
			if strings.Join(changed, " ") != test.changed || test.unchecked == "" && unchecked != nil || test.unchecked != "" && !slices.Contains(unchecked, test.unchecked) {
				t.Errorf("changed %q and unchecked %q, want %q and %q", changed, unchecked, test.changed, test.unchecked)
			}
		})
	}
}
