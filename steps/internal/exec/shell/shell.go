// Package shell makes a script fail when the command that feeds a shell does, as
// the curl of "curl | sh" may. A shell that is given nothing succeeds, so the
// script would count as done. It also tells a script that polls. It runs nothing,
// and knows nothing of steps.
//
// "set -o pipefail" cannot do this: dash 0.5.12 lacks it, and it would fail
// other pipelines too, such as "yes | x". So text is inserted around just those
// commands. No line is added, so the shell's messages keep their line numbers.
package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxNesting is how deep an sh -c inside an sh -c is followed.
const maxNesting = 3

// CheckFeeds returns the text to run in place of script. That is script itself if
// nothing in it feeds a shell, if it is for another interpreter, or if it cannot
// be parsed, which its shell will then report.
func CheckFeeds(script string) string { return rewrite(interpreterOf(script), script) }

func interpreterOf(script string) string {
	first, _, _ := strings.Cut(script, "\n")
	if line, ok := strings.CutPrefix(first, "#!"); ok {
		return invocationOf(strings.Fields(line)).shell
	}
	return "sh"
}

// CheckFeedsInArgv is CheckFeeds for a command line such as bash -c SCRIPT.
func CheckFeedsInArgv(argv []string) []string {
	if found := invocationOf(argv); found.input == fromArgument {
		argv = slices.Clone(argv)
		argv[found.operand] = rewrite(found.shell, argv[found.operand])
	}
	return argv
}

// An insertion is text to put before the byte at offset.
type insertion struct {
	offset int
	text   string
}

func rewrite(shell, script string) string {
	insertions := insertionsFor(shell, script, 0)
	if len(insertions) == 0 {
		return script
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var out strings.Builder
	done := 0
	for _, in := range insertions {
		out.WriteString(script[done:in.offset])
		out.WriteString(in.text)
		done = in.offset
	}
	out.WriteString(script[done:])
	if parse(shell, out.String()) == nil {
		return script // never break a script that would have run
	}
	return out.String()
}

// parse returns nil for other shells: zsh, for one, redirects in its own way.
func parse(shell, script string) *syntax.File {
	var dialects []syntax.LangVariant
	switch shell {
	case "sh", "dash", "ash":
		dialects = []syntax.LangVariant{syntax.LangPOSIX, syntax.LangBash} // on some systems, sh is bash
	case "bash":
		dialects = []syntax.LangVariant{syntax.LangBash}
	}
	for _, dialect := range dialects {
		if file, err := syntax.NewParser(syntax.Variant(dialect)).Parse(strings.NewReader(script), ""); err == nil {
			return file
		}
	}
	return nil
}

func insertionsFor(shell, script string, nesting int) (found []insertion) {
	// A script that reads PIPESTATUS judges its own pipelines.
	if nesting > maxNesting || !strings.ContainsAny(script, "|(`") || strings.Contains(script, "PIPESTATUS") {
		return nil
	}
	file := parse(shell, script)
	if file == nil {
		return nil
	}
	spare, handled := spareDescriptors(file), handledStatements(file)
	var fed []*syntax.Stmt
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			// In backquotes, a backslash shifts the offsets of what follows.
			return !node.Backquotes || !strings.Contains(script[offset(node.Pos()):offset(node.End())], `\`)
		case *syntax.Stmt:
			checks, inPlace := checkOperand(script, node, handled[node], nesting)
			found = append(found, checks...)
			if stages := stagesOf(node.Cmd); checks != nil && !inPlace || stages != nil && fedShell(stages) > 0 {
				fed = append(fed, node)
			}
		case *syntax.BinaryCmd:
			if stages := stagesOf(node); stages != nil {
				found = slices.Concat(found, checkPipeline(stages, spare), checkPipedHeredoc(script, stages, nesting))
				for _, stage := range stages {
					syntax.Walk(stage, visit)
				}
				return false
			}
		}
		return true
	}
	syntax.Walk(file, visit)
	before, after := stopOnFailure(file, fed, handled)
	return slices.Concat(before, found, after)
}

// exitOnFailure ends what a failed command has printed with an exit of the same
// status, which the shell that reads it then makes. The first echo ends a cut line.
const exitOnFailure = ` trap 'c=$?; [ "$c" = 0 ] || { echo; echo "exit $c"; }' EXIT; `

// failOnFailure is exitOnFailure for an eval whose failure the script deals with.
const failOnFailure = ` trap 'c=$?; [ "$c" = 0 ] || { echo; echo "(exit $c)"; }' EXIT; `

// checkOperand is for a shell that gets its commands from a word: sh -c "$(curl)",
// bash <(curl), eval "$(curl)", sh -c 'curl | sh', or a here-document.
func checkOperand(script string, statement *syntax.Stmt, handled bool, nesting int) (found []insertion, inPlace bool) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil, false
	}
	invoked := invocationOf(wordsOf(call))
	var word *syntax.Word
	switch redirect := stdinRedirect(statement); {
	case invoked.input == fromArgument, invoked.input == fromFile && isProcessSubstitution(call.Args[invoked.operand]):
		word = call.Args[invoked.operand]
	case invoked.input == fromStdin && isHeredoc(redirect):
		return checkHeredoc(script, redirect, invoked, nesting), false
	case invoked.input == fromStdin && redirect != nil && (redirect.Op == syntax.WordHdoc || isProcessSubstitution(redirect.Word)):
		word = redirect.Word
	default:
		return nil, false
	}
	if start, ok := substitutionStart(word); ok {
		if invoked.inPlace && handled {
			return []insertion{{start, failOnFailure}}, true
		}
		return []insertion{{start, exitOnFailure}}, invoked.inPlace
	}
	// The text of an eval would not know whether its failure is handled.
	if inner, ok := quotedScriptOf(script, word); ok && !invoked.inPlace {
		return inner.insertions(invoked.shell, nesting), false
	}
	return nil, false
}

func isProcessSubstitution(word *syntax.Word) bool {
	_, ok := word.Parts[0].(*syntax.ProcSubst)
	return ok
}

// stdinRedirect returns nil if the statement's input is not redirected.
func stdinRedirect(statement *syntax.Stmt) *syntax.Redirect {
	reading := []syntax.RedirOperator{syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc}
	for _, redirect := range statement.Redirs {
		if slices.Contains(reading, redirect.Op) && (redirect.N == nil || redirect.N.Value == "0") {
			return redirect
		}
	}
	return nil
}
