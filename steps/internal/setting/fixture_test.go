package setting

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// A fixture is a host with one file that steps edit.
type fixture struct {
	*steptest.Host
	t    testing.TB
	dest string
}

func newFixture(t testing.TB, name, text string) *fixture {
	f := &fixture{steptest.NewHost(t), t, filepath.Join(t.TempDir(), name)}
	f.write(f.dest, text)
	return f
}

func (f *fixture) write(name, text string) {
	f.t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) holds(want string) {
	f.t.Helper()
	if got, err := os.ReadFile(f.dest); err != nil || string(got) != want {
		f.t.Fatalf("the file holds\n%q, %v; want\n%q", got, err, want)
	}
}

// step takes its value as JSON. Without one, it removes the key.
func (f *fixture) step(section, key, value string) *Setting {
	f.t.Helper()
	s := &Setting{Dest: f.dest, Key: key, Absent: value == ""}
	if section != "" {
		s.Section = &section
	}
	if value != "" {
		var decoded ctyjson.SimpleJSONValue
		if err := decoded.UnmarshalJSON([]byte(value)); err != nil {
			f.t.Fatal(err)
		}
		s.Value = decoded.Value
	}
	return s
}

func (f *fixture) text(key, value string) *Setting {
	return &Setting{Dest: f.dest, Key: key, Value: cty.StringVal(value)}
}

// run converges a step, and returns the record for its rollback.
func (f *fixture) run(s step.Step) string {
	f.t.Helper()
	planned, _ := f.Plan(s)
	if _, err := f.Take(f.t.Context(), s, f.Turn(s)); err != nil {
		f.t.Fatal(err)
	}
	return planned.Undo
}

func (f *fixture) prune(s *Setting) string { return f.run(f.Orphan(Kind(), s, false)) }

type editCase struct{ name, old, section, key, value, want string }

// testEdits also rolls each edit back, and wants every byte as it was.
func testEdits(t *testing.T, file string, cases []editCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, file, c.old)
			record := f.run(f.step(c.section, c.key, c.value))
			f.holds(c.want)
			if c.want != c.old {
				f.run(rollback{record})
				f.holds(c.old)
			}
		})
	}
}

// testRefusals takes want as a part of the error.
func testRefusals(t *testing.T, file string, cases []editCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, file, c.old)
			f.Fails(f.step(c.section, c.key, c.value), c.want)
			f.holds(c.old)
		})
	}
}

// awkward are texts that some format would take for syntax.
var awkward = []string{
	"", `it's "quoted"`, "two\nlines\n", "100%", "$(id) `id` $HOME", `back\slash\`, "-dash", "- dash", " padded ", "a #b", "a: b", "a;b", "~", "*",
	"no", "true", "null", "0644", "1.10", "12:30", "2024-01-01", "{a}", "[a, b]", "<b>&", "tab\t", "ünï\u2028", "\x7f", "!tag", "'", "=",
}
