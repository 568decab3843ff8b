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

// sweep lets a substrate's driver remove the files that are due.
func sweep(ctx context.Context, host *step.Host, substrate driver.Substrate) error {
	d, err := driverFor(host, substrate)
	if sweeper, ok := d.(driver.Sweeper); ok {
		return sweeper.Sweep(ctx)
	}
	return err
}

// retainedDisk returns where the disk of a node that was destroyed after start is, if it had one.
func (p *placement) retainedDisk(start time.Time, incomplete bool) string {
	replacer, _ := p.replacer() // if it cannot be opened, it has kept nothing
	if replacer == nil {
		return ""
	}
	disk := replacer.Retention().Since(nameOf(p.host, p.address), start)
	if disk == "" || !incomplete {
		return disk
	}
	marked, err := replacer.Retention().MarkIncomplete(disk)
	if err != nil {
		p.host.Warn("cannot delete the disks of earlier tries: " + err.Error())
	}
	return cmp.Or(marked, disk)
}

// removalMarker is the file whose time is that at which a substrate last lost a machine.
func removalMarker(host *step.Host, substrate string) string {
	return stateDir(host, substrate+".removed")
}

func recordRemoval(host *step.Host, substrate string) error {
	if err := os.MkdirAll(stateDir(host), 0o700); err != nil {
		return err
	}
	return os.WriteFile(removalMarker(host, substrate), []byte("\n"), 0o600)
}

// tidy deletes the disks of a substrate's last machines, for which no node is left to sweep.
func tidy(ctx context.Context, host *step.Host) {
	const slack = time.Hour // a disk may be put away just after the note
	for _, substrate := range []string{onLibvirt, onFirecracker} {
		info, err := os.Stat(removalMarker(host, substrate))
		if err == nil && time.Since(info.ModTime()) > retention.Period+slack && sweep(ctx, host, driver.Substrate{Type: substrate}) == nil {
			_ = os.Remove(removalMarker(host, substrate)) // at worst, it is swept again
		}
	}
}
