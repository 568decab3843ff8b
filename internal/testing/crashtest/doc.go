// Package crashtest holds only tests. They stop the real agent at seeded system
// calls, by a kill, a full disk or a power cut, and then look at the host. The
// agent has no hook for them.
package crashtest
