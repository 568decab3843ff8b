package syntax

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func drawTemplate(random *rand.Rand, lines int) string {
	indents := []string{"  ", "  ", "    ", "\t\t", "   ", "  \u00a0"}
	words := []string{
		"word", "word", " ", "$", "$x", "%", "$${x}", "%%{x}", `\n`, `"`, "é", "${x}", "${x~}", "${~x}", "${\nx}", "${1}", `${"<<"}`, "${<<F\n  inner\nF\n}", "\r",
		"%{ if true }\n   yes\n  %{ endif }", "%{ for i in [1, 2] ~}\n    ${i}\n  %{~ endfor }",
	}
	var text strings.Builder
	for range lines {
		text.WriteString(indents[random.IntN(1+random.IntN(len(indents)))])
		for range random.IntN(4) {
			text.WriteString(words[random.IntN(len(words))])
		}
		text.WriteString([]string{"\n", "\n", "\n", "\r\n", "\n\n"}[random.IntN(5)])
	}
	return text.String()
}

func TestALiftedHeredocIsWhatHCLMakesOfIt(t *testing.T) {
	random, count := rand.New(rand.NewPCG(1, 2)), 0
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"x": cty.StringVal(" X ")}}
	read := func(text []byte, lifted liftedHeredocs) (value cty.Value, nextLine int) {
		file, diags := hclsyntax.ParseConfig(text, "f", hcl.InitialPos)
		if diags.HasErrors() {
			return cty.False, 0
		}
		attributes := file.Body.(*hclsyntax.Body).Attributes
		lifted.restore(attributes["a"].Expr, text)
		value, _ = attributes["a"].Expr.Value(scope)
		return value, attributes["b"].SrcRange.Start.Line
	}
	for i := range 3000 {
		text := []byte(`a = ["x${x}", <<` + []string{"", "-", "-"}[i%3] + "E\n" + drawTemplate(random, 1+random.IntN(4)) + "  E\n]\nb = 1\n")
		rest, lifted := liftHeredocs("f", text, 1)
		count += len(lifted)
		got, gotLine := read(rest, lifted)
		if want, wantLine := read(text, nil); !got.RawEquals(want) || gotLine != wantLine {
			t.Fatalf("%q\n got %#v, then line %d\nwant %#v, then line %d", text, got, gotLine, want, wantLine)
		}
	}
	if count < 1500 {
		t.Errorf("only %d were lifted", count)
	}
}

func TestALongHeredocOfPlainTextIsAValue(t *testing.T) {
	file, diags := parseHCL("f", []byte("a = <<-E\n"+strings.Repeat("  echo $HOME\n", 2*manyLines)+"  E\n"))
	if diags != nil || !file.Attributes[0].Value.RawEquals(cty.StringVal(strings.Repeat("echo $HOME\n", 2*manyLines))) {
		t.Fatalf("got %.100v (%v)", file.Attributes[0].Value.GoString(), diags)
	}
}

// Allocated bytes stand in for time, since they do not vary with the machine's load.
func TestLongTextIsParsedInLinearSpace(t *testing.T) {
	for _, form := range []string{"a = <<E\n@E\n", "a = <<-E\n@E\n", "a = <<E\n%{ if true }\n@%{ endif }\nE\n"} {
		allocated := func(lines int) uint64 {
			text := []byte(strings.Replace(form, "@", strings.Repeat("  a line of the usual length in a config file\n", lines), 1))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, diags := parseHCL("f", text); diags != nil {
				t.Fatal(diags)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if usual, large := allocated(500), allocated(5000); large > 15*usual {
			t.Errorf("%q takes %d bytes, and %d for ten times as much", form, usual, large)
		}
	}
}
