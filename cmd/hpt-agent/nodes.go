package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/steps"
)

func (c *cli) nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "List the containers and virtual machines",
		Long:  "List the nodes that the agent has made or imported, with their state, addresses and published ports.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			nodes, err := c.agent.Nodes(cmd.Context())
			switch {
			case err != nil:
				return err
			case c.json:
				c.printJSON(nodes)
			case len(nodes) == 0:
				c.printf("This host has no nodes.\n")
			default:
				c.printNodes(nodes)
			}
			return nil
		},
	}
	cmd.AddCommand(c.nodeLogsCommand(), c.nodeExecCommand())
	return cmd
}

func (c *cli) printNodes(nodes []steps.NodeStatus) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tSUBSTRATE\tSTATE\tADDRESSES\tPORTS")
	for _, node := range nodes {
		state := node.State
		if node.Health != "" {
			state += ", " + node.Health
		}
		if node.Error != "" {
			fmt.Fprintf(os.Stderr, "Warning: %s: %s\n", oneLine(node.Address), oneLine(node.Error))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", oneLine(node.Address), node.Substrate, state, strings.Join(node.IPs, " "), strings.Join(node.Ports, " "))
	}
	_ = table.Flush() // into memory
	c.printf("%s", text.String())
}

func (c *cli) nodeLogsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logs NAME",
		Short: "Show what a node has printed",
		Long:  "Show the last 1,000 lines of a container's output, or the last 40 of a virtual machine's console.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one node, such as db for sysbox_node.db")
			}
			return c.agent.WithNode(cmd.Context(), args[0], func(node *steps.Node) error { return node.Log(cmd.Context(), os.Stdout) })
		},
	}
}

func (c *cli) nodeExecCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec NAME [COMMAND...]",
		Short: "Run a command in a node",
		Long: "Run a command, by default /bin/sh, in a node, and exit with its status. It gets standard input, but no terminal.\n" +
			"The agent's own flags go before NAME.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a node, such as db for sysbox_node.db")
			}
			argv := args[1:]
			if len(argv) > 0 && argv[0] == "--" {
				argv = argv[1:]
			}
			if len(argv) == 0 {
				argv = []string{"/bin/sh"}
			}
			return c.agent.WithNode(cmd.Context(), args[0], func(node *steps.Node) error {
				status, err := node.Exec(cmd.Context(), argv, os.Stdin, os.Stdout, os.Stderr)
				if status != 0 {
					return exitStatus(status)
				}
				return err
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
