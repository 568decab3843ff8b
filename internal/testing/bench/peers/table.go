package main

import (
	"fmt"
	"math"
	"strings"
)

// table sets each row that was measured beside its target.
func (r results) table() string {
	head := []string{"Run"}
	for _, t := range tools() {
		head = append(head, t.title)
	}
	lines := [][]string{append(head, "Times as fast as CFEngine", "Target", "Met")}
	for _, row := range r.measuredRows() {
		line := []string{row.heading(r.size())}
		for _, t := range tools() {
			line = append(line, r.figure(t.name, row.name).cell())
		}
		lines = append(lines, append(line, ratio(r.figure(cfengine, row.against), r.figure(hptAgent, row.name)), row.target(), r.verdict(row)))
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
	switch f.runs {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("**%s** (one run), %.1f MiB", duration(f.median), f.peakMiB)
	}
	scale, _ := unit(f.median)
	return fmt.Sprintf("**%s** (%s to %s), %.1f MiB", duration(f.median), digits(f.fastest*scale), digits(f.slowest*scale), f.peakMiB)
}

// ratio rounds down, so that a miss never reads as the target.
func ratio(slow, fast figure) string {
	if slow.runs == 0 || fast.runs == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", math.Floor(10*slow.median/fast.median)/10)
}

func (r row) target() string {
	target := fmt.Sprintf("%g times", r.faster)
	if r.maxMiB > 0 {
		target += fmt.Sprintf(", in %g MiB", r.maxMiB)
	}
	if r.maxGrowth > 0 {
		target += fmt.Sprintf(", at most %g times as long as the top row", r.maxGrowth)
	}
	return target
}

// verdict names each part of the target that was missed, and is empty if a figure is lacking.
func (r results) verdict(row row) string {
	ours, theirs, small := r.figure(hptAgent, row.name), r.figure(cfengine, row.against), r.figure(hptAgent, once)
	if ours.runs == 0 || theirs.runs == 0 || row.maxGrowth > 0 && small.runs == 0 {
		return ""
	}
	var missed []string
	if theirs.median < row.faster*ours.median {
		missed = append(missed, "speed")
	}
	if row.maxMiB > 0 && ours.peakMiB > row.maxMiB {
		missed = append(missed, "memory")
	}
	growth := ""
	if row.maxGrowth > 0 {
		growth = fmt.Sprintf(" (%.1f times as long)", math.Ceil(10*ours.median/small.median)/10)
		if ours.median > row.maxGrowth*small.median {
			missed = append(missed, "growth")
		}
	}
	if len(missed) > 0 {
		return "no: " + strings.Join(missed, ", ") + growth
	}
	return "yes" + growth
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
