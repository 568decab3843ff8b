// Package daemon makes run after run: the schedule, the back-off from steps and sources
// that keep failing, and the agent config that last worked. It calls deploy and reads
// its result. No stage of a run knows of it.
package daemon

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/kept"
	"github.com/hpt-agent/hpt-agent/converge/internal/metrics"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/schedule"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

const (
	// clockCheck is the longest that the daemon sleeps without reading the wall clock.
	clockCheck = 10 * time.Second
	// breather lets a command that waits for the lock in, even if runs follow each other.
	breather = 200 * time.Millisecond

	// Beyond these, and a step's own timeout, silence means that the daemon hangs.
	idleSilence = time.Minute
	runSilence  = 15 * time.Minute
	pullSilence = time.Hour // a transfer has no deadline while data flows
)

// A Supervisor connects the daemon to whatever runs it. Every field may be nil.
type Supervisor struct {
	// Reload asks for a run now, in which nothing backs off.
	Reload <-chan struct{}
	// Stop, once closed, lets the current step finish and ends the daemon.
	Stop <-chan struct{}

	// Ready is called once, before the first run.
	Ready func()
	// Alive promises another call within a time, unless the daemon hangs.
	Alive func(within time.Duration)
	// Ran is told how the host stands after each run, with all of its steps.
	Ran func(*report.Status)
	// Retire is asked between runs whether the daemon should make way for another
	// program. An error says that there is one, and that it does not work.
	Retire func() (bool, error)
}

// A daemon is what lasts from one run to the next.
type daemon struct {
	options    runenv.Options
	supervisor Supervisor
	state      state.Dir
	// about is what status shows of the daemon, and announced what has been written of it.
	about, announced state.Daemon
	configs          *configs
	metrics          metrics.Server
	kept             kept.Cache
	steps            stepFailures
	source           sourceFailure
	monitors         monitors
	statCache        *statcache.Cache
	// host is the name that the last run had, and overtaken says that it gave way to a newer revision.
	host      string
	overtaken bool
	// rebooting says that the last run has asked for a reboot.
	rebooting bool
	// reloaded says that a run has taken a request from Supervisor.Reload.
	reloaded bool
}

// Run converges now and then on the schedule, until the supervisor stops it or ctx
// ends, which also ends the current step. It returns an error only if it cannot start.
func Run(ctx context.Context, options runenv.Options, supervisor Supervisor) error {
	dir, err := options.State()
	if err != nil {
		return err
	}
	configs, err := loadConfigs(options, dir)
	if err != nil {
		return err
	}
	unlock, err := dir.LockDaemon()
	if err != nil {
		return err
	}
	defer unlock()
	d := &daemon{options: options, supervisor: supervisor, state: dir, configs: configs}
	defer d.metrics.Close()
	d.about = state.Daemon{PID: os.Getpid(), Version: options.Version, Started: time.Now().UTC().Truncate(time.Second)}
	d.announce(time.Now())
	if supervisor.Ready != nil {
		supervisor.Ready()
	}
	for {
		alarm := d.run(ctx)
		releaseMemory()
		if d.ending(ctx) || !d.outlastsReboot(ctx) || d.retiring() || !d.sleep(ctx, alarm) {
			return nil
		}
	}
}

// run makes one run, and returns the alarm for the next.
func (d *daemon) run(ctx context.Context) *schedule.Alarm {
	started := time.Now()
	d.alive(runSilence)
	ctx, options, cancel := d.supervise(ctx)
	defer cancel()

	env, choice := d.prepare(ctx, options, started)
	env.FS.StatCache = d.statCache
	result := deploy.Run(ctx, env, deploy.Enforce, d.memory(env, choice, started))
	d.statCache = env.FS.StatCache
	if !env.Settings.ReportOnly {
		d.steps = d.steps.after(result, started, env.Settings.Schedule)
	}
	d.host, d.overtaken = result.Report.Host, result.Overtaken
	d.rebooting = result.Outcome.Rebooting
	alarm := env.Settings.Schedule.Alarm(started, d.host)
	if result.Abandoned {
		env.Close()
		return alarm
	}
	d.announce(alarm.At())
	deploy.WriteMetrics(env, result)
	env.Close()
	if d.supervisor.Ran != nil {
		// The report is worth telling even if the state cannot be read.
		status, _ := report.ReadStatus(d.state, result.Report)
		status.ReportOnly, status.Daemon.NextRun = env.Settings.ReportOnly, alarm.At()
		d.supervisor.Ran(status)
	}
	return alarm
}

// supervise returns the context and options for one run. Each step tells the supervisor
// that the daemon is alive. A stop cancels a run that has reached no step yet, since
// that has nothing to finish.
func (d *daemon) supervise(ctx context.Context) (context.Context, runenv.Options, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	var reachedStep atomic.Bool
	go func() {
		select {
		case <-d.supervisor.Stop:
			if !reachedStep.Load() {
				cancel(runenv.ErrStopping)
			}
		case <-ctx.Done():
		}
	}()
	options := d.options
	options.Progress = func(progress engine.Progress) {
		reachedStep.Store(true)
		d.alive(progress.Limit + runSilence)
		if d.options.Progress != nil {
			d.options.Progress(progress)
		}
	}
	return ctx, options, func() { cancel(nil) }
}

// prepare chooses the agent config, and returns the run's environment with the daemon's
// warnings in it.
func (d *daemon) prepare(ctx context.Context, options runenv.Options, started time.Time) (*runenv.Env, choice) {
	chosen := d.configs.choose(ctx, started, func() { d.alive(pullSilence) })
	if chosen.changed {
		d.retryNow()
	}
	env := runenv.New(options, d.configs.current, d.state)
	env.Daemon = true
	d.monitors.reset()
	if !env.Settings.ReportOnly {
		env.Monitor = d.monitors.set
	}
	d.about.ConfigError = ""
	if chosen.err != nil {
		d.about.ConfigError = chosen.err.Error()
		env.Warn("the daemon keeps its earlier config, since the one on disk does not work: " + chosen.err.Error())
	}
	scrape := func(page *metrics.Page) { report.Scrape(d.state, d.options.Version, page) }
	if err := d.metrics.Listen(env.Settings.Report.MetricsListen, scrape); err != nil {
		env.Warn(err.Error())
	}
	if d.about.UpgradeError != "" {
		env.Warn(d.about.UpgradeError)
	}
	return env, chosen
}

// memory returns what the earlier runs have left for the one that begins at started.
func (d *daemon) memory(env *runenv.Env, chosen choice, started time.Time) deploy.Memory {
	memory := deploy.Memory{Kept: &d.kept, StaleConfig: chosen.err != nil, Stop: d.supervisor.Stop}
	if !env.Settings.ReportOnly {
		memory.FailingRevision, memory.Failing = d.steps.revision, d.steps.holds(started)
	}
	memory.PullLimit, memory.RunDue, memory.Overtaken = d.source.pullLimit(), d.runDue(env.Settings.Schedule, started), d.overtaken
	memory.Poll = func(pull func() error) error {
		if !d.source.Due(started) {
			return d.source.err
		}
		d.alive(max(pullSilence, memory.PullLimit+runSilence))
		err := pull()
		d.source = d.source.after(err, started, env.Settings.Schedule)
		if err == nil && chosen.err == nil {
			if err := d.configs.keep(); err != nil {
				env.Warn(err.Error())
			}
		}
		return err
	}
	memory.RollingBack = func(failed, good string) {
		d.options.Notify(fmt.Sprintf("Revision %.12s failed; going back to %.12s.", failed, good))
	}
	return memory
}

// runDue returns Memory.RunDue for a run that began at started.
func (d *daemon) runDue(runs schedule.Schedule, started time.Time) func() bool {
	alarm := runs.Alarm(started, d.host)
	return func() bool {
		now := time.Now()
		select {
		case <-d.supervisor.Reload:
			d.reloaded = true
		default:
			if alarm.Left(now) > 0 {
				return false
			}
		}
		alarm = runs.Alarm(now, d.host)
		return true
	}
}

// reload prepares the run that was asked for, and reports whether there is to be one.
func (d *daemon) reload(ctx context.Context) bool {
	d.retryNow()
	d.reloaded, d.configs.refused = false, refusedConfig{}
	return !d.ending(ctx) && !d.retiring()
}

// retryNow ends every back-off.
func (d *daemon) retryNow() {
	d.steps.retryNow()
	d.source = sourceFailure{}
}

// sleep waits for the next run, and reports false if there is to be none.
func (d *daemon) sleep(ctx context.Context, alarm *schedule.Alarm) bool {
	if d.reloaded {
		return d.reload(ctx)
	}
	left := alarm.Left(time.Now())
	if left <= 0 {
		left = breather
	}
	for ; left > 0; left = alarm.Left(time.Now()) {
		d.alive(idleSilence)
		d.announce(alarm.At())
		select {
		case <-ctx.Done():
			return false
		case <-d.supervisor.Stop:
			return false
		case <-d.supervisor.Reload:
			return d.reload(ctx)
		case <-time.After(min(left, d.monitors.pollInterval())):
			if d.monitors.wantRun(time.Now()) {
				return true
			}
		}
	}
	return true
}

func (d *daemon) ending(ctx context.Context) bool {
	select {
	case <-d.supervisor.Stop:
		return true
	default:
		return ctx.Err() != nil
	}
}

func (d *daemon) retiring() bool {
	if d.supervisor.Retire == nil {
		return false
	}
	d.alive(runSilence)
	retire, err := d.supervisor.Retire()
	d.about.UpgradeError = ""
	if err != nil {
		d.about.UpgradeError = err.Error()
	}
	return retire
}

func (d *daemon) alive(within time.Duration) {
	if d.supervisor.Alive != nil {
		d.supervisor.Alive(within)
	}
}

// announce writes what status shows of the daemon. If the disk is full, the
// run's own warnings say so.
func (d *daemon) announce(next time.Time) {
	d.about.Schedule, d.about.NextRun = d.configs.current.Schedule.String(), next.UTC()
	if d.about != d.announced && d.state.SaveDaemon(d.about) == nil {
		d.announced = d.about
	}
}
