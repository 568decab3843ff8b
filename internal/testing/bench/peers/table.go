package main

import (
	"fmt"
	"math"
	"strings"
)

// table has each row that was measured.
func (r results) table() string {
	head := []string{"Run"}
	for _, t := range tools() {
		head = append(head, t.title)
	}
	lines := [][]string{append(head, "CFEngine's time ÷ ours", "Its CPU ÷ ours")}
	for _, row := range r.measuredRows() {
		line := []string{row.heading(r.size())}
		for _, t := range tools() {
			line = append(line, r.figure(t.name, row.name).cell())
		}
		theirs, ours := r.figure(cfengine, row.against), r.figure(hptAgent, row.name)
		lines = append(lines, append(line, ratio(theirs.median, ours.median), ratio(theirs.cpu, ours.cpu)))
	}
	return markdown(lines)
}

func (r results) measuredRows() (measured []row) {
	for _, row := range rows() {
		for _, t := range tools() {
			if r.figure(t.name, row.name).runs > 0 {
				measured = append(measured, row)
				break
			}
		}
	}
	return measured
}

func (f figure) cell() string {
	if f.runs == 0 {
		return ""
	}
	spread, cpu := "one run", ""
	if scale, _ := unit(f.median); f.runs > 1 {
		spread = digits(f.fastest*scale) + " to " + digits(f.slowest*scale)
	}
	if f.cpu > 0 {
		cpu = ", " + duration(f.cpu) + " of CPU"
	}
	return fmt.Sprintf("**%s** (%s)%s, %.1f MiB", duration(f.median), spread, cpu, f.peakMiB)
}

// ratio rounds down. It is empty if a figure is lacking.
func ratio(theirs, ours float64) string {
	if theirs == 0 || ours == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", math.Floor(10*theirs/ours)/10)
}

// checkTable says in how many hosts each tool passed each check.
func (r results) checkTable() string {
	lines := [][]string{{"Tool", "Version", "Reached the state", "Then touched nothing", "Repaired hidden drift"}}
	for _, t := range tools() {
		version, made, passed := "", map[checkName]int{}, map[checkName]int{}
		for _, f := range r {
			if f.Tool != t.name || f.Version == "" {
				continue
			}
			version = f.Version
			for name, wrong := range f.Checks {
				if made[name]++; len(wrong) == 0 {
					passed[name]++
				}
			}
		}
		if version == "" {
			continue
		}
		line := []string{t.title, version}
		for _, name := range checks() {
			line = append(line, fmt.Sprintf("%d of %d", passed[name], made[name]))
		}
		lines = append(lines, line)
	}
	return markdown(lines)
}

func markdown(lines [][]string) string {
	var text strings.Builder
	for i, cells := range lines {
		text.WriteString("| " + strings.Join(cells, " | ") + " |\n")
		if i == 0 {
			text.WriteString("|" + strings.Repeat(" --- |", len(cells)) + "\n")
		}
	}
	return text.String()
}
