package hieradata_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A suiteCase is one entry of cases.json, which testdata/README.md describes.
type suiteCase struct {
	Name, Key   string
	Merge, Want json.RawMessage
	NotFound    bool `json:"not_found"`
	Error       bool
}

func TestLookupGivesPuppetsAnswers(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no suites: %v", err)
	}
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			must(t, err)
			dir := t.TempDir()
			must(t, txtar.Write(archive, dir))
			t.Chdir(dir) // Puppet reads relative key paths from the working directory
			if _, err := os.Stat("data/secrets.eyaml.in"); err == nil {
				command(t, "", "eyaml", "createkeys")
				encrypted := command(t, "", "eyaml", "encrypt", "--eyaml", "data/secrets.eyaml.in")
				must(t, os.WriteFile("data/secrets.eyaml", []byte(encrypted), 0o600))
			}
			runSuite(t, dir)
		})
	}
}

func runSuite(t *testing.T, dir string) {
	t.Helper()
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return data
	}
	facts, err := hieradata.ParseFacts("facts.json", read("facts.json"))
	must(t, err)
	vars, err := hieradata.ParseFacts("scope.json", read("scope.json"))
	must(t, err)
	var cases []suiteCase
	must(t, json.Unmarshal(read("cases.json"), &cases))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	h, err := hieradata.Open(hieradata.Options{
		FS: os.DirFS(dir), Config: "hiera.yaml", Scope: hieradata.Scope{Facts: facts, Vars: vars.AsValueMap()},
	})
	must(t, err)
	for _, c := range cases {
		t.Run(c.Key, func(t *testing.T) { c.check(t, h) })
	}
}

func (c suiteCase) check(t *testing.T, h *hieradata.Hiera) {
	var result hieradata.Result
	merge, err := parseMerge(t, string(c.Merge))
	if err == nil {
		result, err = h.Lookup(c.Key, merge)
	}
	if (err != nil) != c.Error || err == nil && result.Found == c.NotFound {
		t.Fatalf("%s %s: found %v, error %v; want found %v, error %v", c.Name, c.Merge, result.Found, err, c.Want != nil, c.Error)
	}
	if result.Found {
		var got, want any
		must(t, json.Unmarshal([]byte(asJSON(t, result.Value)), &got))
		must(t, json.Unmarshal(c.Want, &want))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s %s (-want +got):\n%s", c.Name, c.Merge, diff)
		}
	}
}

func parseMerge(t *testing.T, text string) (hieradata.Merge, error) {
	t.Helper()
	if text == "" {
		return hieradata.Merge{}, nil
	}
	var v ctyjson.SimpleJSONValue
	must(t, json.Unmarshal([]byte(text), &v))
	return hieradata.ParseMerge(v.Value)
}

// asJSON shows secrets too.
func asJSON(t *testing.T, v cty.Value) string {
	t.Helper()
	v, _ = v.UnmarkDeep()
	text, err := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	must(t, err)
	return string(text)
}

func command(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	testhost.Need(t, program)
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
