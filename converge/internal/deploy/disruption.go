package deploy

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A disruptions is the host's part in its group, for the length of a run.
type disruptions struct {
	host disruption.Host
	// wait is the last that a change was given.
	wait disruption.Wait
}

func newDisruptions(env *runenv.Env, store *state.Store, name string) *disruptions {
	return &disruptions{host: disruption.Host{
		Identity: disruption.Identity{Host: name, ID: store.Key().Digest("lease")[:12]},
		Bucket:   fleet.Ledgers(env), Memory: store.Disruption(), Save: store.SaveDisruption,
	}}
}

// admit has the engine's disruptive changes wait as the policy says. A plan takes no lease,
// and so shows what a run would do that got one. Report mode shows all drift.
func (d *deployment) admit(ctx context.Context, options *engine.Options, policy disruption.Policy) {
	host := &d.disruptions.host
	switch d.mode {
	case Observe:
	case Plan:
		options.Admit = func() string { return policy.AwaitWindow(wallClock()).Reason }
	case Enforce:
		if !d.source.Foreign() {
			_ = host.Join(policy) // Admit tries again, and a full disk must not stop the repair of drift
		}
		options.Admit = func() string {
			host.Interval = d.env.Settings.Schedule.Interval()
			d.disruptions.wait = host.Admit(ctx, policy, wallClock(), disruption.Instant(fleet.Now()))
			return d.disruptions.wait.Reason
		}
	}
}

// admitByHand is for local files, which have no later run that could give a lease back.
func admitByHand(policy disruption.Policy) func() string {
	return func() string {
		if policy.Max > 0 {
			return fmt.Sprintf(`it needs a lease of group %q, which "run" takes and "apply" does not`, policy.Group)
		}
		return policy.AwaitWindow(wallClock()).Reason
	}
}

// wallClock reads the host's zone anew, since a step may have changed it under the daemon.
func wallClock() time.Time {
	if _, set := os.LookupEnv("TZ"); !set {
		data, _ := os.ReadFile("/etc/localtime")
		if zone, err := time.LoadLocationFromTZData("Local", data); err == nil {
			return time.Now().In(zone)
		}
	}
	return time.Now()
}

// settleDisruptions gives back the lease of a host that is well, and adds to the run where the host stands.
// A lease that can never be had fails the run, but no step, so nothing is rolled back for it.
func (d *deployment) settleDisruptions(ctx context.Context, run report.Run) report.Run {
	host, wait := &d.disruptions.host, d.disruptions.wait
	if d.mode == Enforce && d.env.Locked() && ctx.Err() == nil {
		// Another source's checks say nothing of what the host's own has done to it.
		judged := run.Verdict != report.Unjudged && (!d.source.Foreign() || d.env.Settings.Source == "")
		end := disruption.Ending{At: disruption.Instant(fleet.Now()), Well: judged && run.Outcome.Well, Rebooting: run.Outcome.Rebooting}
		if err := host.Settle(ctx, end); err != nil && wait.Err == nil {
			d.env.Warn(err.Error() + "; a later run makes up for it")
		}
	}
	if wait.Err != nil && !transfer.IsOutage(wait.Err) && ctx.Err() == nil {
		run.Errors = append(run.Errors, d.env.Secrets.Redact("no disruptive change can be made: "+wait.Err.Error()))
	}
	if leases := host.Memory.Leases(); len(leases) > 0 || wait.For != "" || run.Outcome.Rebooting {
		run.Disruption = &disruption.Status{Leases: leases, Wait: wait, Rebooting: run.Outcome.Rebooting}
	}
	return run
}
