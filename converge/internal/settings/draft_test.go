package settings

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestSetKeepsAllElse(t *testing.T) {
	for _, c := range []struct{ name, before, key, value, after string }{
		{"empty file", "", "ref", "a", "ref = \"a\"\n"},
		{"empty file, table", "", "scope.role", "a", "[scope]\nrole = \"a\"\n"},
		{"replaced", "# top\nref   = 'old'  # why\n", "ref", "a", "# top\nref   = \"a\"  # why\n"},
		{"same value", "ref = 'a'\n", "ref", "a", "ref = 'a'\n"},
		{"quoted key", "\"ref\"='b'", "ref", "a", "\"ref\"=\"a\"\n"},
		{"long string", "ref = '''\nx\n''' # c\n", "ref", "a", "ref = \"a\" # c\n"},
		{"list", "[scope]\nrole = [\n 1, # one\n]\nb = 1\n", "scope.role", "a", "[scope]\nrole = \"a\"\nb = 1\n"},
		{"number becomes text", "[scope]\nn = 1\n", "scope.n", "1", "[scope]\nn = \"1\"\n"},
		{"above the tables", "[scope]\nref = 'x'\n", "ref", "a", "ref = \"a\"\n[scope]\nref = 'x'\n"},
		{"below the other keys", "host = 'h' # c\n\n[auth]\n", "ref", "a", "host = 'h' # c\nref = \"a\"\n\n[auth]\n"},
		{"below its example", "# Ref.\n#ref = 'x'\n\nhost = 'h'\n", "ref", "a", "# Ref.\n#ref = 'x'\nref = \"a\"\n\nhost = 'h'\n"},
		{"not inside a string", "host = '''\n#ref = 1\n'''\n", "ref", "a", "host = '''\n#ref = 1\n'''\nref = \"a\"\n"},
		{"into its table", "[scope] # c\n[auth]\n", "scope.role", "a", "[scope] # c\nrole = \"a\"\n[auth]\n"},
		{"deepest table", "[scope]\n[scope.dc]\n", "scope.dc.row", "a", "[scope]\n[scope.dc]\nrow = \"a\"\n"},
		{"dotted keys", "scope.dc = 'x'\n", "scope.role", "a", "scope.dc = 'x'\nscope.role = \"a\"\n"},
		{"dot in quotes", "[scope]\n'a.b' = 1\n", "scope.a.b", "a", "[scope]\n'a.b' = 1\na.b = \"a\"\n"},
		{"inline table", "scope = { dc = 'x' }\n", "scope.role", "a", "scope = { dc = 'x', role = \"a\" }\n"},
		{"inline value", "scope = { dc = 'x', b = 1 }\n", "scope.dc", "a", "scope = { dc = \"a\", b = 1 }\n"},
		{"empty inline table", "scope = {}\n", "scope.role", "a", "scope = {role = \"a\"}\n"},
		{"switch", "[s3]\n", "s3.instance_role", "false", "[s3]\ninstance_role = false\n"},
		{"escapes", "", "ref", "\"\\\né", "ref = \"\\\"\\\\\\u000Aé\"\n"},
	} {
		draft := &Draft{File: "/etc/agent.toml", config: []byte(c.before)}
		for range 2 {
			if err := draft.Set(c.key, c.value); err != nil || string(draft.config) != c.after {
				t.Errorf("%s: got %q, %v; want %q", c.name, draft.config, err, c.after)
			}
		}
		if _, err := draft.Settings(); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestSetEnvKeepsAllElse(t *testing.T) {
	draft := &Draft{env: []byte("# keys\nexport A=old\nAB=\"same\"")}
	want := map[string]string{"A": `it's "$1" `, "AB": "same", "EMPTY": ""}
	for name, value := range want {
		if err := draft.SetEnv(name, value); err != nil {
			t.Fatal(err)
		}
	}
	got, err := parseEnv("env", draft.env)
	if err != nil || len(got) != 3 || got["A"] != want["A"] || !strings.HasPrefix(string(draft.env), "# keys\nA=\"it's \\\"\\$1\\\" \"\nAB=\"same\"\n") {
		t.Errorf("got %q, %v from %q", got, err, draft.env)
	}
	if draft.SetEnv("A", "two\nlines") == nil || draft.SetEnv("A B", "x") == nil {
		t.Error("a variable that cannot be read back was taken")
	}
}

func TestPackagedConfigLoadsWithAndWithoutItsExamples(t *testing.T) {
	shipped, err := os.ReadFile("../../../packaging/agent.toml")
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAll(shipped, []byte("$1"))
	for i, text := range [][]byte{shipped, uncommented} {
		loaded, err := (&Draft{File: "/etc/hpt-agent/agent.toml", config: text}).Settings()
		if err != nil || (loaded.Source != "") != (i == 1) {
			t.Errorf("got %+v, %v from\n%s", loaded, err, text)
		}
	}
}
