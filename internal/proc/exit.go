package proc

import (
	"strings"
	"syscall"
)

// How a shell reports on a program that did not choose its own exit status.
const (
	codeNotExecutable = 126
	codeNotFound      = 127
	codeSignalBase    = 128
)

// An ExitError is a command that started and did not succeed.
type ExitError struct {
	// Code is the exit status, or -1 if a signal or the context ended the command.
	Code   int
	cause  error
	output string
}

func (e *ExitError) Error() string { return e.cause.Error() }
func (e *ExitError) Unwrap() error { return e.cause }

// Output returns the end of what the command printed. It may hold secrets.
func (e *ExitError) Output() string { return e.output }

// Killed reports whether the command, or the last program that its shell ran,
// was ended from outside or crashed. Programs use other high codes as answers.
func (e *ExitError) Killed() bool {
	switch syscall.Signal(e.Code - codeSignalBase) {
	case syscall.SIGINT, syscall.SIGILL, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGTERM:
		return true
	default:
		return e.Code < 0
	}
}

// NotStarted reports whether a script ended because its shell could not start
// a program. The code alone does not say so: dash's "command -v" answers no
// with 127. The shell's complaint begins with the script's name.
func (e *ExitError) NotStarted() bool {
	return (e.Code == codeNotFound || e.Code == codeNotExecutable) && strings.Contains(e.output, scriptPath+": ")
}
