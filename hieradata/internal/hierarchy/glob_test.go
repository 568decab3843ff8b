package hierarchy

import (
	"strings"
	"testing"
	"testing/fstest"
)

// The orders are those of Puppet 7.23.
func TestGlobOrder(t *testing.T) {
	files := fstest.MapFS{}
	for name := range strings.FieldsSeq(`a.yaml B.yaml a-b.yaml a/z.yaml a/b.yml a/n/c.yaml b.yml
		c.yaml/in.yaml .h/x.yaml .dot.yaml z/n/d.yaml z/a.yml`) {
		files[name] = &fstest.MapFile{}
	}
	for pattern, want := range map[string]string{
		"*.yaml":                 "B.yaml a-b.yaml a.yaml",
		"**/*.yaml":              "B.yaml a/n/c.yaml a/z.yaml a-b.yaml a.yaml c.yaml/in.yaml z/n/d.yaml",
		"**/*.{yml,yaml}":        "B.yaml a/b.yml a/n/c.yaml a/z.yaml a-b.yaml a.yaml b.yml c.yaml/in.yaml z/a.yml z/n/d.yaml",
		"*.{yml,yaml}":           "b.yml B.yaml a-b.yaml a.yaml",
		"{z,a}/**/*":             "z/a.yml z/n/d.yaml a/b.yml a/n/c.yaml a/z.yaml",
		"*/{z.yaml,b.yml,a.yml}": "a/z.yaml a/b.yml z/a.yml",
		"**/n/*.yaml":            "a/n/c.yaml z/n/d.yaml",
		"[!a]*.y?ml":             "B.yaml",
		".*.yaml":                ".dot.yaml",
		"{a/n,z/{n,.}}/*":        "a/n/c.yaml z/n/d.yaml z/a.yml",
		"**":                     "B.yaml a-b.yaml a.yaml b.yml",
		"**/{z,a}/*.yml":         "a/b.yml z/a.yml",
		"a/../*.yml":             "b.yml",
		"**/a.y*":                "a.yaml z/a.yml",
		"[a":                     "",
	} {
		found, err := store{fsys: files, root: repositoryRoot}.glob(pattern)
		if got := strings.Join(found, " "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
}
