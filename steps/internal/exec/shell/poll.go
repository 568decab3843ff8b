package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Polls reports whether a script, or else a command line, has a loop that may wait for ever:
// one that only tries and sleeps, and counts neither its tries nor the time. Beside any other
// loop that sleeps it reports false, since a sleep may then be the pause between two pieces of work.
func Polls(script string, argv []string) bool {
	var found loops
	if script == "" {
		found.addCall(argv, 0)
	} else {
		found.add(interpreterOf(script), script, 0)
	}
	return found.endless && !found.other
}

// loops says which kinds of loop that sleep a script has.
type loops struct{ endless, other bool }

func (l *loops) add(shell, script string, nesting int) {
	if nesting > maxNesting || !strings.Contains(script, "sleep") {
		return
	}
	file := parse(shell, script)
	if file == nil {
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			l.addCall(wordsOf(node), nesting)
		case *syntax.ForClause:
			l.other = l.other || calls(node, "sleep")
		case *syntax.FuncDecl: // any loop may call it
			hasLoop := contains(node, func(inner syntax.Node) bool { _, ok := inner.(*syntax.WhileClause); return ok })
			l.other = l.other || !hasLoop && calls(node, "sleep")
		case *syntax.WhileClause:
			if calls(node, "sleep") {
				endless := onlyWaits(node.Do) && !calls(node, "read", "expr") && !counts(node)
				l.endless, l.other = l.endless || endless, l.other || !endless
			}
		}
		return true
	})
}

// addCall follows sh -c.
func (l *loops) addCall(words []string, nesting int) {
	invoked := invocationOf(words)
	if invoked.input != fromArgument {
		return
	}
	var inner loops
	inner.add(invoked.shell, words[invoked.operand], nesting+1)
	limited := slices.ContainsFunc(words[:invoked.operand], func(word string) bool { return path.Base(word) == "timeout" })
	l.endless, l.other = l.endless || inner.endless, l.other || inner.other || inner.endless && limited
}

// onlyWaits reports whether statements do nothing but sleep, print, and ask whether to go on.
func onlyWaits(statements []*syntax.Stmt) bool {
	for _, statement := range statements {
		waits := false
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			waits = len(command.Args) == 0 || isCallOf(command, "sleep", "echo", "printf", "logger", "date", ":", "true", "break", "continue", "exit", "return")
		case *syntax.BinaryCmd:
			decides := command.Op == syntax.AndStmt || command.Op == syntax.OrStmt
			waits = decides && onlyWaits([]*syntax.Stmt{command.Y}) && calls(command.Y, "break", "exit", "return")
		case *syntax.Block:
			waits = onlyWaits(command.Stmts)
		case *syntax.IfClause:
			waits = true
			for branch := command; branch != nil; branch = branch.Else {
				waits = waits && onlyWaits(branch.Then)
			}
		}
		if !waits {
			return false
		}
	}
	return true
}

func isCallOf(node syntax.Node, programs ...string) bool {
	call, ok := node.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && slices.Contains(programs, path.Base(unquoted(call.Args[0].Parts)))
}

func calls(within syntax.Node, programs ...string) bool {
	return contains(within, func(node syntax.Node) bool { return isCallOf(node, programs...) })
}

// counts reports whether a loop does arithmetic or reads the clock, as one with a limit of its own does.
func counts(loop syntax.Node) bool {
	return contains(loop, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause:
			return true
		case *syntax.Lit:
			return node.Value == "SECONDS" || node.Value == "+%s"
		}
		return false
	})
}

func contains(within syntax.Node, matches func(syntax.Node) bool) (found bool) {
	syntax.Walk(within, func(node syntax.Node) bool {
		found = found || matches(node)
		return !found
	})
	return found
}
