package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) pauseCommand() *cobra.Command {
	var length time.Duration
	var reason string
	cmd := &cobra.Command{
		Use:   "pause [ADDRESS...]",
		Short: "Stop converging this host, or hold some of its steps",
		Long: "Stop converging this host or, given addresses, hold only those steps, which then block nothing.\n" +
			"It returns once the current step has ended, and lasts across restarts. It binds the daemon and\n" +
			"\"run --once\", but not apply.",
		RunE: func(cmd *cobra.Command, addresses []string) error {
			if cmd.Flags().Changed("for") && length <= 0 {
				return errors.New("--for must be longer than nothing; leave it out to pause until \"hpt-agent resume\"")
			}
			c.prepareToPause()
			made, err := c.agent.Pause(cmd.Context(), length, reason, addresses...)
			if err != nil {
				return err
			}
			c.printPauses(made, func(pause converge.Pause) string { return "Paused " + describePause(pause) })
			return nil
		},
	}
	cmd.Flags().DurationVar(&length, "for", 0, "resume after this `DURATION`, such as 2h")
	cmd.Flags().StringVar(&reason, "reason", "", "say why, in `TEXT` that status and the fleet show")
	return cmd
}

func (c *cli) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume [ADDRESS...]",
		Short: "End every pause, or the holds on some steps",
		RunE: func(_ *cobra.Command, addresses []string) error {
			c.prepareToPause()
			ended, err := c.agent.Resume(addresses...)
			if err != nil {
				return err
			}
			if len(ended) == 0 && !c.json {
				c.printf("Nothing was paused.\n")
			}
			c.printPauses(ended, func(pause converge.Pause) string { return "Resumed " + pauseSubject(pause) })
			return nil
		},
	}
}

func (c *cli) prepareToPause() {
	c.agent.Version = buildVersion()
	c.agent.Notice = func(message string) { fmt.Fprintln(stderr, message) }
}

func (c *cli) printPauses(pauses []converge.Pause, line func(converge.Pause) string) {
	if c.json {
		c.printJSON(pauses)
		return
	}
	for _, pause := range pauses {
		c.printf("%s\n", line(pause))
	}
}

func pauseSubject(pause converge.Pause) string {
	return cmp.Or(oneLine(pause.Address), "the whole host")
}

func describePause(pause converge.Pause) string {
	until := "it is resumed"
	if !pause.Until.IsZero() {
		until = localTime(pause.Until)
	}
	return fmt.Sprintf("%s from %s until %s", pauseSubject(pause), localTime(pause.Since), until) + reasonBy(pause.Reason, pause.By)
}
