package archive

import (
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A nameList counts the entries that one message is about, and names the first.
type nameList struct {
	first string
	count int
}

func (t *nameList) add(name string) {
	if t.count++; t.count == 1 {
		t.first = name
	}
}

func (t *nameList) String() string {
	if t.count > 1 {
		return fmt.Sprintf("%q and %d more", t.first, t.count-1)
	}
	return fmt.Sprintf("%q", t.first)
}

func (t *nameList) warn(host *step.Host, message string) {
	if t.count > 0 {
		host.Warn(t.String() + ": " + message)
	}
}
