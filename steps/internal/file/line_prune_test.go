package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestPruningRemovesOnlyTheLineThatWasAdded(t *testing.T) {
	h := steptest.NewHost(t)
	l := &Line{Dest: h.Repo + "/a#b", Text: text("k=1"), Match: "^k="}
	h.Sh("echo a >'a#b'")
	h.Converge(l, "create; line >k=1")
	h.Sh("echo k=theirs >>'a#b'")
	if h.Orphan(LineKind(), l, false) != nil {
		t.Fatal("an adopted line would be pruned")
	}
	for _, successor := range []*Line{{Dest: l.Dest, Text: l.Text}, {Dest: l.Dest, Text: l.Text, After: "^a"}} {
		h.Declared = successor.makes
		h.Converge(h.Orphan(LineKind(), l, true), "")
	}
	declare(h)
	h.Converge(h.Orphan(LineKind(), l, true), "remove; line line 2>absent")
	h.Expect("cat 'a#b'", "a\nk=theirs")
}

func TestPruningSparesACopyInAnotherSection(t *testing.T) {
	h := steptest.NewHost(t)
	in := func(section string) *Line { return &Line{Dest: h.Repo + "/f", Text: text("k=1"), After: section} }
	h.Sh(`printf '[a]\nk=1\n[b "c"]\nk=1\n' >f`)
	h.Converge(h.Orphan(LineKind(), in(""), true), "")
	h.Warned(`line 2 (under "[a]") and line 4`)
	h.Declared = in(`^\[a`).makes
	h.Converge(h.Orphan(LineKind(), in(`^\[b "c"`), true), "remove; line line 4>absent")
	h.Expect("xargs <f", "[a] k=1 [b c]")
}
