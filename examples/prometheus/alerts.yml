# Alerts for a fleet that runs hpt-agent. They work with metrics_listen and with
# metrics_textfile. Add this file to rule_files, and adjust the times to taste.
groups:
  - name: hpt-agent
    rules:
      # Only for metrics_listen, with a scrape job of this name.
      - alert: HptAgentDown
        expr: up{job="hpt-agent"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "hpt-agent on {{ $labels.instance }} does not answer"

      # The first half fits any schedule. The second is for a host with no daemon.
      - alert: HptAgentNotRunning
        expr: >-
          time() - hpt_agent_next_run_timestamp_seconds > 3600
          or (time() - hpt_agent_last_run_timestamp_seconds > 7200 unless hpt_agent_next_run_timestamp_seconds)
        labels: {severity: warning}
        annotations:
          summary: "hpt-agent on {{ $labels.instance }} has stopped making runs"

      # A source that is down fails the run too, and has an alert of its own.
      - alert: HptAgentRunsFail
        expr: >-
          hpt_agent_last_run_status{status="failed"} == 1
          unless ignoring (status) (
            hpt_agent_source_error == 1 and ignoring (result) hpt_agent_last_run_steps{result="failed"} == 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not converge; see hpt-agent status"

      - alert: HptAgentCannotPull
        expr: hpt_agent_source_error == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot pull or verify its source"

      - alert: HptAgentRolledBack
        expr: hpt_agent_rolled_back == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has rolled a revision back"

      # Longer than the soaks of all earlier rings together.
      - alert: HptAgentRolloutStalled
        expr: max without (kind) (hpt_agent_revision_held) == 1
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has been behind for a day; see hpt-agent fleet"

      - alert: HptAgentFilesBroken
        expr: hpt_agent_config_error == 1 or hpt_agent_state_error == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "hpt-agent on {{ $labels.instance }} cannot use its config or its state"

      # The daemon still runs, but may not survive a restart.
      - alert: HptAgentUpgradeBroken
        expr: hpt_agent_upgrade_error == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "the hpt-agent installed on {{ $labels.instance }} does not work; push another version before a reboot"

      - alert: HptAgentPauseForgotten
        expr: time() - hpt_agent_oldest_pause_timestamp_seconds > 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has had a pause for over a day"

      # A pinned host takes no commit, so no revoked key either.
      - alert: HptAgentPinForgotten
        expr: time() - hpt_agent_pin_timestamp_seconds > 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has been pinned for over a day"

      # Something else undoes a step, or a command has no guard.
      - alert: HptAgentNeverSettles
        expr: increase(hpt_agent_changes_total[10m]) > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} keeps changing; see hpt-agent history"
