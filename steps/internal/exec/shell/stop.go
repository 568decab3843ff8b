package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The text around a statement whose failure ends the script, also without set -e.
// "|| exit" would switch off set -e inside the statement.
const (
	stopStart = ` { { `
	stopEnd   = ` ; }` + keepSemicolon + `; hpt_status=$?; [ "$hpt_status" = 0 ] || exit "$hpt_status"; } `
)

// The same, where an exit would end only a $(...) whose status is dropped. The signal also
// keeps the command around that from running with nothing in its place.
const (
	killStart = ` ( trap 'c=$?; [ "$c" = 0 ] || { echo "a shell, or the command that feeds it, exited with $c" >&2; kill "$$"; }' EXIT` + keepSemicolon + `; ( `
	killEnd   = ` ) )` + keepSemicolon + ` `
)

// keepSemicolon does nothing. Inside $(...), bash 5.2 loses the first ";" after a
// here-document, unless a redirection comes before it.
const keepSemicolon = ` 2>&2`

// stopOnFailure ends the script if one of the statements that feed a shell fails, and the
// script does not handle that. A subshell or an x=$(...) that holds one passes its failure on.
func stopOnFailure(file *syntax.File, fed []*syntax.Stmt, handled map[*syntax.Stmt]bool) (before, after []insertion) {
	if len(fed) == 0 {
		return nil, nil
	}
	unheard := unheardStatements(file, fed)
	stops := func(statement *syntax.Stmt) bool { return slices.Contains(fed, statement) && !handled[statement] }
	holdsOne := func(node syntax.Node) (found bool) {
		eachNode(node, func(inner *syntax.Stmt) { found = found || stops(inner) })
		return found
	}
	eachNode(file, func(statement *syntax.Stmt) {
		subshell, isSubshell := statement.Cmd.(*syntax.Subshell)
		assigned := statusSubstitution(statement)
		if !stops(statement) && (!isSubshell || !holdsOne(subshell)) && (assigned == nil || !holdsOne(assigned)) {
			return
		}
		opening, closing := stopStart, stopEnd
		if unheard[statement] && stops(statement) {
			opening, closing = killStart, killEnd
		}
		start, end := extent(statement)
		before, after = append(before, insertion{start, opening}), append(after, insertion{end, closing})
	})
	return before, after
}

// marker returns a function that marks statements, all that they hold, and the functions that they call.
func marker(file *syntax.File, marked map[*syntax.Stmt]bool) (mark func(...*syntax.Stmt)) {
	functions := map[string]*syntax.Stmt{}
	eachNode(file, func(function *syntax.FuncDecl) {
		if function.Name != nil {
			functions[function.Name.Value] = function.Body
		}
	})
	mark = func(statements ...*syntax.Stmt) {
		for _, outer := range statements {
			eachNode(outer, func(statement *syntax.Stmt) {
				marked[statement] = true
				if words := commandWords(statement); len(words) > 0 && functions[words[0]] != nil && !marked[functions[words[0]]] {
					mark(functions[words[0]])
				}
			})
		}
	}
	return mark
}

// handledStatements returns those whose failure the script deals with: in a condition,
// before && or ||, after !, before a look at $?, after set +e, or in a function that is
// called in such a place.
func handledStatements(file *syntax.File) map[*syntax.Stmt]bool {
	handled := map[*syntax.Stmt]bool{}
	mark := marker(file, handled)
	markInList := func(list []*syntax.Stmt) { mark(handledInList(list)...) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Negated {
				mark(node)
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
				mark(node.X)
			}
		case *syntax.IfClause:
			mark(node.Cond...)
			markInList(node.Then)
		case *syntax.WhileClause:
			mark(node.Cond...)
			markInList(node.Do)
		case *syntax.ForClause:
			markInList(node.Do)
		case *syntax.CaseItem:
			markInList(node.Stmts)
		case *syntax.Block:
			markInList(node.Stmts)
		case *syntax.Subshell:
			markInList(node.Stmts)
		case *syntax.CmdSubst:
			markInList(node.Stmts)
		case *syntax.File:
			markInList(node.Stmts)
		}
		return true
	})
	return handled
}

// handledInList returns the statements that follow set +e, or whose status the next one reads.
func handledInList(list []*syntax.Stmt) (handled []*syntax.Stmt) {
	ignoring := false
	for i, statement := range list {
		if words := commandWords(statement); len(words) > 1 && words[0] == "set" {
			ignoring = words[1] == "+e"
		}
		if ignoring || i+1 < len(list) && readsStatus(list[i+1]) {
			handled = append(handled, statement)
		}
	}
	return handled
}

// readsStatus reports whether a statement has $? in its first line.
func readsStatus(statement *syntax.Stmt) (found bool) {
	eachNode(statement, func(expansion *syntax.ParamExp) {
		found = found || expansion.Param != nil && expansion.Param.Value == "?" && expansion.Pos().Line() == statement.Pos().Line()
	})
	return found
}

// commandWords returns nil unless the statement is a simple command.
func commandWords(statement *syntax.Stmt) []string {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		return wordsOf(call)
	}
	return nil
}

// eachNode visits the nodes of one type in root, and root itself.
func eachNode[T syntax.Node](root syntax.Node, visit func(T)) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if typed, ok := node.(T); ok {
			visit(typed)
		}
		return true
	})
}
