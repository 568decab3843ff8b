package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The text around a pipeline that feeds a shell. Each stage that counts writes
// its exit status to the descriptor STATUS as it ends, and one more stage exits
// with the first that is a failure. Meanwhile OUT holds the real standard output.
//
// A stage keeps its pipes open until it has reported. So a feeder that reports after
// the shell has succeeded was cut off by the script's own exit, and does not count.
//
// The commands themselves get neither descriptor, so a daemon that they start
// keeps nobody waiting. Traps report the status because "||" would switch off
// set -e inside a stage, and there is no $(...), in which a here-document cannot
// begin without also ending.
const (
	pipelineStart = ` { ( `
	stageStart    = `( trap 'c=$?; ACTIONS' EXIT` + keepSemicolon + `; ( `
	stageEnd      = ` ) STATUS>&- OUT>&- ) `
	pipelineEnd   = `) STATUS>&1 >&OUT | ( s=0; ignore=; while read -r who c; do [ "$who" != shell ] || ignore=feeder; ` +
		`[ "$s" != 0 ] || [ "$who" = "$ignore" ] || s=$c; done; exit "$s" ); } OUT>&1 `

	// reportFeeder leaves out SIGPIPE, which only says that the next stage had read enough.
	reportFeeder = `[ "$c" = 141 ] || echo feeder "$c" >&STATUS; `
	reportShell  = `[ "$c" != 0 ] || echo shell 0 >&STATUS; `
	reportLast   = `echo last "$c" >&STATUS; `
)

// stagesOf returns nil for && and ||.
func stagesOf(command syntax.Command) (stages []*syntax.Stmt) {
	pipe, ok := command.(*syntax.BinaryCmd)
	if !ok || pipe.Op != syntax.Pipe && pipe.Op != syntax.PipeAll {
		return nil
	}
	if stages = stagesOf(pipe.X.Cmd); stages == nil {
		stages = []*syntax.Stmt{pipe.X}
	}
	return append(stages, pipe.Y)
}

// checkPipeline makes every stage before a shell count for the pipeline's status.
func checkPipeline(stages []*syntax.Stmt, spare []string) (found []insertion) {
	last, shell := len(stages)-1, fedShell(stages)
	if shell == 0 || len(spare) < 2 {
		return nil
	}
	numbered := strings.NewReplacer("STATUS", spare[0], "OUT", spare[1])
	for i, stage := range stages {
		var actions string
		switch {
		case i < shell:
			actions = reportFeeder
		case i == last:
			actions = reportLast
		}
		if i == shell {
			actions += reportShell
		}
		before, after := strings.Replace(stageStart, "ACTIONS", actions, 1), stageEnd
		if i == 0 {
			before = pipelineStart + before
		}
		if i == last {
			after += pipelineEnd
		}
		start, end := extent(stage)
		found = append(found, insertion{start, numbered.Replace(before)}, insertion{end, numbered.Replace(after)})
	}
	return found
}

// fedShell returns the index of the last stage that runs what it is fed, or 0.
func fedShell(stages []*syntax.Stmt) int {
	shell := len(stages) - 1
	for shell > 0 && !readsCommands(stages[shell]) {
		shell--
	}
	return shell
}

// readsCommands reports whether a statement ends in a shell that runs its standard input.
func readsCommands(statement *syntax.Stmt) bool {
	if stdinRedirect(statement) != nil {
		return false
	}
	var list []*syntax.Stmt
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return invocationOf(wordsOf(command)).input == fromStdin
	case *syntax.Subshell:
		list = command.Stmts
	case *syntax.Block:
		list = command.Stmts
	case *syntax.BinaryCmd:
		return command.Op == syntax.AndStmt && readsCommands(command.Y)
	}
	return len(list) > 0 && readsCommands(list[len(list)-1])
}

// extent leaves out a leading "!" and the bodies of here-documents, unlike the
// statement's own Pos and End.
func extent(statement *syntax.Stmt) (start, end int) {
	if stages := stagesOf(statement.Cmd); stages != nil {
		start, _ = extent(stages[0])
		_, end = extent(stages[len(stages)-1])
		return start, end
	}
	var bounds []int
	if statement.Cmd != nil {
		bounds = append(bounds, offset(statement.Cmd.Pos()), offset(statement.Cmd.End()))
	}
	for _, redirect := range statement.Redirs {
		bounds = append(bounds, offset(redirect.Pos()), offset(redirect.Word.End()))
	}
	return slices.Min(bounds), slices.Max(bounds)
}

// spareDescriptors returns those that no redirection of the script mentions.
// dash knows none above 9, and 3 is the script itself.
func spareDescriptors(file *syntax.File) []string {
	spare := []string{"9", "8", "7", "6", "5", "4"}
	syntax.Walk(file, func(node syntax.Node) bool {
		if redirect, ok := node.(*syntax.Redirect); ok {
			spare = slices.DeleteFunc(spare, func(number string) bool {
				return redirect.N != nil && redirect.N.Value == number || redirect.Word.Lit() == number
			})
		}
		return true
	})
	return spare
}
