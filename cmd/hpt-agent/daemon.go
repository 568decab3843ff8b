package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/hpt-agent/hpt-agent/converge"
)

// daemon runs the agent on its schedule, under systemd or without.
func (c *cli) daemon(interrupted context.Context) error {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(interrupted))
	defer cancel(nil)
	log := newDaemonLog(c.json, c.verbose)
	asked := newRequests(cancel, func() {
		tellSystemd(fmt.Sprintf("STOPPING=1\nEXTEND_TIMEOUT_USEC=%d", (stopGrace + time.Minute/2).Microseconds()))
		log.say(journal.PriInfo, "Stopping, once the current step has ended.")
	})
	asked.hear(ctx, interrupted)

	dog := newWatchdog()
	go dog.feed(ctx, func() { tellSystemd("WATCHDOG=1") }, func() {
		log.say(journal.PriErr, "The daemon has been silent for longer than its work allows, so it asks to be restarted.")
	})
	self := findExecutable()
	replaced := false
	c.agent.Notice = func(message string) { log.say(journal.PriNotice, message) }
	c.agent.Restart = func(bool) {
		if mayExec(asked) {
			c.restart()
		}
	}
	line := &statusLine{}
	c.agent.Progress = line.working
	err := c.agent.Run(ctx, converge.Supervisor{
		Reload: asked.reload,
		Stop:   asked.stop,
		Alive:  dog.expect,
		Ready: func() {
			tellSystemd("READY=1\nSTATUS=Making the first run")
			log.say(journal.PriInfo, "hpt-agent "+buildVersion()+" has started.")
		},
		Ran: func(status *converge.Status) {
			log.ran(status.LastRun, status.ReportOnly)
			line.idle(status)
		},
		Retire: func() (_ bool, err error) {
			replaced, err = self.replaced(ctx)
			return replaced, err
		},
	})
	if err != nil || !replaced {
		return err
	}
	if !mayExec(asked) {
		return nil
	}
	log.say(journal.PriNotice, self.path+" was replaced; going on as the new program.")
	return fmt.Errorf("cannot start the new %s: %w", self.path, syscall.Exec(self.path, os.Args, os.Environ()))
}

// mayExec prepares for another program in this process, unless the daemon is to stop.
func mayExec(asked *requests) bool {
	// Until the new program has its handlers, SIGHUP must not kill it, and SIGTERM must.
	signal.Ignore(syscall.SIGHUP)
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	select {
	case <-asked.stop:
		return false
	default:
		tellSystemd("WATCHDOG=1")
		return true
	}
}
