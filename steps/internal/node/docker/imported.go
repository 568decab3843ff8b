package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/moby/moby/api/types/mount"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// Undeclared names the user, limits and mounts that an imported container has, and that
// one made from spec would lack.
func (d *Driver) Undeclared(ctx context.Context, node *driver.Node, spec driver.Spec) (lost []string, err error) {
	have, err := d.inspect(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	image, err := d.api.ImageInspect(ctx, have.Image)
	if err != nil {
		return nil, d.apiError("inspect the container's image", err)
	}
	add := func(missing bool, format string, args ...any) {
		if missing {
			lost = append(lost, fmt.Sprintf(format, args...))
		}
	}
	host, want := have.HostConfig, spec.Docker
	imagesUser := have.Config.User == "" || image.Config != nil && image.Config.User == have.Config.User
	add(!imagesUser && want.User == "", "user = %q", have.Config.User)
	add(host.Memory > 0 && host.Memory < unlimitedMemory && spec.Memory == 0, "memory = %d", host.Memory>>20)
	add((host.NanoCPUs > 0 || host.CPUQuota > 0) && spec.VCPUs == 0, "a limit on vcpus")
	add(host.ReadonlyRootfs && !want.ReadOnly, "read_only = true")
	add(len(host.CapDrop) > 0 && want.CapDrop == nil, "cap_drop = %q", host.CapDrop)
	add(host.PidsLimit != nil && *host.PidsLimit > 0, "--pids-limit")
	add(host.CpusetCpus != "", "--cpuset-cpus")
	add(host.CPUShares > 0, "--cpu-shares")
	add(len(host.Ulimits) > 0, "--ulimit")
	add(len(host.SecurityOpt) > 0 && !host.Privileged, "--security-opt")
	declared := bindTargets(want.Binds)
	for _, m := range have.Mounts {
		kept := m.Type == mount.TypeTmpfs || node.Volumes[m.Destination] != "" || slices.Contains(declared, m.Destination)
		add(!kept, "the bind %s:%s", cmp.Or(m.Name, m.Source), m.Destination)
	}
	return lost, nil
}
