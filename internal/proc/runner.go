// Package proc runs commands: in a clean environment, in their own process
// group, and as another user if asked. It knows nothing of steps.
package proc

// A Runner starts commands. The zero value is ready.
type Runner struct {
	// Env holds NAME=value pairs that every command gets, such as HPT_REPO.
	Env []string
}
