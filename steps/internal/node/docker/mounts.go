package docker

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// bindTargets returns the paths in the container of SOURCE:TARGET[:OPTIONS] entries.
func bindTargets(binds []string) (targets []string) {
	for _, bind := range binds {
		if parts := strings.Split(bind, ":"); len(parts) > 1 {
			targets = append(targets, path.Clean(parts[1]))
		}
	}
	return targets
}

func tmpfsOptions(entries []string) map[string]string {
	options := map[string]string{}
	for _, entry := range entries {
		target, rest, _ := strings.Cut(entry, ":")
		options[path.Clean(target)] = rest
	}
	return options
}

// describeMounts fills in Volumes and Writable.
func describeMounts(node *driver.Node, have *container.InspectResponse) {
	node.Volumes = map[string]string{}
	bound := bindTargets(have.HostConfig.Binds)
	for _, m := range have.Mounts {
		if m.Type == mount.TypeVolume && !slices.Contains(bound, m.Destination) {
			node.Volumes[m.Destination] = m.Name
		}
		if source := cmp.Or(m.Name, m.Source); m.RW && source != "" {
			node.Writable = append(node.Writable, source)
		}
	}
}

// inheritedVolumes mounts the earlier container's volumes, except where the spec puts
// something else.
func (d *Driver) inheritedVolumes(spec driver.DockerSpec) (mounts []mount.Mount) {
	taken := slices.AppendSeq(bindTargets(spec.Binds), maps.Keys(tmpfsOptions(spec.Tmpfs)))
	for _, target := range slices.Sorted(maps.Keys(spec.Volumes)) {
		if slices.Contains(taken, target) {
			d.Host.Warn(fmt.Sprintf("the config now mounts something else at %s; what was there stays in the volume %s", target, spec.Volumes[target]))
		} else {
			mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Source: spec.Volumes[target], Target: target})
		}
	}
	return mounts
}
