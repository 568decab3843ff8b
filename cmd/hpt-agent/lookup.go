package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

func (c *cli) lookupCommand() *cobra.Command {
	var query converge.Query
	var explain bool
	cmd := &cobra.Command{
		Use:   "lookup KEY",
		Short: "Look up a Hiera key for this host",
		Long:  "Look up a Hiera key for this host, in the revision that it enforces or in --hiera. A missing key exits with 3.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Key, c.agent.Notice = args[0], c.printWarning
			answer := c.lookup
			if explain {
				answer = c.explain
			}
			err := answer(cmd.Context(), query)
			if errors.Is(err, converge.ErrNotFound) {
				c.printError(err.Error())
				return exitNotFound
			}
			return err
		},
	}
	cmd.Flags().StringVar(&query.HieraFile, "hiera", "", "read this hiera.yaml (`FILE`)")
	cmd.Flags().StringVar(&query.Merge, "merge", "", "merge by this `STRATEGY`: first, unique, hash, deep, or a JSON object with deep options")
	cmd.Flags().BoolVar(&explain, "explain", false, "show every file searched, and what each gave")
	cmd.Flags().BoolVar(&query.ShowSecrets, "show-secrets", false, "decrypt secrets and print them")
	return cmd
}

func (c *cli) lookup(ctx context.Context, query converge.Query) error {
	value, err := c.agent.Lookup(ctx, query)
	if err == nil {
		c.printValue(value)
	}
	return err
}

func (c *cli) explain(ctx context.Context, query converge.Query) error {
	explanation, err := c.agent.Explain(ctx, query)
	if err != nil {
		return err
	}
	if c.json {
		c.printJSON(explanation)
	} else {
		c.printExplanation(explanation)
	}
	if !explanation.Found {
		return exitNotFound
	}
	return nil
}

func (c *cli) printExplanation(e hieradata.Explanation) {
	c.printf("Looking up %s with merge %s (%s)\n", e.Key, strings.Join(append([]string{e.Merge}, e.MergeOptions...), ", "), e.MergeFrom)
	for _, level := range e.Levels {
		c.printf("  %s\n", level.Name)
		if len(level.Files) == 0 {
			c.printf("    %s\n", c.paint.in(faint, "no files"))
		}
		for _, file := range level.Files {
			if file.Value == nil {
				c.printf("    %s\n", c.paint.in(faint, file.Path+": "+file.Outcome))
			} else {
				c.printf("    %s:%d: %s\n", file.Path, file.Line, c.paint.in(green, string(file.Value)))
			}
		}
	}
	if e.Found {
		c.printf("Result: %s\n", e.Value)
	} else {
		c.printf("Result: not found\n")
	}
}
