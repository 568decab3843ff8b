package settings

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

const everySetting = `source = "repo" # here
# ref = "main"
mode = "report"
schedule = "@every 5m"
splay = "1s"
scope = {role = "web", n.list = [1, 2.5]}
auth.username = '''a
b'''
[verify]
allow_rewind = true
allowed_signers = "signers"
[report]
bucket = "s3://b/p"
metrics_listen = "[::1]:9469"
`

func FuzzAgentConfig(f *testing.F) {
	f.Add([]byte(everySetting))
	f.Add([]byte("sourse = 1\n[scope]\nat = 1979-05-27\n"))
	f.Add([]byte("[scope]\nn = nan\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, ok := fuzztest.Text(data)
		if !ok {
			return
		}
		const file = "/etc/agent.toml"
		if err := (&Settings{File: file}).decode(text); err != nil && !strings.Contains(err.Error(), "[scope] in "+file) {
			fuzztest.Placed(t, err, file, text)
		}
	})
}

// Set changes one value, or leaves a config that does not load and is never saved.
func FuzzDraftSet(f *testing.F) {
	for _, key := range []string{"source", "ref", "scope.n.x", "auth.ssh_key", "report.bucket", "s3.region"} {
		f.Add([]byte(everySetting), key, "s3://a\"\n")
	}
	f.Fuzz(func(t *testing.T, data []byte, key, value string) {
		text, ok := fuzztest.Text(data)
		want, got := map[string]any{}, map[string]any{}
		if !ok || input.CheckTOML("", text) != nil || toml.Unmarshal(text, &want) != nil {
			return
		}
		d := Draft{config: text}
		if d.Set(key, value) != nil {
			return
		}
		if _, err := d.Settings(); err != nil {
			return
		}
		table, levels := want, strings.Split(key, ".")
		for _, level := range levels[:len(levels)-1] {
			if table[level] == nil {
				table[level] = map[string]any{}
			}
			if table, ok = table[level].(map[string]any); !ok {
				t.Fatalf("%s is no table, but took a key:\n%s", level, d.config)
			}
		}
		table[levels[len(levels)-1]] = value
		if err := toml.Unmarshal(d.config, &got); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v (%v), want %v:\n%s", got, err, want, d.config)
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	f.Add([]byte("# c\nexport A = 'b c'\nB=\"\"\nA=2"), "A", "it's")
	f.Add([]byte("A='\n"), "B", "")
	f.Fuzz(func(t *testing.T, data []byte, name, value string) {
		text, ok := fuzztest.Text(data)
		want, err := parseEnv("env", text)
		fuzztest.Placed(t, err, "env", text)
		d := Draft{env: text}
		if !ok || err != nil || d.SetEnv(name, value) != nil {
			return
		}
		want[name] = value
		if got, err := parseEnv("env", d.env); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}
