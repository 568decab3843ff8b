package secret

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestRedact(t *testing.T) {
	for name, c := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"every time":         {[]string{"tiger"}, "tiger, tiger", "(sensitive), (sensitive)"},
		"overlapping":        {[]string{"abcd", "cdef"}, "<abcdef>", "<(sensitive)>"},
		"without its end":    {[]string{"tiger\n"}, "got tiger.", "got (sensitive)."},
		"quoted":             {[]string{`a"b`}, `"a\"b"`, `"(sensitive)"`},
		"one of its lines":   {[]string{"{\n  first line\n}"}, "> first line {", "> (sensitive) {"},
		"with spaces joined": {[]string{"open  the\tdoor\nnow"}, "<open the door now>", "<(sensitive)>"},
		"decoded":            {[]string{"YXBwOmh1bnRlcjI=\n"}, "as app:hunter2.", "as (sensitive)."},
		"short":              {[]string{"e", "42"}, "never e, pin=42, 1420", "never (sensitive), pin=(sensitive), 1420"},
		"nothing is no text": {[]string{"", " ", "*"}, "a * b", "a * b"},
	} {
		t.Run(name, func(t *testing.T) {
			var known Known
			for _, text := range c.secrets {
				known.Add(text)
			}
			if got := known.Redact(c.text); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAddValueTakesOnlyWhatIsMarked(t *testing.T) {
	var known Known
	known.AddValue(cty.ObjectVal(map[string]cty.Value{
		"plain":   cty.StringVal("plain"),
		"nested":  Mark(cty.TupleVal([]cty.Value{cty.StringVal("tiger"), cty.NumberIntVal(4711), cty.NullVal(cty.String)})),
		"unknown": Mark(cty.UnknownVal(cty.String)),
	}))
	if got, want := known.Redact("plain tiger 4711"), "plain (sensitive) (sensitive)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
