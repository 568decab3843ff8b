package syntax

import (
	"math/rand/v2"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func TestADirectiveParsedInPiecesIsWhatHCLMakesOfIt(t *testing.T) {
	random, split := rand.New(rand.NewPCG(1, 2)), 0
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"x": cty.StringVal(" X ")}}
	read := func(expr hclsyntax.Expression, diags hcl.Diagnostics) cty.Value {
		if diags.HasErrors() {
			return cty.False
		}
		value, _ := expr.Value(scope)
		return value
	}
	forms := [][3]string{{"%{ if true }", "%{ else }", "%{ endif }"}, {"%{ if false ~}", "%{~ else ~}", "%{~ endif }"}, {"%{ for x in [1, 2] ~}", "", "%{~ endfor }"}}
	for i := range 1500 {
		var text []byte
		for _, directive := range forms[i%len(forms)] {
			text = append(text, drawTemplate(random, random.IntN(5))+directive...)
		}
		split += len(longBodies(text, 1))
		got, want := read(parsePieces(text, Pos{File: "f", Line: 3, Offset: 7}, 1)), read(hclsyntax.ParseTemplate(text, "f", hcl.InitialPos))
		if !got.RawEquals(want) {
			t.Fatalf("%q\n got %#v\nwant %#v", text, got, want)
		}
	}
	if split < 500 {
		t.Errorf("only %d bodies were parsed apart", split)
	}
}
