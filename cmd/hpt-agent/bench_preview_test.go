package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// BenchmarkPreview compares two revisions for 1,000 hosts of 200 steps. Each host
// has real facts and a data file of its own, and half of the steps read Hiera.
func BenchmarkPreview(b *testing.B) {
	const hosts, steps = 1000, 200
	for syntax, forms := range map[string][4]string{
		"toml": {
			"[[file]]\ndest = '/srv/t%[1]d'\ntemplate = 'app.tmpl'\nvars = { n = %[1]d }\n",
			"[[file]]\ndest = '/srv/h%[1]d'\ncontent = '${{ hiera(\"key%[1]d\") }}'\nperms = 644\n",
			"[[file]]\ndest = '/srv/s%[1]d'\nsrc = 'static.conf'\nuser = 'root'\n",
			"[[exec]]\nname = 'e%[1]d'\ncmd = 'true %[1]d'\ncreates = '/srv/e%[1]d'\n",
		},
		"hcl": {
			"resource \"file\" \"t%[1]d\" {\ndest = \"/srv/t%[1]d\"\ntemplate = \"app.tmpl\"\nvars = { n = %[1]d }\n}\n",
			"resource \"file\" \"h%[1]d\" {\ndest = \"/srv/h%[1]d\"\ncontent = hiera(\"key%[1]d\")\nperms = 644\n}\n",
			"resource \"file\" \"s%[1]d\" {\ndest = \"/srv/s%[1]d\"\nsrc = \"static.conf\"\nuser = \"root\"\n}\n",
			"resource \"exec\" \"e%[1]d\" {\ncmd = \"true %[1]d\"\ncreates = \"/srv/e%[1]d\"\n}\n",
		},
	} {
		b.Run(syntax, func(b *testing.B) {
			dir := b.TempDir()
			gittest.Write(b, dir, map[string]string{"agent.toml": ""})
			own := []string{"--config", filepath.Join(dir, "agent.toml"), "--state-dir", filepath.Join(dir, "state")}
			facts := succeed(b, append(own, "facts")...).stdout
			var site, common strings.Builder
			for i := range steps {
				fmt.Fprintf(&site, forms[i%4], i)
				fmt.Fprintf(&common, "key%d: value %[1]d\n", i)
			}
			files := map[string]string{
				"repo/site." + syntax:   site.String(),
				"repo/hiera.yaml":       "version: 5\nhierarchy:\n- {name: all, paths: ['hosts/%{trusted.certname}.yaml', 'roles/%{role}.yaml', common.yaml]}\n",
				"repo/data/common.yaml": common.String() + "port: 80\n",
				"repo/app.tmpl":         "n = ${n}\nport = ${hiera(\"port\")}\nrack = ${hiera(\"rack\")}\nos = ${facts.os.family}\n",
				"repo/static.conf":      "static\n",
			}
			for i := range hosts {
				files[fmt.Sprintf("hosts/h%d.json", i)] = fmt.Sprintf(`{"host": "h%d", "scope": {"role": "r%d"}, "facts": %s}`, i, i%10, facts)
				files[fmt.Sprintf("repo/data/hosts/h%d.yaml", i)] = fmt.Sprintf("rack: %d\n", i)
			}
			gittest.Write(b, dir, files)
			repo := filepath.Join(dir, "repo")
			gittest.Git(b, repo, "init", "-b", "main")
			gittest.Git(b, repo, "add", "-A")
			gittest.Git(b, repo, "commit", "-m", "Base")
			gittest.Write(b, repo, map[string]string{"data/roles/r3.yaml": "port: 8080\n", "static.conf": "edited\n"})
			for b.Loop() {
				var p converge.Preview
				printed := succeed(b, append(own, "preview", "--base", "main", "--hosts", filepath.Join(dir, "hosts"), repo)...).stdout
				if err := json.Unmarshal([]byte(printed), &p); err != nil || len(p.Groups) != 2 || len(p.Groups[0].Hosts) != hosts || len(p.Groups[1].Hosts) != hosts/10 {
					b.Fatalf("%v: got %d groups, want one of all hosts and one of a role", err, len(p.Groups))
				}
			}
		})
	}
}
