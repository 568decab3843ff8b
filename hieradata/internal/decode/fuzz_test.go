package decode

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

// decoded checks what holds for every format, and returns nil for a refusal.
func decoded(t *testing.T, decode func(*tree.File, []byte) (*tree.Value, error), data []byte) (v *tree.Value) {
	t.Helper()
	text, ok := fuzztest.Text(data)
	if !ok {
		return nil
	}
	var err error
	fuzztest.Bounded(t, 8<<20, 20_000, len(text), func() { v, err = decode(&tree.File{Name: "f"}, text) })
	if fuzztest.Placed(t, err, "f", text); err != nil {
		return nil
	}
	if shown := v.AppendJSON(nil); !json.Valid(shown) {
		t.Fatalf("it is shown as %s, which is not JSON", shown)
	}
	_, err = v.Cty()
	fuzztest.Placed(t, err, "f", text)
	return v
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		"a: &a {b: [1, 0x1f, 0o7, 1_000, 1:30, -.5e+3, .inf, ~, yes, :sym]}\nc:\n  <<: *a\n  ? [d]\n  : |+2\n    text\n",
		"%YAML 1.1\n---\n- !!binary YQ==\n- !!float 1\n- !ruby/sym a\n- \"\\u00e9\" # c\n- >\n  x\n...\n",
		"a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b, {<<: [{k: v}]}]\n", "a: 2024-01-01\n", " a: 1\nb: 2\n", "a:\n\tb: *c\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { decoded(t, YAML, data) })
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -0, 2.50, 1e30, null, true, "\ud83d\ude00"], "a": {}}`, "[1,\n]", "// c\n{}", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v := decoded(t, JSON, data)
		if v == nil {
			return
		}
		text, _ := fuzztest.Text(data)
		var got, want any
		if !json.Valid(text) {
			t.Fatal("accepted, but it is not JSON")
		}
		if json.Unmarshal(text, &want) == nil && (json.Unmarshal(v.AppendJSON(nil), &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("read as %v, and by encoding/json as %v", got, want)
		}
	})
}

func FuzzTOML(f *testing.F) {
	f.Add([]byte("a.b = [1, 0x1f, 1.5, inf, true, 'x', {c = 1979-05-27}]\n[[d]]\ne = 07:32:00\nf = \"\"\"\n\\u00e9\"\"\"\n"))
	f.Add([]byte("a = 1\na = "))
	f.Fuzz(func(t *testing.T, data []byte) { decoded(t, TOML, data) })
}

func FuzzKeyValue(f *testing.F) {
	f.Add([]byte("# c\na=1\nb = \"x # y\" # z\nc='\n"))
	f.Add([]byte("a=b #c\nd"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if written, printed := decoded(t, KeyValue, data), decoded(t, PrintedKeyValue, data); written != nil && (printed == nil || len(printed.Keys) != len(written.Keys)) {
			t.Fatal("as a program's output it has other names")
		}
	})
}

func FuzzPuppetLiteral(f *testing.F) {
	f.Add(`{zone=>'a\'', "ids\n"=>[1, 0x2, 2.5, undef, true, word,], 1=>{}}`)
	f.Add("[[a")
	f.Fuzz(func(t *testing.T, text string) {
		var v *tree.Value
		var err error
		fuzztest.Bounded(t, 4<<20, 1000, len(text), func() { v, err = PuppetLiteral(text) })
		if err != nil || !utf8.ValidString(text) {
			return
		}
		// Ruby prints escapes that this notation lacks, and nil for undef.
		printed := (&tree.Value{Kind: tree.List, Items: []*tree.Value{v}}).ToString().Text
		printed = printed[1 : len(printed)-1]
		if strings.Contains(printed, `\`) || strings.Contains(printed, "nil") {
			return
		}
		if again, err := PuppetLiteral(printed); err != nil || again.Identity() != v.Identity() {
			t.Fatalf("%s reads as another value: %v", printed, err)
		}
	})
}
