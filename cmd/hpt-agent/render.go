package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) renderCommand() *cobra.Command {
	var options converge.RenderOptions
	cmd := &cobra.Command{
		Use:   "render [FILE... | DIR]",
		Short: "Show the merged steps, and where each attribute was set",
		Long: "Show the merged steps in run order, and the file and line that set each attribute.\n" +
			"With no files it reads the revision that this host enforces, without pulling.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			return c.printRendering(c.agent.Render(cmd.Context(), paths, options))
		},
	}
	cmd.Flags().StringVar(&options.Step, "step", "", "show only the step with this `ADDRESS`, and the text of its template")
	cmd.Flags().BoolVar(&options.Explain, "explain", false, "add the values that were overridden, and the Hiera keys that were read with their files and lines")
	return cmd
}

func (c *cli) printRendering(r *converge.Rendering) error {
	c.printDiagnostics(r.Diagnostics)
	c.printWarnings(r.Warnings)
	if r.Error != "" && !hasErrors(r.Diagnostics) {
		c.printError(r.Error)
	}
	if c.json {
		c.printJSON(r)
	} else {
		for _, s := range r.Steps {
			c.printRenderedStep(s)
		}
		c.printOutputs(r.Outputs)
		for _, name := range slices.Sorted(maps.Keys(r.Exports)) {
			c.printf("export  %s = %s\n", name, r.Exports[name])
		}
	}
	if r.Error != "" {
		return exitFailed
	}
	return nil
}

func (c *cli) printRenderedStep(s converge.RenderedStep) {
	c.printf("%s  %s\n", c.paint.in(cyan, oneLine(s.Address)), c.paint.in(faint, "# "+s.Origin))
	width := 0
	for _, a := range s.Origins {
		width = max(width, len(a.Attribute))
	}
	for _, a := range s.Origins {
		c.printf("  %-*s = %s  %s\n", width, a.Attribute, s.Attributes[a.Attribute], c.paint.in(faint, "# "+a.Origin))
		for _, lost := range a.Overridden {
			c.printf("  %*s   overrides %s  %s\n", width, "", lost.Value, c.paint.in(faint, "# "+lost.Origin))
		}
		if len(a.HieraKeys) > 0 {
			c.printf("  %*s   reads Hiera: %s\n", width, "", strings.Join(a.HieraKeys, ", "))
		}
		for _, found := range a.Data {
			c.printf("  %*s   from %s  %s\n", width, "", oneLine(found.Key), c.paint.in(faint, "# "+found.Origin))
		}
	}
	var text string
	if json.Unmarshal(s.Text, &text) == nil {
		c.printf("  The template gives:\n")
		for line := range strings.Lines(text) {
			c.printf("  %s %s\n", c.paint.in(faint, "|"), strings.TrimSuffix(line, "\n"))
		}
	}
	c.printf("\n")
}
