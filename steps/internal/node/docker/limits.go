package docker

import (
	"context"
	"strconv"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	// A quota, unlike NanoCPUs, can be lifted again, and may exceed the host's CPUs.
	cpuPeriod = 100_000
	// The API cannot lift a memory limit, so it is raised beyond any machine's.
	unlimitedMemory = 1 << 60
)

func limits(spec driver.Spec) container.Resources {
	_, change := compareLimits(container.Resources{}, spec)
	return change
}

// planLimits is compareLimits for a container that exists. The API cannot lift what
// "docker update --cpus" has set, so that is raised to all of the engine's CPUs.
func (d *Driver) planLimits(ctx context.Context, have *container.InspectResponse, spec driver.Spec) ([]step.Diff, container.Resources, error) {
	if have.HostConfig.NanoCPUs > 0 && spec.VCPUs == 0 && !spec.Imported {
		engine, err := d.api.Info(ctx, client.InfoOptions{})
		if err != nil {
			return nil, container.Resources{}, d.apiError("ask the engine about itself", err)
		}
		spec.VCPUs = engine.Info.NCPU
	}
	diffs, change := compareLimits(have.HostConfig.Resources, spec)
	return diffs, change, nil
}

func (d *Driver) updateLimits(ctx context.Context, have *container.InspectResponse, spec driver.Spec) error {
	diffs, change, err := d.planLimits(ctx, have, spec)
	if len(diffs) == 0 {
		return err
	}
	updated, err := d.api.ContainerUpdate(ctx, have.ID, client.ContainerUpdateOptions{Resources: &change})
	if err != nil {
		return d.apiError("change the container's limits", err)
	}
	d.warn(updated.Warnings) // such as that the kernel has no such limit
	return nil
}

// compareLimits returns the differences, and the update that fixes them. An imported container
// keeps the limits that its declaration does not set.
func compareLimits(have container.Resources, spec driver.Spec) (diffs []step.Diff, change container.Resources) {
	cpus := float64(have.NanoCPUs) / 1e9
	if have.CPUQuota > 0 {
		cpus = float64(have.CPUQuota) / cpuPeriod
		if have.CPUPeriod > 0 {
			cpus = float64(have.CPUQuota) / float64(have.CPUPeriod)
		}
	}
	if cpus != float64(spec.VCPUs) && (spec.VCPUs > 0 || !spec.Imported) {
		diffs = append(diffs, step.Diff{Field: "vcpus", From: amount(cpus, ""), To: amount(float64(spec.VCPUs), "")})
		switch {
		case have.NanoCPUs > 0: // the engine refuses a quota beside it
			change.NanoCPUs = int64(spec.VCPUs) * 1e9
		case spec.VCPUs == 0:
			change.CPUQuota = -1
		default:
			change.CPUPeriod, change.CPUQuota = cpuPeriod, int64(spec.VCPUs)*cpuPeriod
		}
	}
	memory := have.Memory
	if memory >= unlimitedMemory {
		memory = 0
	}
	if memory != spec.Memory && (spec.Memory > 0 || !spec.Imported) {
		diffs = append(diffs, step.Diff{Field: "memory", From: amount(float64(memory)/(1<<20), " MiB"), To: amount(float64(spec.Memory)/(1<<20), " MiB")})
		if change.Memory = spec.Memory; spec.Memory == 0 {
			change.Memory = unlimitedMemory
		}
		change.MemorySwap = 2 * change.Memory // the engine's default, which an update does not follow
	}
	return diffs, change
}

func amount(value float64, unit string) string {
	if value == 0 {
		return "unlimited"
	}
	return strconv.FormatFloat(value, 'f', -1, 64) + unit
}
