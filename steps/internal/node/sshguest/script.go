package sshguest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// shell is all that the server is asked to run. The command itself is the first
// line of its input, so no variable reaches a process list or sudo's log, and the
// user's login shell has nothing to misread.
const shell = `/bin/sh -c 'IFS= read -r hpt_line && eval "$hpt_line"'`

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Exports returns a script that exports the variables, as for /etc/profile.d.
func Exports(env map[string]string) (string, error) {
	return exports(env, Quote, "\n")
}

func exports(env map[string]string, quote func(string) string, end string) (string, error) {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !isVariable(name) {
			return "", fmt.Errorf("cannot set the variable %q in the guest: a shell takes only letters, digits and _ in a name", name)
		}
		script.WriteString("export " + name + "=" + quote(env[name]) + end)
	}
	return script.String(), nil
}

func isVariable(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// line returns the command as one line for shell.
func line(command driver.Command, baseEnv map[string]string) (string, error) {
	if len(command.Argv) == 0 {
		return "", errors.New("cannot run an empty command")
	}
	word := func(text string) string { return strings.ReplaceAll(Quote(text), "\n", `'"$hpt_nl"'`) }
	env := map[string]string{}
	maps.Copy(env, baseEnv)
	maps.Copy(env, command.Env)
	variables, err := exports(env, word, "; ")
	if err != nil {
		return "", err
	}
	script := `hpt_nl=$(printf '\n.'); hpt_nl=${hpt_nl%.}; ` + variables
	if command.Dir != "" {
		script += "cd -- " + word(command.Dir) + " || exit 126; "
	}
	run := "exec"
	for _, argument := range command.Argv {
		run += " " + word(argument)
	}
	if command.Background {
		program := word(command.Argv[0])
		run = fmt.Sprintf(`command -v %s >/dev/null || { echo %[1]s: not found >&2; exit 127; }; (trap '' HUP; %s) </dev/null >/dev/null 2>&1 &`, program, run)
	}
	if script += run; strings.Contains(script, "\x00") {
		return "", errors.New("cannot run a command that holds a NUL character")
	}
	return script + "\n", nil
}
