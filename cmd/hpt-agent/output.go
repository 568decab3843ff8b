package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func (c *cli) outputCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "output [NAME]",
		Short: "Show the values of the output blocks",
		Long: "Show the values of the output blocks, as the last run and the last apply left them.\n" +
			"One NAME prints a string without quotes. A sensitive value is never stored, and shows as (sensitive).",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			outputs, err := c.agent.Outputs()
			switch {
			case err != nil:
				return err
			case len(names) > 0:
				return c.printOneOutput(outputs, names[0])
			case c.json:
				c.printJSON(outputs)
			default:
				for _, name := range slices.Sorted(maps.Keys(outputs)) {
					c.printf("%s = %s\n", oneLine(name), outputs[name])
				}
			}
			return nil
		},
	}
}

func (c *cli) printOneOutput(outputs map[string]json.RawMessage, name string) error {
	value, ok := outputs[name]
	var text string
	switch {
	case len(outputs) == 0:
		return fmt.Errorf("there is no output %q; no run or apply has left any", name)
	case !ok:
		return fmt.Errorf("there is no output %q; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(outputs)), ", "))
	case !c.json && value[0] == '"' && json.Unmarshal(value, &text) == nil:
		c.printf("%s\n", text)
	default:
		c.printf("%s\n", value)
	}
	return nil
}
