package shell

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// run runs the rewritten script with two programs of its own: good prints a
// script that prints "ran", and bad prints nothing and exits with 22.
func run(t *testing.T, shell, script string) (output string, code int) {
	t.Helper()
	return runWith(t, shell, "-e", script)
}

func runWith(t *testing.T, shell, option, script string) (output string, code int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, option, "-c", rewrite(shell, script))
	cmd.Dir, cmd.WaitDelay = t.TempDir(), time.Second
	cmd.Env = []string{"PATH=" + cmd.Dir + ":" + os.Getenv("PATH"), "SHELL=/bin/sh"}
	for name, text := range map[string]string{"good": "echo 'echo ran'", "bad": "exit 22"} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	printed, _ := cmd.Output()
	return strings.TrimSpace(string(printed)), cmd.ProcessState.ExitCode()
}

func eachShell(t *testing.T, test func(t *testing.T, shell string)) {
	t.Helper()
	for _, shell := range []string{"dash", "bash"} {
		t.Run(shell, func(t *testing.T) {
			testhost.Need(t, shell)
			test(t, shell)
		})
	}
}

func TestAFailedFeedFailsTheScript(t *testing.T) {
	eachShell(t, func(t *testing.T, shell string) {
		scripts := []string{
			"GET | sh", "GET|sh;true", "GET | /bin/sh -", "GET | bash -s -- --yes", "GET | bash -euo pipefail", `GET | "$SHELL"`,
			"GET | A=1 env -u B C=2 nice -n 1 timeout 50 sh -s stable", "GET | bash /dev/stdin a", "GET 2>&1 | cat | cat | sh 2>&1",
			"GET | sh | cat", "true && GET | sh && true || exit", "GET \\\n  | sh \\\n  -e\\\n\ntrue", "GET | # why\n  sh # not\ntrue",
			"GET | (cd / && sh)", "GET | { cd /; sh; }", "{ GET; true; } | sh", "f() { GET | sh; }; f", "for i in 1; do GET | sh; done",
			"case a in a) GET | sh;; esac", "x=$(GET | sh); echo $x", "x=`GET | sh`; echo $x", "echo é >/dev/null; GET | sh",
			"GET <<EOF | sh\nbody\nEOF\ntrue", "</dev/null GET | sh", "exec 9>&1 8>&1; GET | sh >&9", "set -ux; GET | sh",
			"sh -c 'GET | sh'", `bash -ec "A=\"a b\" GET $HOME | sh"`, `sh -c "sh -c 'GET | sh'"`, `sh -c "$(GET)"`, `A=1 bash -c "$(GET)" "" --yes`,
			`eval "$(GET)"`, "eval $(GET)", "eval \"`GET`\"; true", "GET | . /dev/stdin", "(cd /; GET | sh)", "true && GET | sh", "GET | sh >&1 &\nwait $!; exit",
			`x="$(cd /; GET | sh)"; echo $x`, "x=$(y=$(GET | sh); echo $y); echo $x", `x=$(sh -c "$(GET)"); echo $x`, `sh -c "$(GET | sh >/dev/null; good)"`,
			"sh <<EOF\nGET | sh\ntrue\nEOF", "bash -s <<'EOF'\nx=$(GET | sh)\necho $x\nEOF", "sh <<\\EOF\nGET | sh\nEOF", "cat <<EOF | sh\nGET | sh\ntrue\nEOF",
			"sh <<EOF\nA=\"\\$HOME\" GET $HOME \\\n  | sh -s $HOME\nEOF", "sh <<-A\n\tsh <<B\n\tGET | sh\n\tB\n\tA", "sh <<EOF\n$(GET)\nEOF", "cat <<EOF | sh\n  $(GET)\nEOF",
			"x=$(sh <<EOF\nGET | sh\nEOF\n)\necho $x", "x=$(cat <<EOF\nEOF\nGET | sh\n)\necho $x", "x=$(cat <<EOF | sh\nGET | sh\nEOF\n)\necho $x",
			"sh <<EOF\n$HOME/none 2>/dev/null; GET | sh\nEOF",
		}
		if shell == "bash" {
			scripts = append(scripts, "source <(GET)", ". <(GET) a", `source /dev/stdin <<<"$(GET)"`, "bash <(GET) a", "bash < <(GET)", `sh <<<"$(GET)"`, "GET |& sh", "set -o pipefail; [[ a ]] && GET | sh")
		}
		for _, script := range scripts {
			if output, code := run(t, shell, strings.ReplaceAll(script, "GET", "good")); output != "ran" || code != 0 {
				t.Errorf("%q with a good feed printed %q and exited with %d", script, output, code)
			}
			if _, code := run(t, shell, strings.ReplaceAll(script, "GET", "bad")); code != 22 {
				t.Errorf("%q with a bad feed exited with %d", script, code)
			}
			if strings.HasPrefix(script, "{") {
				continue // without -e, a list goes on after a failure
			}
			if _, code := runWith(t, shell, "+e", strings.ReplaceAll(script, "GET", "bad")+"\necho done"); code != 22 {
				t.Errorf("%q with a bad feed and no -e exited with %d", script, code)
			}
		}
	})
}

func TestAFailedFeedEndsAScriptThatWouldDropItsStatus(t *testing.T) {
	eachShell(t, func(t *testing.T, shell string) {
		for _, script := range []string{
			"export x=$(GET | sh); echo $x", `f() { local x="$(GET | sh)"; echo $x; }; f`, `echo "$(GET | sh)"`, "echo `GET | sh`",
			"x=$(GET | sh) y=$(true); echo $x", "for x in $(GET | sh); do echo $x; done", "cat <<EOF\n$(GET | sh)\nEOF", `x=$(echo "$(GET | sh)"); echo $x`,
			"echo $(sh <<EOF\nGET | sh\nEOF\n)",
		} {
			for _, option := range []string{"-e", "+e"} {
				if output, code := runWith(t, shell, option, strings.ReplaceAll(script, "GET", "good")); output != "ran" || code != 0 {
					t.Errorf("%q with a good feed and %s printed %q and exited with %d", script, option, output, code)
				}
				if output, code := runWith(t, shell, option, strings.ReplaceAll(script, "GET", "bad")+"\necho on"); output != "" || code == 0 {
					t.Errorf("%q with a bad feed and %s printed %q and exited with %d", script, option, output, code)
				}
			}
		}
	})
}

func TestNoSignalComesFromTheBackground(t *testing.T) {
	for _, script := range []string{"echo $(x | sh) &", "f() { echo $(x | sh); }; f &", "y > >(echo $(x | sh))"} {
		if got := rewrite("bash", script); strings.Contains(got, "kill") {
			t.Errorf("%q became %q", script, got)
		}
	}
}

func TestAFedShellOtherwiseBehavesAsBefore(t *testing.T) {
	eachShell(t, func(t *testing.T, shell string) {
		for script, want := range map[string]struct {
			output string
			code   int
		}{
			"echo 'exit 3' | sh; echo on":                                              {"", 3},
			"echo 'exit 141' | sh":                                                     {"", 141},
			"{ good; bad; } | sh; echo on":                                             {"ran", 22},
			"bad | sh || echo handled":                                                 {"handled", 0},
			"if ! bad | sh; then echo handled; fi":                                     {"handled", 0},
			"yes 'exit 0' | sh":                                                        {"", 0},
			"while echo exit; do sleep 0.1; done | sh":                                 {"", 0},
			`eval "$(echo a=1)"; echo $a`:                                              {"1", 0},
			"yes 'echo y' | head -n 1 | sh":                                            {"y", 0},
			"{ echo exit; head -c 999999 /dev/zero || exit 23; } | sh":                 {"", 0},
			"c=1 s=2; echo \"echo $c $s\" | sh; echo $c $s":                            {"1 2\n1 2", 0},
			"set -- a; trap 'echo end' EXIT; echo echo $1 | sh":                        {"a\nend", 0},
			"cat <<'EOF' | sh\necho 'a | sh'\nEOF":                                     {"a | sh", 0},
			"echo 'sleep 99 >/dev/null 2>&1 & echo $! >pid' | sh; kill \"$(cat pid)\"": {"", 0},
		} {
			if output, code := run(t, shell, script); output != want.output || code != want.code {
				t.Errorf("%q printed %q and exited with %d, want %v", script, output, code, want)
			}
		}
	})
}

func TestAScriptMayHandleAFailedFeed(t *testing.T) {
	eachShell(t, func(t *testing.T, shell string) {
		for _, script := range []string{
			"FEED || echo on", "if FEED; then :; else echo on; fi", "! FEED; echo on", "set +e; FEED; echo on",
			"f() { FEED; }; g() { f; }; g || echo on", "(FEED) || echo on", "until FEED; do echo on; break; done",
			"x=$(FEED) || echo on", `echo "$(FEED || echo on)"`, "sh <<'EOF' || echo on\nFEED\nEOF", "sh <<'EOF'\nFEED || echo on\nEOF",
		} {
			for _, feed := range []string{"bad | sh", `eval "$(bad)"`, `sh -c "$(bad)"`} {
				for _, option := range []string{"-e", "+e"} {
					if output, code := runWith(t, shell, option, strings.ReplaceAll(script, "FEED", feed)); output != "on" || code != 0 {
						t.Errorf("%q with %q and %s printed %q and exited with %d", script, feed, option, output, code)
					}
				}
			}
		}
		if output, _ := runWith(t, shell, "+e", "bad | sh\necho $?"); output != "22" {
			t.Errorf("a script that reads $? printed %q", output)
		}
	})
}

func TestWhichScriptsAreRewritten(t *testing.T) {
	for _, script := range []string{
		"x | sudo bash", "x | sudo -E bash -s --", "x | sudo -E bash -", "x | sudo -Hu app A=1 sh", "x | sudo --user app -- /usr/bin/env bash",
		"x | sudo -i", "x | sudo su -", "x | su - app", "x | runuser -u app -- sh", "x | doas sh", "x | busybox sh", "x | zsh", "x | chroot /mnt sh",
		"x | python3 -", "x | sudo python3.11 - --version 2", "x | perl", "x | php -- --quiet",
		"su - app -c 'x | sh'", "sudo -u app bash -lc 'x | sh'", "#!/bin/bash\nx | sh", "#!/usr/bin/env bash\nx | sh", "#! /bin/sh -eu\nx | sh",
	} {
		if got := CheckFeeds(script); got == script || strings.Count(got, "\n") != strings.Count(script, "\n") {
			t.Errorf("%q became %q", script, got)
		}
	}
	for _, script := range []string{
		"yes | x", "yes | sh install.sh", "yes | bash -e ./install.sh -s", "yes | sh -c 'read a'", "yes | sudo apt-get install zsh", "x | sudo tee /bin/sh",
		"yes | su app -c x", "x | sudo -u sh y", "x | sha256sum", "x | grep bash", "x || sh", "sh | x", "yes | sh <file", "echo 'x | sh'", "# x | sh",
		"cat >f <<EOF\nx | sh\nEOF", "sh f <<EOF\nx | sh\nEOF", "python3 <<EOF\nx | sh\nEOF", "sh <<EOF\nEOF", "sh <<EOF\necho $(x)\nEOF",
		`sh "$(which x)"`, `. "$(which x)"`, `eval echo "$(x)"`, "x | sh; echo ${PIPESTATUS[0]}", "x | sh; )", "x | sh -c", "x | timeout",
		"x | python3 -m json.tool", "x | perl -pe 1", "yes | python3 setup.py", "#!/usr/bin/python3\nx | sh", "#!/bin/zsh\nx | sh", "#!\nx | sh",
	} {
		if got := CheckFeeds(script); got != script {
			t.Errorf("%q became %q", script, got)
		}
	}
}

func TestOnlyTheScriptInArgvIsRewritten(t *testing.T) {
	got := CheckFeedsInArgv([]string{"bash", "-c", "x | sh", "y | sh"})
	if want := []string{"bash", "-c", CheckFeeds("x | sh"), "y | sh"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := CheckFeedsInArgv([]string{"grep", "-c", "x | sh"}); got[2] != "x | sh" {
		t.Errorf("got %q", got)
	}
}
