package diag

import "github.com/hashicorp/hcl/v2"

// Suppress records why the addresses that start with prefix may seem undeclared:
// their block is switched off, or else it has an error that has been reported.
func (c *Collector) Suppress(prefix string, switchedOff bool) {
	if wasOff, known := c.suppressed[prefix]; !known || wasOff {
		c.suppressed[prefix] = switchedOff
	}
}

// SuppressAll records that a file or block could not be read, and so may have
// declared anything.
func (c *Collector) SuppressAll() { c.suppressAll = true }

// SuppressesAll reports whether SuppressAll was called.
func (c *Collector) SuppressesAll() bool { return c.suppressAll }

// SuppressesPrefix reports whether Suppress was called with exactly prefix.
func (c *Collector) SuppressesPrefix(prefix string) bool {
	_, found := c.suppressed[prefix]
	return found
}

// Suppressed reports whether there is a reason for address to seem undeclared, and which.
func (c *Collector) Suppressed(address string) (switchedOff, found bool) {
	for end := range len(address) + 1 {
		if end < len(address) && address[end] != '.' && address[end] != '[' {
			continue
		}
		if switchedOff, found = c.suppressed[address[:end]]; found {
			return switchedOff, true
		}
	}
	return false, c.suppressAll
}

// Undeclared marks the error for an address that nothing declares.
func (c *Collector) Undeclared(address string, diags hcl.Diagnostics) hcl.Diagnostics {
	if switchedOff, found := c.Suppressed(address); found && !switchedOff {
		return Secondary(diags)
	}
	return About("undeclared", diags)
}
