package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// A prospect is how a plan words one thing that can become of a step.
type prospect struct {
	mark   string
	colour colour
	// future follows the step's address, and counted a number in the last line.
	future, counted string
}

var (
	willCreate  = prospect{"+", green, "will be created", "to create"}
	willChange  = prospect{"~", yellow, "will be changed", "to change"}
	willReplace = prospect{"-/+", red, "will be replaced", "to replace"}
	willRemove  = prospect{"-", red, "will be removed", "to remove"}
	willRun     = prospect{">", yellow, "will run", "to run"}
	willRefresh = prospect{"~", yellow, "will be refreshed", "to refresh"}
)

func prospectOf(s converge.StepReport) prospect {
	switch {
	case s.Result == "ok":
		return prospect{" ", faint, "will stay as it is", ""}
	case s.Result == "skipped":
		return prospect{" ", faint, "will be skipped", ""}
	case s.Result == "failed":
		return prospect{"!", red, "will fail", ""}
	case s.Result == "held":
		return prospect{"=", cyan, "will be held", ""}
	case s.Result == "pending":
		return prospect{"?", cyan, "is pending", ""}
	case s.Result == "removed" || s.Action == "remove":
		return willRemove
	case strings.HasPrefix(s.Address, "exec."):
		return willRun
	case s.Action == "create":
		return willCreate
	case s.Action == "replace":
		return willReplace
	case s.Action == "refresh":
		return willRefresh
	}
	return willChange
}

// printPlan gives each step that is not in order a paragraph, in the future tense.
func (c *cli) printPlan(steps []converge.StepReport) {
	for _, s := range steps {
		isQuiet := s.Result == "ok" || s.Result == "skipped"
		if isQuiet && !c.verbose {
			continue
		}
		p := prospectOf(s)
		c.printf("%s %s %s\n", c.paint.in(p.colour, fmt.Sprintf("%3s", p.mark)), oneLine(s.Address), c.paint.in(p.colour, p.future))
		if s.Result != "failed" && s.Error != "" {
			c.printIndented(oneLine(s.Error))
		}
		for _, change := range s.Changes {
			if p == willRun {
				c.printIndented(oneLine("why: " + change.From))
			} else {
				c.printIndented(oneLine(describeChange(change)))
			}
		}
		for _, change := range s.Changes {
			c.printDiff(change.Diff)
		}
		c.printCommand(s.Command)
		if !isQuiet {
			c.printf("\n")
		}
	}
}

func (c *cli) printCommand(command *converge.StepCommand) {
	if command == nil {
		return
	}
	c.printIndented(oneLine("as " + command.User + ", in " + command.Cwd + ":"))
	prompt := "$ "
	for line := range strings.Lines(command.Text) {
		c.printf("%s%s%s\n", stepIndent, c.paint.in(faint, prompt), strings.TrimSuffix(line, "\n"))
		prompt = "| "
	}
}

// countProspects says how many steps are to be created, changed and so on.
func countProspects(steps []converge.StepReport) string {
	counts := map[prospect]int{}
	for _, s := range steps {
		counts[prospectOf(s)]++
	}
	var parts []string
	for _, p := range []prospect{willCreate, willChange, willReplace, willRemove, willRun, willRefresh} {
		if counts[p] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[p], p.counted))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "0 to change")
}
