package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// statusSubstitution returns the $(...) whose status is that of the statement: the last
// one of a statement that only assigns. It returns nil for any other.
func statusSubstitution(statement *syntax.Stmt) (last *syntax.CmdSubst) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) > 0 {
		return nil
	}
	syntax.Walk(call, func(node syntax.Node) bool {
		substitution, ok := node.(*syntax.CmdSubst)
		if ok {
			last = substitution
		}
		return !ok
	})
	return last
}

// unheardStatements returns those in a $(...) whose status the shell drops, as it does for
// export x=$(...) and echo "$(...)". What a statement among fed substitutes is checked already.
//
// It leaves out what may run in the background: that can outlive the script, whose process ID
// may then be another's.
func unheardStatements(file *syntax.File, fed []*syntax.Stmt) map[*syntax.Stmt]bool {
	heard, detached := map[*syntax.CmdSubst]bool{}, map[*syntax.Stmt]bool{}
	detach := marker(file, detached)
	eachNode(file, func(statement *syntax.Stmt) {
		heard[statusSubstitution(statement)] = true
		if _, isCall := statement.Cmd.(*syntax.CallExpr); isCall && slices.Contains(fed, statement) {
			eachNode(statement, func(substitution *syntax.CmdSubst) { heard[substitution] = true })
		}
		if _, isCoprocess := statement.Cmd.(*syntax.CoprocClause); isCoprocess || statement.Background {
			detach(statement)
		}
	})
	eachNode(file, func(substitution *syntax.ProcSubst) { detach(substitution.Stmts...) })
	unheard := map[*syntax.Stmt]bool{}
	eachNode(file, func(substitution *syntax.CmdSubst) {
		if !heard[substitution] {
			eachNode(substitution, func(statement *syntax.Stmt) { unheard[statement] = !detached[statement] })
		}
	})
	return unheard
}
