package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestANamedLineReplacesItsEarlierText(t *testing.T) {
	h := steptest.NewHost(t)
	named := func(line string) *Line { return &Line{Name: "k", Dest: h.Repo + "/f", Text: text(line)} }
	h.Sh("echo a >f")
	h.Converge(named("k=1"), "create; line >k=1")
	h.Sh("echo z >>f")
	h.Converge(named("k=2"), "create; line line 2>k=2")
	h.Expect("xargs <f", "a k=2 z")

	// Texts that never reached the file do not make it forget the one that did.
	for _, line := range []string{"k=3", "k=4", "k=5"} {
		refused := named(line)
		refused.Validator = "false %s"
		h.Fails(refused, "did not accept")
	}
	h.Converge(named("k=6"), "create; line line 2>k=6")

	// A rollback puts the old text back behind the step's back.
	h.Sh("sed -i s/k=6/k=2/ f")
	h.Converge(named("k=7"), "create; line line 2>k=7")

	// An old text that someone adds beside the present one is theirs.
	h.Sh("echo k=2 >>f; echo k=8 >>f")
	h.Converge(named("k=7"), "")
	h.Converge(named("k=8"), "update; line line 2>k=8")
	h.Expect("xargs <f", "a z k=2 k=8")
}

func TestANamedLineThatWasFoundInPlaceIsReplacedToo(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("echo pw=1 >f; chmod 600 f")
	h.Converge(&Line{Name: "pw", Dest: h.Repo + "/f", Text: secretText("pw=1")}, "")
	h.Converge(&Line{Name: "pw", Dest: h.Repo + "/f", Text: secretText("pw=2")}, "create; line line 1>(sensitive)")
	h.Expect("cat f", "pw=2")
}

func TestASettingThatWasThereBeforeNeverBecomesPrunable(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("echo k=0 >f")
	h.Converge(&Line{Name: "k", Dest: h.Repo + "/f", Text: text("k=1"), Match: "^k=0"}, "update; line line 1>k=1")
	h.Converge(&Line{Name: "k", Dest: h.Repo + "/f", Text: text("k=2"), Match: "^k=0"}, "update; line line 1>k=2")
}

func TestAnEarlierTextStaysForTheStepThatKeepsIt(t *testing.T) {
	h := steptest.NewHost(t)
	in := func(section, line string) *Line {
		return &Line{Name: "k", Dest: h.Repo + "/f", Text: text(line), After: section}
	}
	h.Sh(`printf '[a]\nk=1\n[b]\n' >f`)
	h.Converge(in("b]", "k=1"), "create; line >k=1")
	h.Declared = in("a]", "k=1").makes
	h.Converge(in("b]", "k=2"), "create; line line 4>k=2")
	h.Declared = in("b]", "k=2").makes
	h.Converge(in("b]", "k=3"), "create; line >k=3")
	h.Expect("xargs <f", "[a] k=1 [b] k=3 k=2")
}

func TestAnUnnamedLineStoresNothing(t *testing.T) {
	h := steptest.NewHost(t)
	for _, line := range []string{"a", "b"} {
		// There is no memo, so using one would panic.
		if _, err := h.Take(t.Context(), &Line{Dest: h.Repo + "/f", Text: text(line), Create: true}, step.Turn{}); err != nil {
			t.Fatal(err)
		}
	}
	h.Expect("xargs <f", "a b")
}
