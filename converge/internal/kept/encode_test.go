package kept

import (
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func sameValue(a, b cty.Value) bool {
	written := func(v cty.Value) string { return digest(func(e *encoder) { e.cty(v) }) }
	if a.Type() == cty.NilType || b.Type() == cty.NilType {
		return a.Type() == b.Type()
	}
	return doubt.Strip(a).RawEquals(doubt.Strip(b)) && doubt.In(a) == doubt.In(b) && written(a) == written(b)
}

var inFull = cmp.Options{
	cmp.Exporter(func(reflect.Type) bool { return true }),
	cmp.Comparer(sameValue),
	cmp.Comparer(func(a, b *regexp.Regexp) bool { return a.String() == b.String() }),
	cmp.Comparer(func(a, b *step.Kind) bool { return a.Title() == b.Title() }),
	// Nodes list each other, and each is compared as a step.
	cmp.FilterPath(func(p cmp.Path) bool { _, listed := p.Last().(cmp.SliceIndex); return listed }, cmp.Comparer(func(a, b step.Identified) bool {
		return a.Identity().Address == b.Identity().Address
	})),
	cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{}),
	cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type().Kind() == reflect.Func }, cmp.Transformer("code", func(f any) uintptr {
		return reflect.ValueOf(f).Pointer()
	})),
}

func wantRoundTrip(t *testing.T, h *host) {
	t.Helper()
	written := compile(t, h)
	data, err := encodeEntry(written, h.kinds)
	if err != nil {
		t.Fatal(err)
	}
	read, err := decodeEntry(data, h.kinds)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(written, read, inFull); diff != "" {
		t.Error(diff)
	}
	// The engine tells steps apart by their addresses in memory.
	own := map[*desired.Step]bool{}
	for _, s := range read.state.Steps {
		for _, needed := range s.DependsOn {
			if !own[needed] {
				t.Errorf("%s depends on a copy of %s", s.Address, needed.Address)
			}
		}
		own[s] = true
	}
}

func TestTheStepsOfEveryKindComeBackAsTheyWere(t *testing.T) {
	fixtures, _ := filepath.Glob("../../../testdata/conformance/*.txtar")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			archive, err := txtar.ParseFile(fixture)
			if err != nil {
				t.Fatal(err)
			}
			files := map[string]string{}
			for _, file := range archive.Files {
				files[file.Name] = string(file.Data)
			}
			if h := site(t, files); h.compiles(t) {
				wantRoundTrip(t, h)
			} else {
				t.Log("it needs what its setup makes")
			}
		})
	}
}

func TestNodesComeBackAsTheyWere(t *testing.T) {
	h := site(t, nil)
	h.facts = "os: {hardware: x86_64}"
	if err := os.CopyFS(h.dir+"/repo", os.DirFS("../../../examples/lab")); err != nil {
		t.Fatal(err)
	}
	wantRoundTrip(t, h)
}

func TestSecretsAndSettingsComeBackAsTheyWere(t *testing.T) { wantRoundTrip(t, readingAll(t)) }

func TestValuesComeBackAsTheyWere(t *testing.T) {
	doubtful := cty.NumberFloatVal(1.1).Mark(&doubt.Doubt{Kind: doubt.Number, Written: "1.10", Decoded: cty.True})
	for _, value := range []cty.Value{
		cty.NilVal, cty.NullVal(cty.DynamicPseudoType), cty.NullVal(cty.List(cty.Number)), cty.StringVal(""), cty.False,
		cty.MustParseNumberVal("0.1"), cty.MustParseNumberVal("12345678901234567890123"), cty.PositiveInfinity,
		cty.EmptyObjectVal, cty.EmptyTupleVal, cty.ListValEmpty(cty.Bool), cty.SetValEmpty(cty.String), cty.MapValEmpty(cty.EmptyObject),
		cty.SetVal([]cty.Value{cty.StringVal("b"), secret.Mark(cty.StringVal("a"))}), secret.Mark(doubtful),
		cty.MapVal(map[string]cty.Value{"k": cty.ListVal([]cty.Value{doubtful, cty.NullVal(cty.Number)})}),
	} {
		e := newEncoder(nil)
		e.cty(value)
		if read := (&decoder{data: e.data, layouts: layouts{}}).cty(); e.err != nil || !sameValue(value, read) {
			t.Errorf("%#v came back as %#v: %v", value, read, e.err)
		}
	}
}

func TestWhatCannotBeCarriedIsRefused(t *testing.T) {
	wide := cty.StringVal("x")
	for range 25 {
		wide = cty.TupleVal([]cty.Value{wide, wide})
	}
	for cause, value := range map[string]cty.Value{"unknown mark": cty.True.Mark("other"), "unknown value": cty.DynamicVal, "too large": wide} {
		_, err := encodeEntry(&entry{state: &desired.State{Outputs: []desired.Output{{Value: value}}}}, nil)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
