package main

import "strings"

// A rowName says what is measured.
type rowName string

const (
	realistic       rowName = "realistic"
	realisticDaemon rowName = "realistic-daemon"
	once            rowName = "once"
	daemonTOML      rowName = "daemon-toml"
	daemonHCL       rowName = "daemon-hcl"
	large           rowName = "large"
	first           rowName = "first"
)

// largeFactor is how many times the usual size the row large has.
const largeFactor = 10

// A row is one line of the table.
type row struct {
	name  rowName
	title string // in which SIZE stands for the number of resources
	// against is the row of CFEngine's with which hpt-agent's is compared.
	against rowName
}

func rows() []row {
	return []row{
		{realistic, "No change, a realistic host", realistic},
		{realisticDaemon, "No change, a realistic host, in the daemon", realistic},
		{once, "No change, SIZE resources", once},
		{daemonTOML, "No change, SIZE, in the daemon from TOML", once},
		{daemonHCL, "No change, SIZE, in the daemon from HCL", once},
		{large, "No change, SIZE resources", large},
		{first, "First run, SIZE resources", first},
	}
}

// heading takes the usual size.
func (r row) heading(size int) string {
	if r.name == large {
		size *= largeFactor
	}
	return strings.Replace(r.title, "SIZE", thousands(size), 1)
}
