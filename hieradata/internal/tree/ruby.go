package tree

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Number returns a float, spelled as Ruby spells it.
func Number(f float64) *Value {
	return &Value{Kind: Float, Text: floatText(f)}
}

func floatText(f float64) string {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size >= 1e16 || size != 0 && size < 1e-4:
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		return withPoint(digits) + "e" + exponent
	}
	return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}

// Float returns the value of a number.
func (v *Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.Text, 64) // out of range is infinite, as in Ruby
	return f
}

// ToString returns the string that v becomes inside a text: Ruby's to_s. It is
// secret or unknown if any part of v is.
func (v *Value) ToString() *Value {
	out := &Value{Place: v.Place, Kind: String, Text: v.Text, Secret: v.Secret, Verbatim: v.Verbatim, Doubt: cmp.Or(v.Doubt, v.doubtAsText())}
	if v.Kind == List || v.Kind == Hash || !v.Known() {
		var text strings.Builder
		v.inspect(&text, out)
		out.Text = text.String()
	}
	return out
}

func (v *Value) inspect(text *strings.Builder, out *Value) {
	out.Secret = out.Secret || v.Secret
	out.Verbatim = out.Verbatim || v.Verbatim
	out.Doubt = cmp.Or(out.Doubt, v.Doubt, v.doubtAsText())
	switch v.Kind {
	case Null:
		text.WriteString("nil")
	case String:
		quote(text, v.Text)
	case List, Hash:
		brackets := "[]"
		if v.Kind == Hash {
			brackets = "{}"
		}
		text.WriteByte(brackets[0])
		for i, item := range v.Items {
			if i > 0 {
				text.WriteString(", ")
			}
			if v.Kind == Hash {
				v.Keys[i].inspect(text, out)
				text.WriteString("=>")
			}
			item.inspect(text, out)
		}
		text.WriteByte(brackets[1])
	case Unknown, UnknownString:
		out.Kind = UnknownString
		text.WriteString(v.Text)
	default:
		text.WriteString(v.Text)
	}
}

func quote(text *strings.Builder, s string) {
	const special, escapes = "\"\\\n\t\r\f\v\b\a\x1b", `"\ntrfvbae`
	text.WriteByte('"')
	for i, r := range s {
		switch at := strings.IndexRune(special, r); {
		case at >= 0:
			text.WriteString(`\` + escapes[at:at+1])
		case r == '#' && i+1 < len(s) && strings.IndexByte("{$@", s[i+1]) >= 0:
			text.WriteString(`\#`)
		case unicode.IsControl(r):
			fmt.Fprintf(text, `\u%04X`, r)
		default:
			text.WriteRune(r)
		}
	}
	text.WriteByte('"')
}
