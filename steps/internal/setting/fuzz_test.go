package setting

import (
	"math/rand/v2"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

var layouts = []string{
	"[a]\nb = 1 ; c\n  d\n", "export b='x'\nif a; then c; fi\n", "Match User a\n b \"c\" # d\n",
	`{"a": {"b": [1, /* c */ 2],}, "c": null}`, "a: &x\n  b: |\n    c\n  d: [1, {e: f}]\ng:\n  <<: *x\nh:\n- ? i\n", "a:\n  c: {d: 'e'} # f\n",
}

func FuzzEdits(f *testing.F) {
	for _, text := range layouts {
		f.Add(text)
	}
	f.Fuzz(editEveryWay)
}

func TestOddLayouts(t *testing.T) {
	const marks = "ab \n\n\t\r:=#;-,[]{}'\"&*!|>?\\"
	random := rand.New(rand.NewPCG(3, 9))
	for range testhost.Rounds(10000) {
		text := layouts[random.IntN(len(layouts))]
		for range 1 + random.IntN(3) {
			at, mark := random.IntN(len(text)+1), random.IntN(len(marks))
			text = text[:at] + marks[mark:mark+1] + text[min(at+random.IntN(4), len(text)):]
		}
		editEveryWay(t, text)
	}
}

// editEveryWay wants no panic, and that a key which was added can be removed again.
func editEveryWay(t *testing.T, text string) {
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
}
