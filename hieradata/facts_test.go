package hieradata_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/hieradata"
)

func TestParseFacts(t *testing.T) {
	const want = `{"n":"1","rôle":"web"}`
	for _, c := range [][2]string{
		{"a.yaml", "rôle: web\nn: '1'\n"},
		{"a.json", "{\"rôle\": \"web\",\n\"n\": \"1\"}\n"},
		{"a.toml", "\"rôle\" = 'web'\nn = '1'\n"},
		{"a.txt", "# note\nrôle = web\n\nn=1\n"},
		{"a.txt", "n=1\nrôle=\"web\"\n"},
		{"a.txt", "n='1'\t# it's '2' soon\nrôle=\"web\" # checked\n"},
	} {
		for how, save := range saveStyles() {
			for _, name := range []string{c[0], "no-extension"} {
				v, err := hieradata.ParseFacts(name, []byte(save(c[1])))
				if err != nil || asJSON(t, v) != want {
					t.Errorf("%s as %s, %s: %#v, %v", c[0], name, how, v, err)
				}
			}
		}
	}
	for name, text := range map[string]string{"a.yaml": "built: 2020-01-31", "a.toml": "built = 2020-01-31"} {
		if v, err := hieradata.ParseFacts(name, []byte(text)); err != nil || asJSON(t, v) != `{"built":"2020-01-31"}` {
			t.Errorf("%s: %#v, %v", name, v, err)
		}
	}
}

func TestBrokenFacts(t *testing.T) {
	for _, c := range [][3]string{
		{"a.yaml:2", "a: 1\nb: c: d\n", "invalid YAML"},
		{"a.yaml:4", "---\na: 1\n---\nrole: web\n", "second YAML document"},
		{"a.yaml:1", "role=web", "names with values"},
		{"a.json:3", "{\n\"a\": 1,\n}", "invalid JSON"},
		{"a.json:1", "", "invalid JSON"},
		{"a.json:1", "{} {}", "invalid JSON"},
		{"a.json:1", strings.Repeat("[", 1<<20), "100 levels"},
		{"a.toml:2", "a = 1\nb = web\n", "invalid TOML"},
		{"a.toml:1", "a = " + strings.Repeat("[", 1<<20), "100 levels"},
		{"a.txt:2", "a=1\nrole: web\n", "name=value"},
		{"a.txt:2", "a=1\nrole=web  # checked\n", "put the value in quotes"},
		{"a.txt:1", "role= # none yet\n", "put the value in quotes"},
		{"a:2", "n = 1\ntags = [a, b]\n", "invalid TOML"},
		{"a:1", "a = " + strings.Repeat("[", 200), "100 levels"},
		{"a:1", "// ours\n{}", "no comments"},
		{"a.txt:2", "a=1\n\ufeffrole=web\n", "U+FEFF"},
		{"a.json:2", "{\n“role”: “web”}", "curly quotes"},
		{"a.toml:1", "role = “web”", "curly quotes"},
		{"a.json:1", "[1, ]", "remove the comma"},
		{"a.json:1", `{"a": NaN}`, "finite"},
		{"a.json:1", "```json\n{}\n```", "Markdown"},
		{"a.toml:1", "a =\u00a01", "no-break space"},
		{"a.sh:1", "#!/bin/sh\necho a=1\n", "not executable"},
	} {
		name, _, _ := strings.Cut(c[0], ":")
		dir := files{name: c[1]}.write(t)
		_, err := hieradata.GatherFacts(t.Context(), dir)
		wantError(t, err, filepath.Join(dir, c[0]), c[2])
	}
}

func TestFactsFolder(t *testing.T) {
	folder := files{
		"10.yaml": "role: web\nos: {name: Mine}\nsite: {racks: [a], city: Oslo}",
		"20.json": `{"role": "db", "site": {"racks": ["b"]}}`,
		"30-run":  "#!/bin/sh\necho noise >&2\necho leaked=${AGENT_TOKEN-no}\necho 'build=6.1 #1 SMP'\n",
		"40.txt":  "ZONE=east\ncolor='a #1'\n",
	}
	for _, name := range []string{".hidden.yaml", "a.yaml~", "#a.yaml#", "a.yaml.dpkg-old", "a.yaml.rpmnew", "a.bak", "README", "sub/a.yaml"} {
		folder[name] = "{broken"
	}
	dir := folder.write(t)
	must(t, os.Chmod(dir+"/30-run", 0o755))
	must(t, os.Chmod(dir+"/10.yaml", 0o755))
	t.Setenv("AGENT_TOKEN", "yes")

	facts, err := hieradata.GatherFacts(t.Context(), dir)
	must(t, err)
	builtIn, err := hieradata.GatherFacts(t.Context(), dir+"/absent")
	must(t, err)
	for name, want := range map[string]string{
		"role": `"db"`, "site": `{"city":"Oslo","racks":["b"]}`, "leaked": `"no"`,
		"build": `"6.1 #1 SMP"`, "ZONE": `"east"`, "zone": `"east"`, "color": `"a #1"`,
	} {
		if got := asJSON(t, facts.GetAttr(name)); got != want {
			t.Errorf("%s = %s, want %s", name, got, want)
		}
	}
	if system := facts.GetAttr("os"); system.GetAttr("name").AsString() != "Mine" ||
		!system.GetAttr("family").RawEquals(builtIn.GetAttr("os").GetAttr("family")) {
		t.Errorf("os = %#v", system)
	}
	if got, want := builtIn.GetAttr("kernelrelease").AsString()+"\n", command(t, "", "uname", "-r"); got != want {
		t.Errorf("kernelrelease = %q, want %q", got, want)
	}
}

func TestFailingFactsPrograms(t *testing.T) {
	for _, c := range []struct {
		script, cause string
		mode          os.FileMode
		timeout       time.Duration
	}{
		{"echo a=1; echo no disk >&2; exit 3", "no disk", 0o755, time.Minute},
		{"echo a=1; sleep 60", "in time", 0o755, 100 * time.Millisecond},
		{"yes a=1", "32 MiB", 0o755, time.Minute},
		{"echo a=1", "every user", 0o777, time.Minute},
	} {
		dir := files{"probe": "#!/bin/sh\n" + c.script}.write(t)
		must(t, os.Chmod(dir+"/probe", c.mode))
		ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
		_, err := hieradata.GatherFacts(ctx, dir)
		cancel()
		if err == nil || !strings.HasPrefix(err.Error(), dir+"/probe") || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: %v", c.script, err)
		}
	}
}

func BenchmarkGatherFacts(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := hieradata.GatherFacts(b.Context(), "")
		must(b, err)
	}
}
