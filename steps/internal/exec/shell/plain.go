package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// plainCharacters mean nothing special to any shell, outside quotes.
const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:=,+@-"

// needShell are the words that dash, bash or BusyBox carry out themselves, although a program
// may have that name too. setsid behaves differently as the first process of a session.
const needShell = `. : alias bg bind break builtin caller cd chdir command compgen complete compopt continue coproc declare
dirs disown echo enable eval exec exit export false fc fg function getopts hash help history jobs kill let local logout mapfile popd
printf pushd pwd read readarray readonly return select set setsid shift shopt source suspend test time times trap true type typeset
ulimit umask unalias unset wait`

// Plain returns the words of a script that only has /bin/sh start one program with fixed
// arguments, and otherwise nil.
func Plain(script string) []string {
	if strings.HasPrefix(script, "#!") || strings.ContainsAny(script, "\\\r") {
		return nil
	}
	file := parse("sh", script)
	if file == nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || statement.Negated || statement.Background || len(statement.Redirs)+len(call.Assigns) > 0 {
		return nil
	}
	for _, word := range call.Args {
		if !isFixed(word) {
			return nil
		}
	}
	words := wordsOf(call)
	program := words[0]
	if strings.Contains(program, "=") || slices.Contains(strings.Fields(needShell), path.Base(program)) {
		return nil
	}
	return words
}

func isFixed(word *syntax.Word) bool {
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return strings.Trim(part.Value, plainCharacters) != ""
		case *syntax.SglQuoted:
			return part.Dollar
		case *syntax.DblQuoted:
			return part.Dollar || slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
				_, isText := inner.(*syntax.Lit)
				return !isText
			})
		}
		return true
	})
}
