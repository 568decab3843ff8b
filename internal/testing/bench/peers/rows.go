package main

import "fmt"

// A rowName says what is measured.
type rowName string

const (
	once       rowName = "once"
	daemonTOML rowName = "daemon-toml"
	daemonHCL  rowName = "daemon-hcl"
	large      rowName = "large"
	first      rowName = "first"
)

// largeFactor is how many times the usual size the row large has.
const largeFactor = 10

// A row is one line of the table, with hpt-agent's target.
type row struct {
	name  rowName
	title string // with a verb for the size
	// against is CFEngine's row, which hpt-agent is to beat by the factor faster.
	against rowName
	faster  float64
	// If set, maxMiB bounds the memory, and maxGrowth the time as a multiple of once's.
	maxMiB, maxGrowth float64
}

func rows() []row {
	return []row{
		{name: once, title: "No change, %s resources", against: once, faster: 25, maxMiB: 30},
		{name: daemonTOML, title: "No change, %s, in the daemon from TOML", against: once, faster: 50},
		{name: daemonHCL, title: "No change, %s, in the daemon from HCL", against: once, faster: 50},
		{name: large, title: "No change, %s resources", against: large, faster: 30, maxMiB: 100, maxGrowth: 11},
		{name: first, title: "First run, %s resources", against: first, faster: 1.5},
	}
}

// heading takes the usual size.
func (r row) heading(size int) string {
	if r.name == large {
		size *= largeFactor
	}
	return fmt.Sprintf(r.title, thousands(size))
}
