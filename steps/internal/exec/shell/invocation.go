package shell

import (
	"path"
	"slices"
	"strings"
)

// An input is where a shell gets its commands.
type input int

const (
	// noShell is any other program.
	noShell input = iota
	fromStdin
	// fromArgument is sh -c.
	fromArgument
	fromFile
)

// An invocation is what a command line asks of a shell.
type invocation struct {
	shell string
	input input
	// operand is the index of the word that holds the commands, or names their file.
	operand int
	// inPlace says that the script's own shell runs the commands, as for eval.
	inPlace bool
}

// A launcher is a program that runs the rest of its command line, as sudo does.
type launcher struct {
	// valued are its options that take the next word as their value.
	valued []string
	// operands is how many words come between its options and the command.
	operands int
}

func launcherNamed(name string) (launcher, bool) {
	switch name {
	case "sudo":
		return launcher{valued: strings.Fields("-u -g -p -C -D -R -T -U -r -t --user --group --prompt --chdir --chroot")}, true
	case "doas", "runuser":
		return launcher{valued: strings.Fields("-u -g -G --user --group")}, true
	case "env":
		return launcher{valued: strings.Fields("-u -C --unset --chdir")}, true
	case "nice", "ionice":
		return launcher{valued: strings.Fields("-n -c --adjustment --class --classdata")}, true
	case "stdbuf":
		return launcher{valued: strings.Fields("-i -o -e")}, true
	case "timeout":
		return launcher{valued: strings.Fields("-k -s --kill-after --signal"), operands: 1}, true
	case "chroot", "flock":
		return launcher{valued: strings.Fields("-w -E --timeout"), operands: 1}, true
	case "builtin", "busybox", "command", "exec", "nohup", "setsid", "time":
		return launcher{}, true
	}
	return launcher{}, false
}

// invocationOf looks through launchers for a shell. It goes by each one's
// options, since the "zsh" of "sudo apt-get install zsh" is no program.
func invocationOf(words []string) invocation {
	for at := 0; at < len(words); {
		name := path.Base(words[at])
		if slices.Contains([]string{"sh", "dash", "bash", "ash", "ksh", "mksh", "zsh", shellVariable}, name) {
			return shellInvocation(words, at)
		}
		if slices.Contains([]string{"eval", "source", "."}, words[at]) {
			return builtinInvocation(words, at)
		}
		if isInterpreter(name) && (at+1 == len(words) || words[at+1] == "-" || name == "php" && words[at+1] == "--") {
			return invocation{shell: name, input: fromStdin}
		}
		if name == "su" || name == "runuser" && !slices.Contains(words[at:], "-u") {
			return suInvocation(words, at)
		}
		launcher, ok := launcherNamed(name)
		if !ok {
			break
		}
		next, options := launcher.command(words, at)
		if next >= len(words) && (name == "sudo" || name == "doas") && asksForShell(options) {
			return invocation{input: fromStdin}
		}
		at = next
	}
	return invocation{}
}

// isInterpreter reports whether a program, like a shell, runs its standard input
// and succeeds if that is empty. A version may follow its name.
func isInterpreter(name string) bool {
	return slices.Contains([]string{"python", "perl", "ruby", "node", "php"}, strings.TrimRight(name, "0123456789."))
}

// command returns the index of the command that the launcher at words[at] runs,
// and the launcher's own options.
func (l launcher) command(words []string, at int) (next int, options []string) {
	for next = at + 1; next < len(words); next++ {
		word := words[next]
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			break
		}
		options = append(options, word)
		if isShortOptions(word) {
			word = "-" + word[len(word)-1:] // in -Eu, only the last can take a value
		}
		if slices.Contains(l.valued, word) {
			next++
		}
	}
	return next + l.operands, options
}

func isShortOptions(word string) bool {
	return len(word) > 1 && word[0] == '-' && word[1] != '-'
}

// asksForShell is for the options of sudo.
func asksForShell(options []string) bool {
	return slices.ContainsFunc(options, func(option string) bool {
		return option == "--login" || option == "--shell" || isShortOptions(option) && strings.ContainsAny(option, "is")
	})
}

func shellInvocation(words []string, at int) invocation {
	var letters string
	next := at + 1
	for ; next < len(words); next++ {
		word := words[next]
		if word == "-" || word == "--" {
			next++
			break
		}
		if !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "+") {
			break
		}
		if !strings.HasPrefix(word, "--") {
			letters += word
			next += strings.Count(strings.ToLower(word), "o") // -o pipefail, -O extglob
		} else if word == "--rcfile" || word == "--init-file" {
			next++
		}
	}
	found := invocation{shell: path.Base(words[at]), input: fromFile, operand: next}
	switch hasOperand := next < len(words); {
	case strings.Contains(letters, "c") && !hasOperand:
		return invocation{}
	case strings.Contains(letters, "c"):
		found.input = fromArgument
	case strings.Contains(letters, "s"), !hasOperand, words[next] == "/dev/stdin", words[next] == "/dev/fd/0":
		found.input = fromStdin
	}
	return found
}

// builtinInvocation is for eval, source and ".".
func builtinInvocation(words []string, at int) invocation {
	found := invocation{shell: "sh", input: fromFile, operand: at + 1, inPlace: true}
	switch operands := words[at+1:]; {
	case len(operands) == 0, words[at] == "eval" && len(operands) > 1:
		return invocation{}
	case words[at] == "eval":
		found.input = fromArgument
	case operands[0] == "/dev/stdin", operands[0] == "/dev/fd/0":
		found.input = fromStdin
	}
	return found
}

// suInvocation takes the account's shell for sh, unless -s names one.
func suInvocation(words []string, at int) invocation {
	found := invocation{shell: "sh", input: fromStdin}
	for next := at + 1; next < len(words); next++ {
		switch word, hasValue := words[next], next+1 < len(words); {
		case hasValue && (word == "-s" || word == "--shell"):
			next++
			found.shell = path.Base(words[next])
		case hasValue && (word == "--command" || isShortOptions(word) && strings.HasSuffix(word, "c")):
			next++
			found.input, found.operand = fromArgument, next
		case strings.HasPrefix(word, "--command="):
			return invocation{}
		}
	}
	return found
}
