package node

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/retention"
)

// sweep lets a substrate's driver remove its expired files.
func sweep(ctx context.Context, host *step.Host, substrate driver.Substrate) error {
	d, err := driverFor(host, substrate)
	if sweeper, ok := d.(driver.Sweeper); ok {
		return sweeper.Sweep(ctx)
	}
	return err
}

// retainedDisk returns the path of the node's disk if it was retained after start, and otherwise
// "".
func (p *placement) retainedDisk(start time.Time, incomplete bool) string {
	d, _ := p.driver() // a driver that cannot be opened has retained nothing
	retainer, ok := d.(driver.Retainer)
	if !ok {
		return ""
	}
	disk := retainer.Retention().Since(nameOf(p.host, p.address), start)
	if disk == "" || !incomplete {
		return disk
	}
	marked, err := retainer.Retention().MarkIncomplete(disk)
	if err != nil {
		p.host.Warn("cannot delete the disks of earlier tries: " + err.Error())
	}
	return cmp.Or(marked, disk)
}

// removalMarker returns the file whose mtime is when a machine was last removed from a substrate.
func removalMarker(host *step.Host, substrate string) string {
	return stateDir(host, substrate+".removed")
}

func recordRemoval(host *step.Host, substrate string) error {
	if err := os.MkdirAll(stateDir(host), 0o700); err != nil {
		return err
	}
	return os.WriteFile(removalMarker(host, substrate), []byte("\n"), 0o600)
}

// tidy deletes expired containers, and the expired disks of a substrate that has no node left
// whose step would sweep them.
func tidy(ctx context.Context, host *step.Host) {
	removeRetired(ctx, host, func(c retiredContainer) bool { return time.Since(c.At) > retention.Period })
	const slack = time.Hour // a disk may be retained just after the marker is written
	for _, substrate := range []string{onLibvirt, onFirecracker} {
		info, err := os.Stat(removalMarker(host, substrate))
		if err == nil && time.Since(info.ModTime()) > retention.Period+slack && sweep(ctx, host, driver.Substrate{Type: substrate}) == nil {
			_ = os.Remove(removalMarker(host, substrate)) // at worst, it is swept again
		}
	}
}
