package main

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"
)

const pageFile = "peers.md"

//go:embed page.tmpl
var pageTemplate string

func (r results) page() string {
	return strings.NewReplacer(
		"{table}", r.table(), "{checks}", r.checkTable()+r.faultList(), "{runs}", r.runTable(), "{occasion}", r.occasion(),
	).Replace(pageTemplate)
}

// occasion says when and where the figures were taken, and admits it if not all at once.
func (r results) occasion() string {
	var starts, machines []string
	for _, f := range r {
		if start := f.Began.Format(time.DateOnly + " 15:04 MST"); !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
		if f.Machine != "" && !slices.Contains(machines, f.Machine) {
			machines = append(machines, f.Machine)
		}
	}
	count := "one comparison"
	if len(starts) > 1 {
		count = fmt.Sprintf("%d comparisons", len(starts))
	}
	return fmt.Sprintf("%s, begun at %s, on %s", count, strings.Join(starts, " and "), strings.Join(machines, " and on "))
}

func (r results) faultList() string {
	faults := r.faults()
	if len(faults) == 0 {
		return ""
	}
	return "\nWhat failed:\n\n    " + strings.ReplaceAll(strings.Join(faults, "\n"), "\n", "\n    ") + "\n"
}

func (r results) runTable() string {
	lines := [][]string{{"Tool", "Command", "Runs, by row"}}
	for _, t := range tools() {
		var counts []string
		for _, row := range r.measuredRows() {
			counts = append(counts, fmt.Sprint(r.figure(t.name, row.name).runs))
		}
		command := strings.TrimPrefix(strings.Join(t.command, " "), shippedDir+"/")
		lines = append(lines, []string{t.title, "`" + command + "`", strings.Join(counts, ", ")})
	}
	return markdown(lines)
}
