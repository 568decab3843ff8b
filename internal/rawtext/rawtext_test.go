package rawtext

import (
	"testing"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
)

func TestOrdinaryTextIsNotEscaped(t *testing.T) {
	for _, text := range []string{"", "a\x00\r\n", "caf\u00e9", "\u65e5\u672c", "\ufdf2", "\uf7e9"} {
		if Escape(text) != text || Unescape(text) != text {
			t.Errorf("%+q: escaped as %+q, and unescaped as %+q", text, Escape(text), Unescape(text))
		}
	}
}

func FuzzBytesSurviveAnExpression(f *testing.F) {
	for _, raw := range []string{"caf\xe9", "cafe\u0301", "\u212b", "\u1112\u1161\u11ab", "\x05\x02\x00\xff\xfe\x80\r\n", "\ufdd4\ufde1", "\ufdd4", "\xef\xb7"} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		text := cty.StringVal("dir/" + Escape(raw) + ".txt").AsString()
		if got := Unescape(text); got != "dir/"+raw+".txt" || !utf8.ValidString(text) {
			t.Errorf("%+q came back as %+q", raw, got)
		}
	})
}
