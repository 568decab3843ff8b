package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const healthPoll = 200 * time.Millisecond

func healthConfig(check *driver.HealthCheck) *container.HealthConfig {
	if check == nil {
		return nil
	}
	form := "CMD"
	if len(check.Command) == 1 {
		form = "CMD-SHELL"
	}
	return &container.HealthConfig{
		Test:     append([]string{form}, check.Command...),
		Interval: check.Interval, Timeout: check.Timeout, StartPeriod: check.StartPeriod, Retries: check.Retries,
	}
}

// AwaitHealthy waits until the container's health check passes. It gives up on one that is
// unhealthy, but only after a further probe, since the caller may just have repaired it.
func (d *Driver) AwaitHealthy(ctx context.Context, id string) error {
	var firstSeen time.Time
	for first := true; ; first = false {
		d.invalidateCache()
		have, err := d.inspect(ctx, id)
		if err != nil {
			return err
		}
		health := have.State.Health
		if !have.State.Running {
			return d.exitError(ctx, id)
		} else if health == nil || health.Status == container.Healthy {
			return nil
		}
		var last container.HealthcheckResult
		if len(health.Log) > 0 {
			last = *health.Log[len(health.Log)-1]
		}
		if first {
			firstSeen = last.Start
		}
		if health.Status == container.Unhealthy && last.Start.After(firstSeen) {
			return fmt.Errorf("the container is unhealthy: its health check gave %w", &driver.ExitError{Code: last.ExitCode, Printed: last.Output})
		}
		if err := driver.Pause(ctx, healthPoll); err != nil {
			return fmt.Errorf("the container is not healthy yet: %w", err)
		}
	}
}
