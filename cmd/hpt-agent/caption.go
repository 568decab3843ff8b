package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

// describeCommit gives a revision's subject, author and age, or "" if it is no commit.
func describeCommit(commits converge.Captions, revision string, now time.Time) string {
	caption, known := commits[revision]
	if !known {
		return ""
	}
	return fmt.Sprintf("%s (%s)", oneLine(cmp.Or(caption.Subject, "no subject")), byline(caption, now))
}

func byline(caption converge.Caption, now time.Time) string {
	author := oneLine(cmp.Or(caption.Author, "no author"))
	if caption.Time.IsZero() {
		return author
	}
	return author + ", " + ago(caption.Time, now)
}

// describeRevision puts the start of the revision's ID before that.
func describeRevision(commits converge.Captions, revision string, now time.Time) string {
	if commit := describeCommit(commits, revision, now); commit != "" {
		return shortRevision(revision) + " " + commit
	}
	return shortRevision(revision)
}

func shortRevision(revision string) string {
	return oneLine(fmt.Sprintf("%.12s", cmp.Or(revision, "no revision")))
}

// describeCommits gives a line for each commit that a report names, the enforced one last.
func describeCommits(report *converge.Report, now time.Time) (lines []string) {
	for _, revision := range slices.Sorted(maps.Keys(report.Commits)) {
		if revision != report.Revision {
			lines = append(lines, describeRevision(report.Commits, revision, now))
		}
	}
	if _, known := report.Commits[report.Revision]; known {
		lines = append(lines, describeRevision(report.Commits, report.Revision, now))
	}
	return lines
}

func (c *cli) printCommits(report *converge.Report) {
	for _, line := range describeCommits(report, time.Now()) {
		c.printf("%s %s\n", c.paint.in(faint, "commit "), line)
	}
}
