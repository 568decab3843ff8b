package proc

import (
	"os"
	"strings"
	"testing"
)

const childPrints = `[ "$1" != child ] || { echo again; exit; }` + "\n"

func TestChildrenCanReadTheScriptAgain(t *testing.T) {
	for _, parent := range []string{
		`sh "$0" child`,
		`sh "$0" child 3<&- 4>&-`,
		`exec 3>&1 4>&1; cd /tmp; exec env -i "$0" child`,
	} {
		command := wrapped(script("#!/bin/sh\n" + childPrints + parent))
		command.Argv = []string{scriptPath}
		if got := mustRun(t, command); got != "again" {
			t.Errorf("%q: got %q", parent, got)
		}
	}
}

func TestTheScriptLastsAsLongAsABackgroundChild(t *testing.T) {
	command := wrapped(script(childPrints + `echo "$0" >path
		(while [ -e path -a ! -e go ]; do sleep 0.02; done; sh "$0" child) >out 2>&1 &`))
	command.Dir = t.TempDir()
	mustRun(t, command)
	if err := os.WriteFile(command.Dir+"/go", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	path, _ := os.ReadFile(command.Dir + "/path")
	eventually(t, "the script is gone", func() bool { return size(strings.TrimSpace(string(path))) == 0 })
	if out, _ := os.ReadFile(command.Dir + "/out"); string(out) != "again\n" {
		t.Errorf("got %q", out)
	}
}

func TestOutputNamesTheScriptAlikeInEveryRun(t *testing.T) {
	if got := mustRun(t, wrapped(script(`echo "$0"`))); got != scriptPath {
		t.Errorf("got %q", got)
	}
}
