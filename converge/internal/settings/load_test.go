package settings

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func load(t *testing.T, config, env string) (*Settings, error) {
	t.Helper()
	dir := t.TempDir()
	writeWithMode(t, filepath.Join(dir, "agent.toml"), config, 0o600)
	writeWithMode(t, filepath.Join(dir, "env"), env, 0o600)
	return Load(filepath.Join(dir, "agent.toml"))
}

// asEditorsSave returns the ways in which a text of two or more lines may be saved.
func asEditorsSave(text string) []string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return []string{
		text, crlf, "\ufeff" + crlf, strings.ReplaceAll(text, "\n", "\r"), strings.TrimSuffix(text, "\n"),
		strings.Replace(text, "\n", "\r\n", 1), strings.ReplaceAll(text, "\n", " \t\n\n\t"),
	}
}

func TestEnvFileIsReadAsPeopleTypeIt(t *testing.T) {
	for line, want := range map[string]string{
		`A=abc123  # rotated in May`:    "abc123",
		"A=abc\t#it's new":              "abc",
		"A=abc\u00a0# pasted":           "abc",
		`A= # none yet`:                 "",
		`A=abc#def`:                     "abc#def",
		`A=#abc`:                        "#abc",
		`A="a # b" # the "new" one`:     "a # b",
		`A='a # b'  # it's 'new'`:       "a # b",
		`A='a'#b'`:                      "a'#b",
		`A='it's'`:                      "it's",
		`A='it'\''s'`:                   "it's",
		`A="a\" # b\\" # c`:             `a" # b\`,
		`A="\$A \${B} C:\new"`:          `$A ${B} C:\new`,
		`A='$A ${B} \\'`:                `$A ${B} \\`,
		`A=pa$$w0rd$x==`:                "pa$$w0rd$x==",
		`A = two words`:                 "two words",
		`A=" "`:                         " ",
		"export\t A=\"é\"":              "é",
		"; systemd's = comment\nA=1":    "1",
		"A=old\n\ufeffA=from elsewhere": "from elsewhere",
	} {
		for _, text := range asEditorsSave("# keys\n" + line + "\n") {
			if s, err := load(t, "", text); err != nil {
				t.Errorf("%q: %v", text, err)
			} else if !maps.Equal(s.env, map[string]string{"A": want}) {
				t.Errorf("%q: got %q, want %q", text, s.env, want)
			}
		}
	}
}

func TestAmbiguousEnvFileIsRefusedWithoutItsValue(t *testing.T) {
	for line, want := range map[string]string{
		`A="hunter2`:          "not closed",
		`A="hunter2\"`:        "not closed",
		`A="hunter2" old`:     "not closed",
		`A=“hunter2”`:         "typographic quote",
		`A=$proxy/hunter2`:    "not expanded",
		`A="$A,hunter2"`:      "not expanded",
		`A=${HOME}/hunter2`:   "not expanded",
		`A="$(cat hunter2)"`:  "not run",
		"A=`cat hunter2`":     "not run",
		`A+=hunter2`:          "expected NAME=value",
		`A: hunter2==`:        "expected NAME=value",
		"A\u200b=hunter2":     "expected NAME=value",
		`set A=hunter2`:       "expected NAME=value",
		`hunter2`:             "expected NAME=value",
		"A=hunter2 # caf\xe9": "not UTF-8",
	} {
		_, err := load(t, "", "proxy=x\n"+line+"\n")
		if err == nil || !strings.Contains(err.Error(), "env:2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func TestConfigIsReadAsEditorsSaveIt(t *testing.T) {
	const config = "# Café\nsource = 'https://example.com/r' # ours\n\tRef=\"a#b\"\n[ scope ]\nrole = \"wéb\"\nmode = 'primary'\n"
	for _, text := range asEditorsSave(config) {
		s, err := load(t, text, "")
		if err != nil || s.Source != "https://example.com/r" || s.Ref != "a#b" || s.Scope["role"].AsString() != "wéb" {
			t.Errorf("%q: got %+v and %v", text, s, err)
		}
	}
}

func TestAmbiguousConfigIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"\xff\xfe#\x00":                        ":1: the file is saved as UTF-16",
		"#\n# caf\xe9":                         ":2: byte 0xE9 is not UTF-8",
		"#\nref = “main”":                      ":2: there is a typographic quote",
		"#\nref\u00a0= 'main'":                 ":2: there is a no-break space",
		"#\nref = main":                        ":2: ref needs its value in quotes",
		"#\nsource = https://u:hunter2@x/r":    ":2: source needs its value in quotes",
		"#\nref = 1.10":                        ":2: this value has the wrong type",
		"ref = 'a'\nref = 'b'":                 ":2: key ref is already defined",
		"ref = 'a'\nRef = 'b'":                 ":2: ref is set twice",
		"[auth]\nref = 'prod'":                 ":2: ref is under [auth]; move it above",
		"[scope]\nrole = 'a'\nmode = 'report'": ":3: mode is under [scope], so the host would enforce",
	} {
		if _, err := load(t, text, ""); err == nil || !strings.Contains(err.Error(), "agent.toml"+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if s, err := load(t, "mode = 'enforce'\n[scope]\nmode = 'report'", ""); err != nil || s.ReportOnly {
		t.Errorf("got %+v and %v", s, err)
	}
}
