package main

import (
	"github.com/hpt-agent/hpt-agent/converge"
)

// shownUndone is how many restored paths are listed without --verbose.
const shownUndone = 20

// printFailedTry shows what a revision did before this run rolled it back.
func (c *cli) printFailedTry(rollback *converge.Rollback) {
	if rollback == nil || len(rollback.Steps) == 0 {
		return
	}
	c.printSteps(rollback.Steps)
	c.printStepProblems(rollback.Steps)
	c.printf("Rolling back revision %.12s.\n", rollback.Revision)
	for i, undone := range rollback.Undone {
		if i == shownUndone && !c.verbose {
			c.printf("%sand %d more; --verbose shows them\n", stepIndent, len(rollback.Undone)-i)
			break
		}
		c.printStep(c.paint.in(yellow, "undone "), oneLine(undone), "")
	}
}

// printRollback says why the host keeps off a revision, and what is left of it.
func (c *cli) printRollback(rollback *converge.Rollback) {
	if rollback == nil {
		return
	}
	c.printf("Revision %.12s failed here: %s\n", rollback.Revision, oneLine(rollback.Reason))
	for _, earlier := range rollback.Earlier {
		c.printf("  %s %s\n", c.paint.in(yellow, "also rolled back:"), oneLine(earlier))
	}
	for _, left := range rollback.NotUndone {
		c.printf("  %s %s\n", c.paint.in(yellow, "not undone:"), oneLine(left))
	}
	c.printf("  %s\n", rollback.Next)
}
