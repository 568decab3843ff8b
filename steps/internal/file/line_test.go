package file

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestLineLeavesEveryOtherByte(t *testing.T) {
	h := steptest.NewHost(t)
	for _, c := range []struct {
		before, match, after string
		absent               bool
	}{
		{before: "", after: "k=1\n"},
		{before: "a", after: "a\nk=1\n"},
		{before: "a\r\n\xff", after: "a\r\n\xff\r\nk=1\r\n"},
		{before: "k=1\nk=1", after: "k=1\nk=1"},
		{before: "k=10\n", after: "k=10\nk=1\n"},
		{before: "a\r\nk=2", match: "^k=", after: "a\r\nk=1"},
		{before: "k=2\r\nb\nk=1\nk=3\n", match: `^k=\d$`, after: "k=1\r\nb\n"},
		{before: byteOrderMark + "k=2\n", match: "^k=", after: byteOrderMark + "k=1\n"},
		{before: "#k\na\n", match: "^#k", after: "k=1\na\n"},
		{before: "#k\na\nk=1\n", match: "^#k", after: "a\nk=1\n"},
		{before: "k=1\r\na\r\nk=1", absent: true, after: "a\r\n"},
		{before: "k=1\nj\na", match: "^j", absent: true, after: "a"},
	} {
		l := &Line{Dest: h.Repo + "/f", Text: text("k=1"), Match: c.match, Absent: c.absent}
		h.Sh(`printf %s "$1" >f`, c.before)
		_, err := h.Take(t.Context(), l, step.Turn{})
		if got, _ := os.ReadFile(l.Dest); err != nil || string(got) != c.after {
			t.Errorf("%+v: got %q and %v", c, got, err)
		}
	}
}

func TestLineRefusals(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(&Line{Match: "a"}, "line")
	h.Refuses(&Line{Text: text("a\nb")}, "line")
	h.Refuses(&Line{Text: text("a"), Match: "(?=a)"}, "match")
	h.Refuses(&Line{Text: text("a"), Validator: "true"}, "validate")
	h.Sh(`printf 'a\0' >wide; echo a >f; ln -s f link`)
	h.Fails(&Line{Dest: h.Repo + "/wide", Text: text("b")}, "UTF-16")
	h.Fails(&Line{Dest: h.Repo + "/link", Text: text("b")}, "symbolic link")
	h.Fails(&Line{Dest: h.Repo + "/f", Text: text("b"), Validator: "echo theirs >>" + h.Repo + "/f; : %s"}, "something else changed it")
	_, err := h.Take(t.Context(), &Line{Dest: h.Repo + "/new/deep/f", Text: text("b"), Validator: "false %s"}, step.Turn{})
	if !errors.Is(err, step.ErrUntouched) {
		t.Fatalf("got %v, want it untouched", err)
	}
	h.Converge(&Line{Dest: h.Repo + "/none", Match: "a", Absent: true}, "")
	h.Expect("cat f; ls -A | xargs", "a\ntheirs\nf link wide")
}

func TestSecretLineLeavesNoTrace(t *testing.T) {
	h := steptest.NewHost(t)
	l := &Line{Dest: h.Repo + "/f", Text: secretText("pw=hunter2"), Match: "^pw="}
	h.Converge(l, "create; line >(sensitive)")
	h.Expect("stat -c %a f", "600")
	if claims := l.Claims(); len(claims) != 1 || claims[0] != lineThing(l.Dest, "match", l.Match) || strings.Contains(l.Note(h.Host), "hunter2") {
		t.Fatalf("got claims %v and note %q", claims, l.Note(h.Host))
	}
}

func TestPruningRemovesOnlyTheLineThatWasAdded(t *testing.T) {
	h := steptest.NewHost(t)
	l := &Line{Dest: h.Repo + "/a#b", Text: text("k=1"), Match: "^k="}
	h.Sh("echo a >'a#b'")
	h.Converge(l, "create; line >k=1")
	h.Sh("echo k=theirs >>'a#b'")
	if h.Leftover(LineKind(), l, false) != nil {
		t.Fatal("an adopted line would be pruned")
	}
	h.Declared = (&Line{Dest: l.Dest, Text: l.Text}).Claims
	h.Converge(h.Leftover(LineKind(), l, true), "")
	declare(h)
	h.Converge(h.Leftover(LineKind(), l, true), "remove; line line 2>absent")
	h.Expect("cat 'a#b'", "a\nk=theirs")
}
