package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) awaitDeployment(ctx context.Context, query converge.FleetQuery, revision string, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	c.agent.Notice = c.printWarning
	shown := ""
	d, fleet, err := c.agent.AwaitDeployment(ctx, query, revision, func(d converge.Deployment) {
		line := fmt.Sprintf("Waiting: %.12s is on %d of %s.", d.Revision, len(d.Done), count(len(d.Done)+len(d.Pending), "host"))
		if len(d.Done)+len(d.Pending) == 0 {
			line = "Waiting: no host that could take it has reported."
		} else if !d.Known {
			line = fmt.Sprintf("Waiting: no host has reported %.12s yet.", d.Revision)
		}
		if line != shown {
			fmt.Fprintln(stderr, line)
			shown = line
		}
	})
	if err != nil {
		return err
	}
	if c.json {
		c.printJSON(struct {
			*converge.Fleet
			Deployment converge.Deployment `json:"deployment"`
		}{fleet, d})
	} else {
		c.printFleet(fleet)
		c.printUnawaited(d)
	}
	switch {
	case d.RevertedBy != "":
		return fmt.Errorf("%.12s is not deployed: it was reverted by %.12s", d.Revision, d.RevertedBy)
	case len(d.Refusing) > 0 && d.Refusal != "":
		return fmt.Errorf("%.12s is refused by %s: %s", d.Revision, c.hostList(d.Refusing), oneLine(d.Refusal))
	case len(d.Failed) > 0:
		return fmt.Errorf("the deployment of %.12s failed on %s", d.Revision, c.hostList(d.Failed))
	case len(d.Refusing) > 0:
		return fmt.Errorf("the deployment of %.12s failed in an earlier ring, and is refused by %s", d.Revision, c.hostList(d.Refusing))
	case len(d.Pending) > 0 && fleet.Halt != nil:
		return fmt.Errorf("gave up waiting for %.12s, which is not yet on %s: %s", d.Revision, c.hostList(d.Pending), oneLine(fleet.Halt.String()))
	case len(d.Done)+len(d.Pending) == 0:
		return fmt.Errorf("gave up waiting for %.12s: no host that could take it has reported", d.Revision)
	case !d.Known:
		return fmt.Errorf("gave up waiting for %.12s, which no host has reported; is it a recent first parent of the ref that they follow?", d.Revision)
	case len(d.Pending) > 0:
		return fmt.Errorf("gave up waiting for %.12s, which is not yet on %s", d.Revision, c.hostList(d.Pending))
	case !c.json:
		c.printf("\n%s %.12s is on %s.\n", c.paint.in(green, "Deployed:"), d.Revision, count(len(d.Done), "host"))
	}
	return nil
}
