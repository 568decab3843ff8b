// Command hpt-agent converges a Linux host to the configs in a git repository.
// This package owns the command line and all that is printed for people.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/hpt-agent/hpt-agent/steps"
)

// An exitStatus is an error that has been reported already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const (
	exitFailed   exitStatus = 1
	exitChanges  exitStatus = 2
	exitNotFound exitStatus = 3
)

func main() {
	steps.ServeChild()
	abortOnCrash()
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// The first signal ends the current step cleanly; a second ends us at once.
	context.AfterFunc(ctx, stop)

	c := newCLI()
	err := c.root().ExecuteContext(ctx)
	if flushErr := c.out.Flush(); flushErr != nil && err == nil {
		err = flushErr
	}
	status := exitFailed
	if err == nil {
		return 0
	}
	if !errors.As(err, &status) {
		c.printError(err.Error())
	}
	return int(status)
}
