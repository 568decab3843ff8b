package doubt

import (
	"cmp"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// CheckCompared refuses to look for v among the candidates if the answer would rest on
// misread data. Null data may be compared only with a null that the config wrote.
func CheckCompared(v cty.Value, candidates ...cty.Value) *Error {
	var lookalike *Error
	found := false
	for _, other := range candidates {
		if refusal := cmp.Or(checkOperand(v, other), checkOperand(other, v)); refusal != nil {
			return refusal
		}
		lookalike = cmp.Or(lookalike, checkLookalike(v, other), checkLookalike(other, v))
		found = found || !v.IsNull() && v.Type().IsPrimitiveType() && unmarked(v).RawEquals(unmarked(other))
	}
	if found {
		return nil // a list such as [80, "80"] takes either
	}
	return lookalike
}

func checkOperand(v, other cty.Value) *Error {
	if other.IsNull() && !On(other) {
		return nil
	}
	_, refusal := Open(v)
	return cmp.Or(refusal, CheckDecimal(v))
}

// checkLookalike refuses a number or boolean that is spelled exactly like the text in
// other: the two look equal, but never are.
func checkLookalike(v, other cty.Value) *Error {
	text, isSecret := unmarked(other), secret.On(v) || secret.On(other)
	if text.Type() != cty.String || text.IsNull() || !text.IsKnown() || v.Type() == cty.String {
		return nil
	}
	v, doubts := Split(spread(v))
	for _, d := range doubts {
		if (d.Kind == Number || d.Kind == Bool) && d.Written == text.AsString() {
			return d.Explain(isSecret)
		}
	}
	if v = unmarked(v); isSecret || v.Type() != cty.Number || v.IsNull() || !v.IsKnown() || v.AsBigFloat().Text('f', -1) != text.AsString() {
		return nil
	}
	return &Error{
		Cause:  fmt.Sprintf("the number %s is compared with the text %[1]q, which it never equals", text.AsString()),
		Advice: "Put both in quotes or neither, or use tostring().",
	}
}

func unmarked(v cty.Value) cty.Value {
	v, _ = v.Unmark()
	return v
}

// Items returns the items of a list or set with their doubts, and none for another value.
func Items(v cty.Value) []cty.Value {
	v = spread(v)
	plain, ok := container(v)
	if !ok || isKeyed(plain) {
		return nil
	}
	items := plain.AsValueSlice()
	for i := range items {
		items[i] = items[i].WithSameMarks(v)
	}
	return items
}
