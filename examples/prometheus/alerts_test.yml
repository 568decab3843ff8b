# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a daemon that does not answer
    interval: 1m
    input_series:
      - {series: 'up{job="hpt-agent", instance="a"}', values: 0x20}
      - {series: 'up{job="hpt-agent", instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: HptAgentDown, eval_time: 5m, exp_alerts: []}
      - alertname: HptAgentDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, job: hpt-agent}
            exp_annotations: {summary: hpt-agent on a does not answer}

  - name: runs that stop, beside a daily schedule
    interval: 1m
    input_series:
      - {series: 'hpt_agent_next_run_timestamp_seconds{instance="hung"}', values: 60x200}
      - {series: 'hpt_agent_last_run_timestamp_seconds{instance="hung"}', values: 0x200}
      - {series: 'hpt_agent_last_run_timestamp_seconds{instance="timer"}', values: 0x200}
      - {series: 'hpt_agent_next_run_timestamp_seconds{instance="daily"}', values: 86400x200}
      - {series: 'hpt_agent_last_run_timestamp_seconds{instance="daily"}', values: 0x200}
    alert_rule_test:
      - {alertname: HptAgentNotRunning, eval_time: 30m, exp_alerts: []}
      - alertname: HptAgentNotRunning
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, instance: hung}
            exp_annotations: {summary: hpt-agent on hung has stopped making runs}
          - exp_labels: {severity: warning, instance: timer}
            exp_annotations: {summary: hpt-agent on timer has stopped making runs}

  - name: a failing step, a source that is down, and both
    interval: 1m
    input_series:
      - {series: 'hpt_agent_last_run_status{instance="step", status="failed"}', values: 1x40}
      - {series: 'hpt_agent_source_error{instance="step"}', values: 0x40}
      - {series: 'hpt_agent_last_run_steps{instance="step", result="failed"}', values: 1x40}
      - {series: 'hpt_agent_last_run_status{instance="source", status="failed"}', values: 1x40}
      - {series: 'hpt_agent_source_error{instance="source"}', values: 1x40}
      - {series: 'hpt_agent_last_run_steps{instance="source", result="failed"}', values: 0x40}
      - {series: 'hpt_agent_last_run_status{instance="both", status="failed"}', values: 1x40}
      - {series: 'hpt_agent_source_error{instance="both"}', values: 1x40}
      - {series: 'hpt_agent_last_run_steps{instance="both", result="failed"}', values: 1x40}
    alert_rule_test:
      - {alertname: HptAgentRunsFail, eval_time: 10m, exp_alerts: []}
      - alertname: HptAgentRunsFail
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: step, status: failed}
            exp_annotations: {summary: step does not converge; see hpt-agent status}
          - exp_labels: {severity: warning, instance: both, status: failed}
            exp_annotations: {summary: both does not converge; see hpt-agent status}
      - {alertname: HptAgentCannotPull, eval_time: 20m, exp_alerts: []}
      - alertname: HptAgentCannotPull
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: source}
            exp_annotations: {summary: source cannot pull or verify its source}
          - exp_labels: {severity: warning, instance: both}
            exp_annotations: {summary: both cannot pull or verify its source}

  - name: a rollback
    interval: 1m
    input_series:
      - {series: 'hpt_agent_rolled_back{instance="a"}', values: 0 0 1 1}
    alert_rule_test:
      - {alertname: HptAgentRolledBack, eval_time: 1m, exp_alerts: []}
      - alertname: HptAgentRolledBack
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a has rolled a revision back}

  - name: a broken config, and damaged state
    interval: 1m
    input_series:
      - {series: 'hpt_agent_config_error{instance="a"}', values: 1x20}
      - {series: 'hpt_agent_config_error{instance="b"}', values: 0x20}
      - {series: 'hpt_agent_state_error{instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: HptAgentFilesBroken, eval_time: 10m, exp_alerts: []}
      - alertname: HptAgentFilesBroken
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: hpt-agent on a cannot use its config or its state}
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: hpt-agent on b cannot use its config or its state}

  - name: an upgrade to a program that does not work
    interval: 1m
    input_series:
      - {series: 'hpt_agent_upgrade_error{instance="a"}', values: 1x10}
      - {series: 'hpt_agent_upgrade_error{instance="b"}', values: 0x10}
    alert_rule_test:
      - alertname: HptAgentUpgradeBroken
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: the hpt-agent installed on a does not work; push another version before a reboot}

  - name: a pause that nobody ends
    interval: 1m
    input_series:
      - {series: 'hpt_agent_oldest_pause_timestamp_seconds{instance="a"}', values: -86000x10}
    alert_rule_test:
      - {alertname: HptAgentPauseForgotten, eval_time: 5m, exp_alerts: []}
      - alertname: HptAgentPauseForgotten
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: a has had a pause for over a day}

  - name: a pin that nobody ends
    interval: 1m
    input_series:
      - {series: 'hpt_agent_pin_timestamp_seconds{instance="a"}', values: -86000x10}
    alert_rule_test:
      - {alertname: HptAgentPinForgotten, eval_time: 5m, exp_alerts: []}
      - alertname: HptAgentPinForgotten
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: a has been pinned for over a day}

  - name: a change in every run, beside one deployment
    interval: 1m
    input_series:
      - {series: 'hpt_agent_changes_total{instance="a"}', values: 0+1x150}
      - {series: 'hpt_agent_changes_total{instance="b"}', values: 0 40x150}
    alert_rule_test:
      - {alertname: HptAgentNeverSettles, eval_time: 1h, exp_alerts: []}
      - alertname: HptAgentNeverSettles
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: a keeps changing; see hpt-agent history}

  - name: a revision that is held for one reason and then another
    interval: 4m
    input_series:
      - {series: 'hpt_agent_revision_held{instance="a", kind="waiting"}', values: 1x180}
      - {series: 'hpt_agent_revision_held{instance="a", kind="failed"}', values: _x180 1x200}
    alert_rule_test:
      - {alertname: HptAgentRolloutStalled, eval_time: 23h, exp_alerts: []}
      - alertname: HptAgentRolloutStalled
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: a has been behind for a day; see hpt-agent fleet}
