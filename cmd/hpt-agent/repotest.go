package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) testCommand() *cobra.Command {
	var options converge.TestOptions
	var junit string
	cmd := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Run the tests of a repository",
		Long: "Run the files in the folder tests of the repository in DIR, or the working directory. Each test compiles\n" +
			"for a host that it describes, and asserts on the steps. It needs no root and no keys, and changes nothing here.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Image == "" && (cmd.Flags().Changed("converge") || options.Network != "") {
				return errors.New("name an image with --converge IMAGE")
			}
			options.Dir = append(args, ".")[0]
			if !c.json {
				options.Done = c.printTest
			}
			run := c.agent.Test(cmd.Context(), options)
			verdict := c.printTestRun(run)
			if junit != "" {
				if err := os.WriteFile(junit, junitXML(run), 0o666); err != nil {
					return fmt.Errorf("cannot write the JUnit report: %w", err)
				}
			}
			return verdict
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Image, "converge", "", "for each test, also converge a throwaway Docker container of `IMAGE` twice")
	flags.StringVar(&options.Network, "network", "", "with --converge: join this Docker network (`NAME`), such as bridge; by default there is none")
	flags.StringVar(&junit, "junit", "", "also write the results to `FILE` as JUnit XML")
	return cmd
}

func (c *cli) printTest(test converge.TestResult) {
	mark, note := c.paint.in(green, "ok  "), ""
	if !test.Passed {
		mark = c.paint.in(red, "FAIL")
	}
	if test.Converged {
		note = c.paint.in(faint, " (converged)")
	}
	c.printf("%s  %s: %s%s\n", mark, oneLine(test.File), oneLine(test.Name), note)
	c.printDiagnostics(test.Warnings)
	c.printDiagnostics(test.Failures)
	_ = c.out.Flush() // a failure shows again at the last flush
}

func (c *cli) printTestRun(run *converge.TestRun) error {
	if run.Error != "" {
		c.printError(run.Error)
	}
	failed := 0
	for _, test := range run.Tests {
		if !test.Passed {
			failed++
		}
	}
	if c.json {
		c.printJSON(run)
	} else if len(run.Tests) > 0 {
		c.printf("%d passed, %d failed.\n", len(run.Tests)-failed, failed)
	}
	if !run.Passed {
		return exitFailed
	}
	return nil
}
