package funcs

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestKnownArgumentsGiveAKnownResultOrAnError(t *testing.T) {
	null, text := cty.NullVal(cty.DynamicPseudoType), cty.StringVal("%v")
	values := []cty.Value{
		null, text, cty.Zero, cty.TupleVal([]cty.Value{text}), cty.TupleVal([]cty.Value{null}),
		cty.SetVal([]cty.Value{null}), cty.ObjectVal(map[string]cty.Value{"a": null}),
	}
	for name, function := range Library(struct{ Host }{}) {
		if asksHost(name) || name == "env_optional" {
			continue
		}
		var call func(args ...cty.Value)
		call = func(args ...cty.Value) {
			if result, err := Guard(name, function).Call(args); err == nil && !result.IsWhollyKnown() {
				t.Errorf("%s%#v gives %#v", name, args, result)
			}
			for i := 0; len(args) < min(3, len(function.Params())+2) && i < len(values); i++ {
				call(append(args, values[i])...)
			}
		}
		call()
	}
}
