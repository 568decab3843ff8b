package doubt

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A Use is what is about to be done with a value.
type Use uint8

// The uses. A Misread value is refused for all of them.
const (
	// AsText refuses null, and a number or boolean whose text would not be the one written.
	AsText Use = iota
	// AsNumber refuses null. It also serves where a bool is wanted.
	AsNumber
	// Whole takes null and numbers as they are.
	Whole
	// encoded is AsText for JSON and YAML, which can spell null and 0.50.
	encoded
)

// Settle returns v without doubts, or the first one that forbids the use.
func Settle(v cty.Value, use Use) (cty.Value, *Error) {
	s := settler{use: use}
	return s.first(s.settle(v, false))
}

// Check returns every doubt in v that forbids its use as text, except for
// booleans, which are seldom used as text.
func Check(v cty.Value) []*Error {
	s := settler{use: AsText}
	s.settle(Drop(v, func(d *Doubt) bool { return d.Kind == Bool }), false)
	return s.errors
}

// CheckDecimal refuses a number that is not the decimal one that it looks like:
// 0100, 22:22 or 80,443.
func CheckDecimal(v cty.Value) *Error {
	v, doubts := Split(spread(v))
	for _, d := range doubts {
		isOctal := strings.HasPrefix(d.Written, "0") && strings.Trim(d.Written, "01234567_") == "" && strings.TrimLeft(d.Written, "0") != strings.TrimLeft(d.Puppet, "0")
		if d.Kind == Number && (isOctal || strings.ContainsAny(d.Written, ":,")) {
			refusal := d.Explain(secret.On(v))
			refusal.Advice = "Write the number that is meant in decimal digits, with no leading zero."
			return refusal
		}
	}
	return nil
}

// Open is for looking into v. It refuses v if it is itself null or misread, and
// leaves the doubts of its elements on them.
func Open(v cty.Value) (cty.Value, *Error) {
	if !On(v) {
		return v, nil
	}
	v, doubts := Split(spread(v))
	for _, d := range doubts {
		if d.Kind == Misread || d.Kind == Null {
			return cty.DynamicVal, d.Explain(secret.On(v))
		}
	}
	return Mark(v, doubts...), nil
}

// Encode calls a JSON or YAML encoder, so that 8.0 is written as 8.0. The encoder
// must put strings in double quotes.
func Encode(v cty.Value, encode func(cty.Value) (cty.Value, error)) (cty.Value, error) {
	if !In(v) {
		return encode(v)
	}
	// cty cannot hold the spelling of a number, so it travels as a tagged string.
	s := settler{use: encoded, tag: rand.Text()}
	v, refusal := s.first(s.settle(v, false))
	if refusal != nil {
		return cty.NilVal, refusal
	}
	v, err := encode(v)
	if err != nil || !v.IsKnown() {
		return v, err
	}
	text, marks := v.Unmark()
	tagged := regexp.MustCompile(`"` + s.tag + `([^"]*)"`)
	return cty.StringVal(tagged.ReplaceAllString(text.AsString(), "$1")).WithMarks(marks), nil
}

var jsonFraction = regexp.MustCompile(`^-?(0|[1-9]\d*)\.\d+([eE][-+]\d+)?$`)

type settler struct {
	use    Use
	tag    string
	errors []*Error
}

func (s *settler) first(v cty.Value) (cty.Value, *Error) {
	if s.errors != nil {
		return cty.DynamicVal, s.errors[0]
	}
	return v, nil
}

func (s *settler) settle(v cty.Value, isSecret bool) cty.Value {
	if !In(v) {
		return v
	}
	v, doubts := Split(spread(v))
	isSecret = isSecret || secret.On(v)
	for _, d := range doubts {
		switch {
		case d.Kind == JSON:
			s.settleJSON(d.Decoded, isSecret)
		case d.Kind == Null && s.use == encoded && (d.Written == "" || d.Written == Aliased):
			refusal := d.Explain(isSecret)
			refusal.Advice = "Give it a value, such as [] for an empty list. If null is meant, write null here."
			s.errors = append(s.errors, refusal)
		case d.Kind == Null && (s.use == Whole || s.use == encoded):
		case d.Kind == Bool && (s.use == AsNumber || s.use != AsText && v.Type() == cty.Bool):
		case d.Kind == Number && (s.use == AsNumber || s.use == Whole && v.Type() == cty.Number):
		case d.Kind != Number || !s.keepsSpelling(v, d):
			s.errors = append(s.errors, d.Explain(isSecret))
		case d.upgrading && d.Written != d.Text:
			s.errors = append(s.errors, d.explainUpgrade(isSecret))
		case v.Type() == cty.Number:
			v = cty.StringVal(s.tag + d.Written).WithSameMarks(v)
		default:
			v = cty.StringVal(d.Written).WithSameMarks(v)
		}
	}
	return rebuild(v, func(_, element cty.Value) cty.Value { return s.settle(element, isSecret) })
}

// keepsSpelling reports whether the number v may be given as it is written.
func (s *settler) keepsSpelling(v cty.Value, d *Doubt) bool {
	return d.Written == d.Puppet || s.use == encoded && v.Type() == cty.Number && jsonFraction.MatchString(d.Written)
}

func (s *settler) settleJSON(decoded cty.Value, isSecret bool) {
	inner := settler{use: encoded}
	if decoded.IsNull() || s.use == Whole {
		inner.use = s.use
	}
	inner.settle(decoded, isSecret)
	s.errors = append(s.errors, inner.errors...)
}

// spread moves doubts from v down to the elements that they are about, and drops
// those that are about none. A set, and the result of many of cty's functions,
// carries the marks of all that went into it.
func spread(v cty.Value) cty.Value {
	v, doubts := Split(v)
	if _, ok := container(v); !ok {
		return Mark(v, slices.DeleteFunc(doubts, func(d *Doubt) bool { return !d.isAbout(v) })...)
	}
	// Split puts the Misread ones first.
	inner := slices.IndexFunc(doubts, func(d *Doubt) bool { return d.Kind != Misread })
	if inner < 0 {
		return Mark(v, doubts...)
	}
	v = rebuild(v, func(_, element cty.Value) cty.Value { return spread(Mark(element, doubts[inner:]...)) })
	return Mark(v, doubts[:inner]...)
}

func (d *Doubt) isAbout(v cty.Value) bool {
	switch v, _ = v.Unmark(); {
	case d.Kind == Misread:
		return true
	case d.Kind == Null || v.IsNull() || !v.IsKnown():
		return d.Kind == Null && v.IsNull()
	case v.Type() == cty.Number:
		return v.AsBigFloat().Text('f', -1) == d.Text
	case v.Type() == cty.Bool:
		return strconv.FormatBool(v.True()) == d.Text
	}
	return v.Type() == cty.String && v.AsString() == d.Text
}

// MarkJSON returns the JSON text of value with the doubts of value, so that they
// count only once the text is used, and come back if it is decoded.
func MarkJSON(text, value cty.Value) cty.Value {
	plain, _ := text.Unmark()
	if !In(value) || !plain.IsKnown() {
		return text
	}
	return text.Mark(&Doubt{Kind: JSON, Text: plain.AsString(), Decoded: value})
}

// DecodeJSON returns the value that was given to MarkJSON, if text is its result.
func DecodeJSON(text cty.Value) (cty.Value, bool) {
	text, doubts := Split(spread(text))
	if len(doubts) == 0 || doubts[0].Kind != JSON {
		return cty.NilVal, false
	}
	return doubts[0].Decoded.WithSameMarks(text), true
}
