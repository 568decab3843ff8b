package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import ADDRESS EXTERNAL_ID [FILE...]",
		Short: "Adopt a container or domain as a declared node",
		Long: "Adopt a container or domain as the node at ADDRESS. It stays untouched until its declaration changes.\n" +
			"The declaration is read from the files or, with none, from the source's newest revision.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("name the node's address, and the name or ID of the container or domain")
			}
			return c.reportByHand("imported", func() *converge.Report { return c.agent.Import(cmd.Context(), args[0], args[1], args[2:]...) })
		},
	}
}

func (c *cli) destroyCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "destroy [ADDRESS...]",
		Short: "Remove nodes, networks and their kin",
		Long: "Remove the nodes, networks and other resources at these addresses, or all of them, after whatever depends\n" +
			"on them. It lists them and asks first. The next run creates again what the config still declares.",
		RunE: func(cmd *cobra.Command, addresses []string) error {
			c.agent.Notice = func(message string) { fmt.Fprintln(stderr, message) }
			doomed, err := c.agent.Destroyable(cmd.Context(), addresses...)
			switch {
			case err != nil:
				return err
			case len(doomed) == 0 && !c.json:
				c.printf("There is nothing to destroy.\n")
				return nil
			case len(doomed) > 0 && !yes && !confirmDestroy(cmd, doomed):
				return errors.New("nothing was destroyed; answer \"yes\", or pass --yes")
			}
			return c.reportByHand("destroyed", func() *converge.Report { return c.agent.Destroy(cmd.Context(), doomed) })
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

// confirmDestroy takes an interrupt, or the end of the input, for a no.
func confirmDestroy(cmd *cobra.Command, doomed []string) bool {
	fmt.Fprintln(stderr, "This destroys, in order:")
	for _, address := range doomed {
		fmt.Fprintln(stderr, "  "+oneLine(address))
	}
	fmt.Fprint(stderr, "Type \"yes\" to go on: ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- line
	}()
	var line string
	select {
	case line = <-answer:
	case <-cmd.Context().Done():
	}
	if widthOf(os.Stdin) == 0 || !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(stderr)
	}
	return strings.EqualFold(strings.TrimSpace(line), "yes")
}

// reportByHand is report for a command that converges nothing.
func (c *cli) reportByHand(verb string, work func() *converge.Report) error {
	progress := startProgress(&c.agent)
	report := work()
	progress.stop()
	if c.json {
		c.printJSON(report)
	} else {
		c.printSteps(report.Steps)
	}
	c.printProblems(report)
	if !c.json {
		c.printf("%d %s in %s.\n", report.Changed, verb, took(report.DurationMS))
	}
	if report.Status == converge.Failed {
		return exitFailed
	}
	return nil
}
