package daemon

import (
	"context"
	"time"
)

// rebootPatience is how long the daemon makes no run after one that has asked for a reboot.
const rebootPatience = 5 * time.Minute

// outlastsReboot waits for the shutdown, in which a run would take the services that stop for
// broken ones. It reports whether the daemon is to go on.
func (d *daemon) outlastsReboot(ctx context.Context) bool {
	if !d.rebooting {
		return true
	}
	d.alive(rebootPatience + runSilence)
	select {
	case <-ctx.Done():
	case <-d.supervisor.Stop:
	case <-time.After(rebootPatience):
	}
	return !d.ending(ctx)
}
