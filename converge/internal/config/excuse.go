package config

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
)

// excuses explain why a name may seem undeclared.
type excuses struct {
	// everything says that a file or block could not be read at all.
	everything bool
	// prefixes holds the starts of addresses. True means switched off, which is
	// no fault; false means that an error has been reported.
	prefixes map[string]bool
}

func (e *excuses) add(prefix string, switchedOff bool) {
	if e.prefixes == nil {
		e.prefixes = map[string]bool{}
	}
	if known, ok := e.prefixes[prefix]; !ok || known {
		e.prefixes[prefix] = switchedOff
	}
}

// find returns the excuse for address, if it has one.
func (e *excuses) find(address string) (switchedOff, found bool) {
	for end := range len(address) + 1 {
		if end < len(address) && address[end] != '.' && address[end] != '[' {
			continue
		}
		if switchedOff, found = e.prefixes[address[:end]]; found {
			return switchedOff, true
		}
	}
	return false, e.everything
}

// undeclared marks the error for a name that nothing declares.
func (c *compiler) undeclared(address string, diags hcl.Diagnostics) hcl.Diagnostics {
	if switchedOff, found := c.excused.find(address); found && !switchedOff {
		return silently(diags)
	}
	return about("undeclared", diags)
}

// absent marks errors that try may catch, and that are told once for all instances.
func absent(topic string, diags hcl.Diagnostics) hcl.Diagnostics {
	return eval.Note{Topic: topic}.On(diags)
}
