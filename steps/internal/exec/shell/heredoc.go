package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func isHeredoc(redirect *syntax.Redirect) bool { return redirect != nil && redirect.Hdoc != nil }

// checkHeredoc is for a shell that gets its commands from a here-document, which holds
// "curl | sh", or is only $(curl).
func checkHeredoc(script string, redirect *syntax.Redirect, invoked invocation, nesting int) []insertion {
	if invoked.inPlace {
		return nil // its text would not know whether its failure is handled
	}
	isBlank := func(part syntax.WordPart) bool {
		text, ok := part.(*syntax.Lit)
		return ok && strings.TrimSpace(text.Value) == ""
	}
	if parts := slices.DeleteFunc(slices.Clone(redirect.Hdoc.Parts), isBlank); len(parts) == 1 {
		if start, ok := substitutionStart(&syntax.Word{Parts: parts}); ok {
			return []insertion{{start, exitOnFailure}}
		}
	}
	return heredocScriptOf(script, redirect).insertions(cmp.Or(invoked.shell, "sh"), nesting)
}

// checkPipedHeredoc is checkHeredoc for cat <<EOF | sh.
func checkPipedHeredoc(script string, stages []*syntax.Stmt, nesting int) []insertion {
	redirect, invoked := stdinRedirect(stages[0]), invocationOf(commandWords(stages[1]))
	if !isHeredoc(redirect) || !slices.Equal(commandWords(stages[0]), []string{"cat"}) || invoked.input != fromStdin || stdinRedirect(stages[1]) != nil {
		return nil
	}
	return checkHeredoc(script, redirect, invoked, nesting)
}

// heredocScriptOf returns the text that a here-document hands on.
func heredocScriptOf(source string, redirect *syntax.Redirect) quotedScript {
	var q quotedScript
	start := offset(redirect.Hdoc.Pos())
	// The parser counts the delimiter's line as a part of the body.
	end := start + strings.LastIndexByte(source[start:min(offset(redirect.Hdoc.End()), len(source))], '\n') + 1
	if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		q.escape = strings.NewReplacer()
		q.addVerbatim(source, start, end)
	} else {
		q.escape = strings.NewReplacer(`\`, `\\`, `$`, `\$`)
		q.addExpanded(source, start, end, redirect.Hdoc.Parts, "$`\\\n")
	}
	if redirect.Op == syntax.DashHdoc {
		q = q.withoutLeadingTabs()
	}
	q.offsets = append(q.offsets, end)
	return q
}

func (q quotedScript) withoutLeadingTabs() quotedScript {
	stripped := quotedScript{escape: q.escape}
	for i, char := range q.text {
		if last := len(stripped.text) - 1; char != '\t' || last >= 0 && stripped.text[last] != '\n' {
			stripped.add(char, q.offsets[i])
		}
	}
	return stripped
}
