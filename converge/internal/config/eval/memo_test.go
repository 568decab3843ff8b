package eval

import (
	"fmt"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

// If cty renames a field that storageOf reads, nothing breaks, but loops turn quadratic.
func TestALargeValueIsRecognisedAndNeverMistaken(t *testing.T) {
	collections := func(prefix string) []cty.Value {
		items, entries := []cty.Value{}, map[string]cty.Value{}
		for i := range manyItems {
			item := cty.StringVal(fmt.Sprint(prefix, i))
			items, entries[fmt.Sprint(i)] = append(items, item), item
		}
		one := map[string]cty.Value{prefix: cty.True}
		return []cty.Value{
			cty.TupleVal(items), cty.ListVal(items), cty.SetVal(items), cty.ObjectVal(entries), cty.MapVal(entries),
			cty.TupleVal(items[:1]), cty.ObjectVal(one), cty.TupleVal([]cty.Value{cty.ListVal(items)}),
		}
	}
	values := append(collections("a"), collections("b")...)
	values = append(values, values[0].Mark("secret"), cty.Zero, cty.StringVal("0"), cty.NullVal(cty.String), cty.NullVal(cty.Number), cty.EmptyTupleVal, cty.EmptyObjectVal)
	for i, a := range values {
		for j, b := range values {
			if same(a, b) != (i == j) {
				t.Errorf("same(%#v, %#v) is %v", a, b, i != j)
			}
		}
	}
	if same(cty.MapVal(map[string]cty.Value{"a": cty.True}), cty.MapVal(map[string]cty.Value{"b": cty.True})) {
		t.Error("maps with other keys pass for one")
	}
}
