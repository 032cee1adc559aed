version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        # Progress and messages for a terminal: there is nowhere left to report a failure.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: starter, worker, workflows, activities, decide, model, config.
      rules:
        config:
          files: ["**/config/*.go", "**/config/**/*.go"]
          allow: [github.com/interlock-ops/interlock/config]
          deny: &ours
            - pkg: github.com/interlock-ops/interlock
              desc: imports run one way; see docs/architecture.md
          list-mode: lax
        model:
          files: ["**/internal/model/*.go", "**/internal/decide/*.go"]
          allow:
            - $gostd
            - github.com/interlock-ops/interlock/config
            - github.com/interlock-ops/interlock/internal/model
            - github.com/stretchr/testify
            - pgregory.net/rapid
        model-below-decide:
          files: ["**/internal/model/*.go"]
          deny:
            - pkg: github.com/interlock-ops/interlock/internal/decide
              desc: decide imports model
        activities:
          files: ["**/activities/*.go", "**/activities/**/*.go", "!$test"]
          allow:
            - github.com/interlock-ops/interlock/activities
            - github.com/interlock-ops/interlock/config
            - github.com/interlock-ops/interlock/internal/decide
            - github.com/interlock-ops/interlock/internal/model
            - github.com/interlock-ops/interlock/internal/metrics
            - github.com/interlock-ops/interlock/internal/remote
          deny: *ours
          list-mode: lax
        workflows:
          files: ["**/workflows/*.go", "**/workflows/**/*.go"]
          deny:
            - pkg: github.com/interlock-ops/interlock/worker
              desc: worker imports workflows
            - pkg: github.com/interlock-ops/interlock/starter
              desc: starter imports workflows
            - pkg: k8s.io
              desc: workflows never see a client type
            - pkg: github.com/aws
              desc: workflows never see a client type
        worker:
          files: ["**/worker/*.go", "**/worker/**/*.go"]
          deny:
            - pkg: github.com/interlock-ops/interlock/starter
              desc: starter imports worker
        independent-witness:
          files: ["**/internal/sandbox/*.go", "**/internal/sandbox/**/*.go", "**/tests/guarantees/*.go"]
          allow: [github.com/interlock-ops/interlock/internal/sandbox, github.com/interlock-ops/interlock/tests/guarantees]
          deny: *ours
          list-mode: lax
        one-code-path:
          files: ["$all", "!$test", "!**/internal/sandbox/**", "!**/internal/demo/*.go", "!**/internal/local/*.go", "!**/tests/**"]
          deny:
            - pkg: github.com/interlock-ops/interlock/internal/sandbox
              desc: the product never knows that it talks to a sandbox
        temporal-server:
          files: ["$all", "!**/internal/devserver/*.go", "!**/tests/clusterserver_test.go"]
          deny:
            - pkg: go.temporal.io/server
              desc: only devserver embeds the server, which keeps other builds fast
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/interlock-ops/interlock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
