package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) validateCommand() *cobra.Command {
	var options converge.ValidateOptions
	cmd := &cobra.Command{
		Use:   "validate [FILE... | DIR]",
		Short: "Check that configs compile",
		Long: "Check that config files, or the repository in DIR, compile. With neither, it reads --source or else\n" +
			"the working directory. It needs no root, no keys and no secrets, and runs no step.\n\n" +
			"In a repository it also checks the data and configs of other hosts, as far as it can without their facts.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			return c.printValidation(c.agent.Validate(cmd.Context(), paths, options))
		},
	}
	cmd.Flags().StringVar(&options.Hosts, "hosts", "", "compile for each host whose facts are saved in `DIR`, or in a report bucket")
	addEndpointFlags(cmd.Flags(), &options.Endpoint, &options.Region)
	return cmd
}

func (c *cli) printValidation(v *converge.Validation) error {
	for _, d := range v.Diagnostics {
		c.printDiagnostic(d, c.hostsWith(d, v.Hosts))
	}
	c.printWarnings(v.Warnings)
	if v.Error != "" {
		c.printError(v.Error)
	}
	switch {
	case c.json:
		c.printJSON(v)
	case v.Valid && len(v.Hosts) > 0:
		c.printf("Valid for %s.\n", count(len(v.Hosts), "host"))
	case v.Valid:
		c.printf("Valid: %s.\n", count(v.Steps, "step"))
	}
	if !c.json && len(v.Unjudged) > 0 {
		c.printf("\nNot fully judged; to compile for other hosts, pass --set, --facts or --hosts:\n")
		for _, u := range v.Unjudged {
			c.printf("  %s: %s\n", oneLine(u.File), oneLine(u.Reason))
		}
	}
	if !v.Valid {
		return exitFailed
	}
	return nil
}

// hostsWith names the saved hosts that a diagnostic came from.
func (c *cli) hostsWith(d converge.Diagnostic, hosts []converge.HostValidation) string {
	var names []string
	for _, host := range hosts {
		if slices.Contains(host.Diagnostics, d) {
			names = append(names, host.Host)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Hosts: " + c.hostList(names)
}
