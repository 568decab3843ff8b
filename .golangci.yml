version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd -> converge -> {source, hieradata, steps} -> internal.
    depguard:
      rules:
        converge:
          files: ["${base-path}/converge/**", "!$test"]
          deny:
            - &cmd {pkg: github.com/hpt-agent/hpt-agent/cmd, desc: nothing imports cmd}
        source:
          files: ["${base-path}/source/**", "!$test"]
          deny:
            - *cmd
            - &converge {pkg: github.com/hpt-agent/hpt-agent/converge, desc: only cmd imports converge}
            - &hieradata {pkg: github.com/hpt-agent/hpt-agent/hieradata, desc: only converge and cmd import hieradata}
            - &steps {pkg: github.com/hpt-agent/hpt-agent/steps, desc: only converge and cmd import steps}
        hieradata:
          files: ["${base-path}/hieradata/**", "!$test"]
          deny:
            - *cmd
            - *converge
            - &source {pkg: github.com/hpt-agent/hpt-agent/source, desc: only converge and cmd import source}
            - *steps
        steps:
          files: ["${base-path}/steps/**", "!$test"]
          deny: [*cmd, *converge, *source, *hieradata]
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny: [*cmd, *converge, *source, *hieradata, *steps]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
