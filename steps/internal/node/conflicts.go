package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// An orphan is a node that has left the config and still exists. It may be the node that is
// being started, under its earlier name.
type orphan struct {
	*placement
	// shared names what both nodes would use, or is empty.
	shared string
	// sharesStorage says that this is a writable bind or a volume.
	sharesStorage bool
	// sameImage and sameFingerprint compare it with the declaration.
	sameImage, sameFingerprint bool
}

// orphans compares each orphan with the job's node, which is to have these anonymous volumes.
func (j *job) orphans(ctx context.Context, volumes map[string]string) (orphans []orphan, err error) {
	for _, address := range j.host.Orphans() {
		saved, err := loadRecord(j.host, address)
		if err != nil {
			continue // its removal reports that
		}
		last, isNode := saved.Applied.load(j.host)
		substrate, _ := saved.Substrate.load(j.host)
		if !isNode {
			continue
		}
		p, err := find(ctx, j.host, address, substrate)
		if err != nil && !errors.Is(err, step.ErrMissing) {
			return nil, err
		} else if err != nil || p.have == nil {
			continue
		}
		o := orphan{placement: p, shared: conflictBetween(j.spec().Wiring, last.Wiring)}
		if substrate == j.substrate {
			want, field := j.node.fingerprint(j.host, j.images), j.images.image.field
			have, _ := acceptImages(p.fingerprint(), want, j.images)
			storage := sharedStorage(j.node.binds(j.host), volumes, p.have.Writable)
			o.shared, o.sharesStorage = cmp.Or(storage, o.shared), storage != ""
			o.sameImage, o.sameFingerprint = have[field] == want[field], len(j.node.differences(have, want)) == 0
		}
		orphans = append(orphans, o)
	}
	return orphans, nil
}

// renamedFrom returns the orphan that the node most likely is, or nil. Local files may have
// nothing to do with each other, so there a matching declaration alone says nothing.
func (j *job) renamedFrom(ctx context.Context) (*placement, error) {
	orphans, err := j.orphans(ctx, nil)
	if i := slices.IndexFunc(orphans, func(o orphan) bool { return o.sameImage && o.shared != "" }); i >= 0 {
		return orphans[i].placement, nil
	}
	for _, o := range orphans {
		if o.sameFingerprint && j.node.WorkDir == "" && j.userOf(o.have.Volumes) == "" {
			return o.placement, nil
		}
	}
	return nil, err
}

// volumesToInherit returns the anonymous volumes that a new container takes over: those of
// the container that it replaces, of itself under another name, or of its last container.
func (j *job) volumesToInherit(ctx context.Context, old *placement) (map[string]string, error) {
	switch {
	case j.retired != nil:
		return j.retired.Record.Volumes, nil
	case isVirtual(j.substrate), old != nil && old.substrate != j.substrate:
		return nil, nil
	case old != nil:
		return old.have.Volumes, nil
	}
	candidates := []map[string]string{j.record.Volumes}
	renamed, err := j.renamedFrom(ctx)
	if err != nil {
		return nil, err
	} else if renamed != nil {
		candidates = append(candidates, renamed.have.Volumes)
	}
	for _, c := range allRetired(j.host) {
		if substrate, _ := c.Record.Substrate.load(j.host); c.Address == j.address && substrate == j.substrate {
			candidates = append(candidates, c.Record.Volumes)
		}
	}
	for _, volumes := range candidates {
		if len(volumes) > 0 && j.userOf(volumes) == "" {
			return volumes, nil
		}
	}
	return nil, nil
}

// userOf returns the address of another declared node that has one of these volumes, or "".
func (j *job) userOf(volumes map[string]string) string {
	for _, other := range allRecords(j.host) {
		last, _ := other.Applied.load(j.host)
		address := last.Wiring.Address
		if address != j.address && j.host.StepAt(address) != nil && sharedStorage(nil, volumes, slices.Collect(maps.Values(other.Volumes))) != "" {
			return address
		}
	}
	return ""
}

// stopConflicting stops the orphans that would share storage, an address or a port with the
// node, and returns the addresses of those that ran. isNew is false for a mere start.
func (j *job) stopConflicting(ctx context.Context, volumes map[string]string, isNew bool) (stopped []string, err error) {
	if other := j.userOf(volumes); other != "" {
		if p, err := find(ctx, j.host, other, j.substrate); err == nil && p.requireRunning() == nil {
			return nil, fmt.Errorf("cannot start it: %s took over its volumes in a rename, and runs on them; destroy one of the two", other)
		}
	}
	orphans, err := j.orphans(ctx, volumes)
	if err != nil {
		return nil, err
	}
	// Among local files, an orphan may just belong to another file, and so is not ours to stop.
	mayStop := func(o orphan) bool {
		return j.node.WorkDir == "" || isNew && o.sameImage || sharedStorage(nil, volumes, o.have.Writable) != ""
	}
	for _, o := range orphans {
		if isNew && o.sharesStorage && o.have.Running && !mayStop(o) {
			return nil, step.Untouched(fmt.Errorf("cannot create it: %s, which this config does not declare, runs on %s too; "+
				"destroy that node if it is left over, or apply the files of both together", o.address, o.shared))
		}
	}
	for _, o := range orphans {
		if o.shared == "" {
			continue
		} else if !mayStop(o) {
			j.host.Warn(fmt.Sprintf("%s, which this config does not declare, has %s too; if it is left over, destroy it", o.address, o.shared))
			continue
		}
		if o.have.Running {
			j.host.Warn(fmt.Sprintf("%s, which this config does not declare, has %s too, so it is stopped first", o.address, o.shared))
			stopped = append(stopped, o.address)
		}
		if err := o.stop(ctx); err != nil {
			return nil, fmt.Errorf("cannot stop %s: %w", o.address, err)
		}
	}
	return stopped, nil
}

// stop also takes the node off its networks, and withdraws its published ports.
func (p *placement) stop(ctx context.Context) error {
	d, err := p.driver()
	if err == nil && p.imported() && p.have.Running {
		p.record.WasRunning = true
		err = p.record.save(p.host, p.address)
	}
	if err == nil {
		err = d.Stop(ctx, p.have)
	}
	if err != nil {
		return err
	}
	return p.unwire(ctx)
}

// restartOrphan starts a node that stopConflicting stopped for one that then failed.
func (j *job) restartOrphan(ctx context.Context, address string) {
	renamed := *j.node
	renamed.Address = address
	if err := renamed.startPrevious(ctx, j.host); err != nil {
		j.host.Warn(fmt.Sprintf("cannot start %s again: %v", address, err))
	}
}

// sharedStorage returns one of theirs that these binds or volumes can write to as well, or
// "". Sockets and devices are meant to be shared.
func sharedStorage(binds []string, volumes map[string]string, theirs []string) string {
	ours := slices.Collect(maps.Values(volumes))
	for _, bind := range binds {
		parts := strings.Split(bind, ":")
		info, err := os.Stat(parts[0])
		special := path.IsAbs(parts[0]) && err == nil && !info.IsDir() && !info.Mode().IsRegular()
		if !special && (len(parts) < 3 || !slices.Contains(strings.Split(parts[2], ","), "ro")) {
			ours = append(ours, path.Clean(parts[0]))
		}
	}
	for _, other := range theirs {
		if slices.ContainsFunc(ours, func(source string) bool { return hostfs.Within(source, other) || hostfs.Within(other, source) }) {
			return other
		}
	}
	return ""
}

func conflictBetween(a, b wire.Node) string {
	for _, link := range a.Links {
		if slices.ContainsFunc(b.Links, func(other wire.Link) bool {
			return other.Network.Address == link.Network.Address && other.IP.Addr() == link.IP.Addr()
		}) {
			return link.IP.Addr().String()
		}
	}
	for _, port := range a.Ports {
		if slices.ContainsFunc(b.Ports, port.Clashes) {
			return fmt.Sprintf("port %d of the host", port.Published)
		}
	}
	return ""
}
