package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

// A visit is all that one tool does in one fresh host.
type visit struct {
	Tool string    `json:"tool"`
	Size int       `json:"size"`
	Rows []rowName `json:"rows"`
}

func (v visit) isRealistic() bool {
	return slices.Contains(v.Rows, realistic) || slices.Contains(v.Rows, realisticDaemon)
}

// replaces reports whether a visit measures some of what another did.
func (v visit) replaces(other visit) bool {
	return v.Tool == other.Tool && slices.ContainsFunc(v.Rows, func(name rowName) bool { return slices.Contains(other.Rows, name) })
}

// plan orders the visits so that figures which are compared are taken close in
// time. First runs take turns, and each tool's last host goes on to the other rows.
func plan(toolNames, rowNames []string, size int) ([]visit, error) {
	if _, err := workload.New(managedRoot, size); err != nil {
		return nil, err
	}
	for _, name := range toolNames {
		if _, ok := toolNamed(name); !ok {
			return nil, fmt.Errorf("there is no tool %q; -help lists them", name)
		}
	}
	for _, name := range rowNames {
		if !slices.ContainsFunc(rows(), func(r row) bool { return string(r.name) == name }) {
			return nil, fmt.Errorf("there is no row %q; -help lists them", name)
		}
	}
	chosen := slices.DeleteFunc(tools(), func(t tool) bool { return !slices.Contains(toolNames, t.name) })
	var visits []visit
	add := func(t tool, size int, names ...rowName) {
		names = slices.DeleteFunc(names, func(r rowName) bool { return t.runs[r] == 0 || !slices.Contains(rowNames, string(r)) })
		if len(names) > 0 {
			visits = append(visits, visit{t.name, size, names})
		}
	}
	for round, more := 1, true; more; round++ {
		more = false
		for _, t := range chosen {
			if round < t.runs[first] {
				add(t, size, first)
				more = true
			}
		}
	}
	for _, t := range chosen {
		add(t, size*largeFactor, large)
	}
	for _, t := range chosen {
		add(t, size, first, once, daemonTOML, daemonHCL)
	}
	for _, t := range chosen {
		add(t, size, realistic, realisticDaemon)
	}
	if len(visits) == 0 {
		return nil, errors.New("none of these tools has any of these rows")
	}
	return visits, nil
}
