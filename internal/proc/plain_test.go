package proc

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestAPlainCommandEndsAsItsScriptWould(t *testing.T) {
	bare := t.TempDir() + "/no-interpreter"
	if err := os.WriteFile(bare, []byte("exit 7\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	run := func(command Command) (output string, code int) {
		output, err := new(Runner).Run(t.Context(), command)
		if exit, ok := errors.AsType[*ExitError](err); ok {
			return output, exit.Code
		} else if err != nil {
			t.Fatal(err)
		}
		return output, 0
	}
	for _, words := range [][]string{{"printenv", "PWD", "HOME"}, {"sh", "-c", "exit 3"}, {"sh", "-c", "kill -PIPE $$"}, {"no-such-program"}, {bare}} {
		script := []byte("'" + strings.Join(words, "' '") + "'")
		wantOutput, wantCode := run(Command{Script: script})
		if output, code := run(Command{Script: script, Plain: words}); output != wantOutput || code != wantCode {
			t.Errorf("%s: got %q and %d, want %q and %d", script, output, code, wantOutput, wantCode)
		}
	}
	if _, code := run(Command{Script: []byte("exit 1"), Plain: []string{"true"}}); code != 0 {
		t.Error("the shell was started all the same")
	}
}
