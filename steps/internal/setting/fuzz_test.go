package setting

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// FuzzEdits wants no panic, and that a key which was added can be removed again.
func FuzzEdits(f *testing.F) {
	for _, seed := range []string{
		"[a]\nb = 1 ; c\n  d\n", "export b='x'\nif a; then c; fi\n", "Match User a\n b \"c\" # d\n",
		`{"a": {"b": [1, /* c */ 2],}, "c": null}`, "a: &x\n  b: |\n    c\n  d: [1, {e: f}]\ng:\n  <<: *x\nh:\n- ? i\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for format, name := range map[string]string{iniFormat: "b", envFormat: "b", sshdFormat: "b", jsonFormat: "a.b", yamlFormat: "a.b"} {
			old, err := parse(step.TextFile{Data: []byte(text)}, format)
			if err != nil {
				continue
			}
			s := &Setting{Format: format, Key: name, Value: cty.StringVal("new")}
			k := s.key()
			want, _ := s.wanted(k)
			before, err := old.find(k)
			if err != nil {
				continue
			}
			_, _ = old.restore(k, entry{})
			edited, err := old.put(k, want)
			if err != nil {
				continue
			}
			if _, err := edited.restore(k, before); err != nil && !before.exists() {
				t.Errorf("as %s, the key cannot be removed from %q: %v", format, edited.Data, err)
			}
		}
	})
}
