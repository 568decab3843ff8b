package compat

import (
	"iter"
	"regexp"
	"strings"
	"testing"
)

// These tests read pages that other tests hold to the code. UPDATE=1 would take
// a removal into those pages without a word.

func TestCommandsAndFlagsAreKept(t *testing.T) {
	var lines []string
	for command, cells := range rows(t, "reference/commands.md") {
		lines = append(lines, command)
		if cells == nil {
			continue
		}
		for _, flag := range regexp.MustCompile(`(--?[a-z][\w-]*|-[A-Z])( [A-Z])?`).FindAllStringSubmatch(cells[0], -1) {
			if lines = append(lines, command+": "+flag[1]); flag[2] != "" {
				lines[len(lines)-1] += " VALUE"
			}
		}
	}
	keepsLines(t, "commands.txt", lines)
}

func TestAttributesAreKept(t *testing.T) {
	var lines []string
	for block, cells := range rows(t, "reference/steps.md") {
		if cells == nil {
			continue
		}
		attribute, meaning := block+": "+strings.Trim(cells[0], "`"), cells[2]
		// What also takes a path still takes all that it did.
		lines = append(lines, attribute+" is "+cells[1], attribute+" is "+strings.TrimSuffix(cells[1], ", or a path"))
		if !strings.Contains(meaning, ". Required") {
			lines = append(lines, attribute+" is optional")
		}
		for _, note := range regexp.MustCompile("(One of|Default|Also spelled) `(.*?)`\\.(?: |$)").FindAllStringSubmatch(meaning, -1) {
			verb := map[string]string{"One of": " may be ", "Default": " defaults to ", "Also spelled": " is also spelled "}[note[1]]
			for value := range strings.SplitSeq(note[2], "`, `") {
				lines = append(lines, attribute+verb+value)
			}
		}
	}
	keepsLines(t, "attributes.txt", lines)
}

func TestFunctionsAreKept(t *testing.T) {
	var lines []string
	for _, cells := range rows(t, "functions.md") {
		if cells != nil {
			name, _, _ := strings.Cut(strings.TrimPrefix(cells[0], "`"), "(")
			lines = append(lines, name)
		}
	}
	keepsLines(t, "functions.txt", lines)
}

// rows yields each heading of a page with no cells, and then with those of each
// table row under it that begins with code.
func rows(t *testing.T, page string) iter.Seq2[string, []string] {
	text := readFile(t, "../../../docs/"+page)
	return func(yield func(string, []string) bool) {
		heading := ""
		for line := range strings.SplitSeq(text, "\n") {
			var cells []string
			switch {
			case strings.HasPrefix(line, "#"):
				heading = strings.TrimLeft(line, "# ")
			case strings.HasPrefix(line, "| `"):
				cells = strings.Split(strings.TrimSuffix(line[2:], " |"), " | ")
			default:
				continue
			}
			if !yield(heading, cells) {
				return
			}
		}
	}
}
