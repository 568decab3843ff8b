package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpt-agent/hpt-agent/converge"
)

// A fleetDisplay is what fleet is asked to show, and in which form.
type fleetDisplay struct {
	flags *pflag.FlagSet
	// hosts is empty for the whole fleet, or has one name.
	hosts    []string
	page     string
	markdown bool
}

func addDisplayFlags(flags *pflag.FlagSet) *fleetDisplay {
	d := &fleetDisplay{flags: flags}
	flags.StringVar(&d.page, "html", "", "write one page that needs no server to `FILE`, or with - to standard output")
	flags.BoolVar(&d.markdown, "markdown", false, "print Markdown, for a chat or a ticket")
	return d
}

func (d *fleetDisplay) check(asJSON bool) error {
	asPage := d.flags.Changed("html")
	switch {
	case asPage && (d.markdown || asJSON), d.markdown && asJSON:
		return errors.New("give only one of --html, --markdown and --json")
	case asPage && d.page == "":
		return errors.New("--html needs the name of a file")
	case asPage && len(d.hosts) > 0:
		return errors.New("--html shows every host, and has a filter; leave the host out")
	case d.flags.Changed("wait") && (asPage || d.markdown || len(d.hosts) > 0):
		return errors.New("--wait takes no host, --html or --markdown; run fleet again after the wait")
	}
	return nil
}

func (c *cli) showFleet(ctx context.Context, query converge.FleetQuery, d *fleetDisplay) error {
	// The page's age counts from before the first report is read.
	v := fleetView{now: time.Now()}
	var err error
	if v.Fleet, err = c.agent.Fleet(ctx, query); err != nil {
		return err
	}
	switch {
	case len(d.hosts) > 0:
		return c.showFleetHost(v, d.hosts[0], d.markdown)
	case d.page != "":
		return c.writeFleetPage(v, query.Ring, d.page)
	case d.markdown:
		c.printf("%s", c.fleetMarkdown(v))
	default:
		c.printFleet(v.Fleet)
	}
	return nil
}

func (c *cli) showFleetHost(v fleetView, name string, markdown bool) error {
	host, err := findHost(v.Fleet, name)
	switch {
	case err != nil:
	case markdown:
		c.printf("%s", hostMarkdown(v, host))
	default:
		c.printFleetHost(v, host)
	}
	return err
}
