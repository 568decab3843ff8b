package exec

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// Each word of a story is one turn: NAME=COMMAND, where the command appends its own
// letter to a file. A prefix makes it a fallback (<), a pin (@), a try that fails (!), or a
// success that release 1.0.0 recorded (*).
func TestWhatIsRunAgain(t *testing.T) {
	for _, c := range []struct{ why, story, runs string }{
		{"a revert", "x=A x=B x=A x=A x=B x=B", "ABAB"},
		{"a revert over two changes", "x=A x=B x=C x=A", "ABCA"},
		{"a revert of a command that failed", "x=A !x=B x=A", "ABA"},
		{"a rerun that fails is tried again", "x=A x=B !x=A x=A x=A", "ABAA"},
		{"a revert after a rename", "x=A x=B y=B y=A", "ABA"},
		{"no name", "=A =B =A", "AB"},
		{"a rename", "x=A y=A x=A =A", "A"},
		{"a rename to a name that was in use", "y=B x=A y=A", "BA"},
		{"a name that was in use is given", "y=B =A y=A", "BA"},
		{"a rename, a change and the old name", "x=A y=A y=B x=B", "AB"},
		{"a rename whose old name is reused", "x=A x=B y=A x=B y=A", "AB"},
		{"an old name is reused later", "x=A y=A x=B y=A", "AB"},
		{"names are swapped", "x=A y=B x=B y=A x=B", "AB"},
		{"a rollback", "x=A x=B <x=A <x=A", "AB"},
		{"a rolled-back revision is tried again", "x=A x=B <x=A x=B", "AB"},
		{"a revert after a rollback", "x=A x=B <x=A x=A x=A", "ABA"},
		{"a rollback after a rerun failed", "x=A x=B <x=A !x=A <x=A", "ABA"},
		{"a pin", "x=A x=B @x=A @x=A x=B", "AB"},
		{"a revert after a pin", "x=A x=B @x=A x=A", "ABA"},
		{"a pin to what never ran", "x=B @x=A @x=A x=B", "BA"},
		{"a revert to what first ran under a pin", "x=B @x=A x=B x=C x=A", "BACA"},
		{"a branch is tried, merged and reverted", "x=A @x=B x=A x=B x=B x=A", "ABA"},
		{"an upgrade", "*x=A *x=B x=A x=A", ""},
		{"a revert after an upgrade", "*x=A *x=B x=B x=A", "A"},
		{"a change in the first run after an upgrade", "*x=A x=B x=A", "BA"},
	} {
		t.Run(c.why, func(t *testing.T) {
			h := steptest.NewHost(t)
			h.Sh("touch runs")
			for word := range strings.FieldsSeq(c.story) {
				name, letter, _ := strings.Cut(strings.TrimLeft(word, "<@!*"), "=")
				e := &Exec{Name: name, Cmd: text("printf " + letter + ` >>runs; test -z "$FAIL"`), Cwd: h.Repo}
				turn := h.Turn(e)
				turn.Address, h.Fallback, h.Proc.Env = `exec.a "b" `+name, word[0] == '<', nil
				h.Pinned = word[0] == '@'
				switch word[0] {
				case '*':
					_ = turn.Memo.Set(turn.Digest, "succeeded ")
					continue
				case '!':
					h.Proc.Env = []string{"FAIL=1"}
				}
				if _, err := h.Take(t.Context(), e, turn); (err != nil) != (word[0] == '!') {
					t.Fatalf("%s: %v", word, err)
				}
				if change, _ := e.Check(t.Context(), h.Host, turn); change.Record != nil {
					t.Fatalf("after %s, an idle run would write", word)
				}
			}
			h.Expect("cat runs", c.runs)
		})
	}
}
