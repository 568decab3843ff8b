package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) pinCommand() *cobra.Command {
	var options converge.PinOptions
	cmd := &cobra.Command{
		Use:   "pin {REV | --previous}",
		Short: "Keep this host on one revision, whatever is pushed",
		Long: "Have this host enforce a revision from its next run on, and go on repairing drift, until \"hpt-agent unpin\".\n" +
			"REV is an ID, its first 7 digits or more, or a tag or branch. A pin leaves access and data as they are,\n" +
			"and runs no one-time command again.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("for") && options.For <= 0 {
				return errors.New("--for must be longer than nothing; leave it out to pin until \"hpt-agent unpin\"")
			}
			if len(args) > 0 {
				options.Revision = args[0]
			}
			c.prepareToPause()
			pin, err := c.agent.Pin(cmd.Context(), options)
			if err != nil {
				return err
			}
			c.printPin(pin, "Pinned to "+describePin(*pin))
			return nil
		},
	}
	cmd.Flags().BoolVar(&options.Previous, "previous", false, "pin the revision that was good before the host's own")
	cmd.Flags().DurationVar(&options.For, "for", 0, "unpin after this `DURATION`, such as 2h")
	cmd.Flags().StringVar(&options.Reason, "reason", "", "say why, in `TEXT` that status and the fleet show")
	return cmd
}

func (c *cli) unpinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unpin",
		Short: "Let this host follow its source again",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			c.prepareToPause()
			pin, err := c.agent.Unpin()
			switch {
			case err != nil:
			case pin == nil:
				c.printPin(nil, "Nothing was pinned.")
			default:
				c.printPin(pin, "Unpinned.")
			}
			return err
		},
	}
}

func (c *cli) printPin(pin *converge.Pin, text string) {
	if c.json {
		c.printJSON(map[string]*converge.Pin{"pin": pin})
		return
	}
	if c.printf("%s\n", text); pin == nil {
		return
	}
	if status, _ := c.agent.Status(); status != nil && status.Daemon.Running {
		c.printf("It takes effect with the next run, in %s.\n", roughSpan(time.Until(status.Daemon.NextRun)))
	} else {
		c.printf("No daemon is running, so it takes effect with the next \"hpt-agent run\".\n")
	}
}

func describePin(pin converge.Pin) string {
	until := "it is unpinned"
	if !pin.Until.IsZero() {
		until = localTime(pin.Until)
	}
	return fmt.Sprintf("%.12s from %s until %s", pin.Revision, localTime(pin.Since), until) + reasonBy(pin.Reason, pin.By)
}

// reasonBy ends the description of a pause, a pin or a halt.
func reasonBy(reason, by string) (text string) {
	if reason != "" {
		text = ": " + oneLine(reason)
	}
	if by != "" {
		text += " (by " + oneLine(by) + ")"
	}
	return text
}
