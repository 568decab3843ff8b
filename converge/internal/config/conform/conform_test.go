package conform

import (
	"math/rand/v2"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// draw makes a value of the given shape, in which each letter is a level. Now and then a part strays from it.
func draw(random *rand.Rand, shape string) cty.Value {
	var value cty.Value
	switch {
	case shape == "" || random.IntN(30) == 0:
		scalars := []cty.Value{cty.StringVal("a"), cty.StringVal("1"), cty.NumberIntVal(2), cty.True, cty.NullVal(cty.DynamicPseudoType), cty.NullVal(cty.String), cty.UnknownVal(cty.String)}
		value = scalars[random.IntN(1+random.IntN(len(scalars)))]
	case shape[0] == 't':
		items := make([]cty.Value, random.IntN(4))
		for i := range items {
			items[i] = draw(random, shape[1:])
		}
		value = sometimesAs(random, cty.TupleVal(items), cty.List(cty.DynamicPseudoType))
	default:
		entries := map[string]cty.Value{}
		for _, key := range []string{"a", "b", "c"}[:random.IntN(4)] {
			entries[key] = draw(random, shape[1:])
		}
		value = sometimesAs(random, cty.ObjectVal(entries), cty.Map(cty.DynamicPseudoType))
	}
	if random.IntN(20) == 0 {
		return value.Mark("secret")
	}
	return value
}

func sometimesAs(random *rand.Rand, value cty.Value, want cty.Type) cty.Value {
	if converted, ok := tried(func() (cty.Value, error) { return convert.Convert(value, want) }); ok && random.IntN(6) == 0 {
		return converted
	}
	return value
}

// tried takes a panic, of which cty has a few, for a refusal.
func tried(convert func() (cty.Value, error)) (value cty.Value, ok bool) {
	defer func() { _ = recover() }()
	value, err := convert()
	return value, err == nil
}

func TestEveryResultIsThatOfCty(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	shapes, open := []string{"t", "o", "tt", "to", "ot", "oo", "oot", "tot"}, cty.DynamicPseudoType
	wants := []cty.Type{cty.List(open), cty.Set(open), cty.Map(open), cty.List(cty.String), cty.Set(cty.Number), cty.Map(cty.List(cty.String)), cty.List(cty.Map(open)),
		cty.List(cty.ObjectWithOptionalAttrs(map[string]cty.Type{"a": cty.String, "b": cty.String}, []string{"b"}))}
	compare := func(got cty.Value, reference func() (cty.Value, error), given ...cty.Value) {
		t.Helper()
		compared++
		if want, ok := tried(reference); !ok || !got.RawEquals(want) {
			t.Fatalf("of %#v\n got %#v\nwant %#v", given, got, want)
		}
	}
	for range 10_000 {
		shape := shapes[random.IntN(len(shapes))]
		yes, no, want := draw(random, shape), draw(random, shape), wants[random.IntN(len(wants))]
		if got, ok := convertParts(yes, want); ok {
			compare(got, func() (cty.Value, error) { return convert.Convert(yes, want) }, yes, cty.NullVal(want))
		}
		if got, ok := choose(yes, yes.Type(), no.Type()); ok {
			compare(got, func() (cty.Value, error) {
				common, _ := convert.UnifyUnsafe([]cty.Type{yes.Type(), no.Type()})
				return convert.Convert(yes, common)
			}, yes, no)
		}
	}
	if compared < 5000 {
		t.Errorf("only %d values were converted", compared)
	}
}
