package report

import (
	"cmp"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/metrics"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// Scrape answers from the state's files, and so also knows of runs and pauses by hand.
// It may run beside a run.
func Scrape(dir state.Dir, version string, page *metrics.Page) {
	status, err := ReadStatus(dir, nil)
	status.addMetrics(page, version, err)
}

// WriteMetrics writes the textfile, if the config names one. The last run may be nil.
func WriteMetrics(env *runenv.Env, last *Report) error {
	if env.Settings.Report.MetricsTextfile == "" {
		return nil
	}
	unlock, err := env.State.LockBriefly()
	if err != nil {
		return err
	}
	defer unlock()
	var page metrics.Page
	status, err := ReadStatus(env.State, last)
	status.addMetrics(&page, env.Options.Version, err)
	return page.WriteFile(env.Settings.Report.MetricsTextfile)
}

// UpdateMetrics is WriteMetrics for a command that is no run, and does not fail for it.
func UpdateMetrics(env *runenv.Env) {
	if err := WriteMetrics(env, nil); err != nil {
		env.Options.Notify(err.Error())
	}
}

// addMetrics holds every name. Users' alerts depend on them, so none may change,
// and no label may hold free text or grow with the number of steps.
func (s *Status) addMetrics(page *metrics.Page, version string, unread error) {
	page.Info("hpt_agent_build_info", "The agent's version.", "version", version)
	page.Info("hpt_agent_revision_info", "The revision that the host enforces.", "revision", s.Revision)
	page.Flag("hpt_agent_report_only", "Whether the agent only plans.", s.ReportOnly)
	page.Flag("hpt_agent_config_error", "Whether the daemon keeps an earlier config, since the one on disk does not work.", s.ConfigError != "")
	page.Flag("hpt_agent_upgrade_error", "Whether the program that was installed over the daemon does not work.", s.Daemon.UpgradeError != "")
	page.Flag("hpt_agent_state_error", "Whether a file behind these metrics cannot be read.", unread != nil)
	page.Time("hpt_agent_next_run_timestamp_seconds", "When the daemon's next run is due.", s.Daemon.NextRun)
	page.Time("hpt_agent_last_success_timestamp_seconds", "When the last run in which nothing failed began.", s.LastSuccess)

	var runs []metrics.Sample
	for _, status := range runStatuses() {
		runs = append(runs, metrics.Sample{Label: "status", Is: status, Value: float64(s.tally.Runs[status])})
	}
	page.Counter("hpt_agent_runs_total", "Runs, by status.", runs...)
	page.Counter("hpt_agent_changes_total", "Steps that changed or removed something.", metrics.Sample{Value: float64(s.tally.Changes)})

	addPauseMetrics(page, s.Pauses)
	page.Flag("hpt_agent_pinned", "Whether an operator keeps the host on one revision.", s.Pin != nil)
	if s.Pin != nil {
		page.Time("hpt_agent_pin_timestamp_seconds", "When the pin in force began.", s.Pin.Since)
	}
	if s.LastRun != nil {
		addRunMetrics(page, s.LastRun, s.quietSteps)
	}
}

func runStatuses() []string { return []string{Converged, Failed, RolledBack, Paused, Planned} }

func addPauseMetrics(page *metrics.Page, pauses []state.Pause) {
	var oldest time.Time
	whole, steps := false, 0
	for _, pause := range pauses {
		if oldest.IsZero() || pause.Since.Before(oldest) {
			oldest = pause.Since
		}
		if pause.Address == "" {
			whole = true
		} else {
			steps++
		}
	}
	page.Flag("hpt_agent_paused", "Whether the whole host is paused.", whole)
	page.Gauge("hpt_agent_paused_steps", "Steps that a pause holds.", metrics.Sample{Value: float64(steps)})
	page.Time("hpt_agent_oldest_pause_timestamp_seconds", "When the oldest pause in force began.", oldest)
}

func addRunMetrics(page *metrics.Page, last *Report, quietSteps int) {
	page.Time("hpt_agent_last_run_timestamp_seconds", "When the last run began.", last.Started)
	page.Gauge("hpt_agent_last_run_duration_seconds", "How long the last run took.", metrics.Sample{Value: float64(last.DurationMS) / 1000})
	page.Flag("hpt_agent_source_error", "Whether the last run could not pull or verify the source.", last.SourceError != "")

	page.Flag("hpt_agent_rolled_back", "Whether the host keeps off a newer revision that failed on it.", last.Rollback != nil)
	page.Info("hpt_agent_ring_info", "The host's ring.", "ring", last.Ring)
	if last.Held != nil {
		page.Info("hpt_agent_revision_held", "Present while the ring keeps a newer revision back.", "kind", string(last.Held.Kind))
	}

	turn := cmp.Or(last.Disruption, &disruption.Status{})
	page.Flag("hpt_agent_lease_held", "Whether the host has a lease of its group.", len(turn.Leases) > 0)
	if turn.For != "" {
		page.Info("hpt_agent_disruption_waiting", "Present while a disruptive change waits.", "for", turn.For)
	}

	var statuses, results []metrics.Sample
	for _, status := range runStatuses() {
		statuses = append(statuses, metrics.Sample{Label: "status", Is: status, Value: metrics.OneIf(last.Status == status)})
	}
	page.Gauge("hpt_agent_last_run_status", "1 for the status of the last run, and 0 for the others.", statuses...)
	counts := map[engine.Result]float64{engine.OK: float64(quietSteps)}
	for _, s := range last.Steps {
		counts[s.Result]++
	}
	for _, result := range []engine.Result{engine.OK, engine.Changed, engine.Removed, engine.Failed, engine.Skipped, engine.Held, engine.Pending} {
		results = append(results, metrics.Sample{Label: "result", Is: string(result), Value: counts[result]})
	}
	page.Gauge("hpt_agent_last_run_steps", "Steps in the last run, by result.", results...)
}
