version: "2"

run:
  # In CI it runs at the lowest priority beside the tests, and so may take as long as they do.
  timeout: 45m
  build-tags: [nodes, install]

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
      # Imports run one way: starter, client or worker, workflows or activities, domain, observed, core, config.
      rules:
        config:
          files: ["**/config/*.go", "**/config/**/*.go"]
          allow: [github.com/interlock-ops/interlock/config]
          deny: &ours
            - pkg: github.com/interlock-ops/interlock
              desc: imports run one way; see docs/architecture.md
          list-mode: lax
        core:
          files: ["**/internal/core/*.go"]
          allow:
            - $gostd
            - github.com/interlock-ops/interlock/config
            - github.com/stretchr/testify
            - pgregory.net/rapid
        observed:
          files: ["**/internal/observed/*.go"]
          allow:
            - $gostd
            - github.com/interlock-ops/interlock/config
            - github.com/interlock-ops/interlock/internal/core
            - github.com/stretchr/testify
            - pgregory.net/rapid
        domain:
          files: ["**/internal/domain/**/*.go"]
          allow:
            - $gostd
            - github.com/interlock-ops/interlock/config
            - github.com/interlock-ops/interlock/internal/core
            - github.com/interlock-ops/interlock/internal/observed
            - github.com/interlock-ops/interlock/internal/domain/checks
            - github.com/interlock-ops/interlock/internal/domain/drain
            - github.com/interlock-ops/interlock/internal/domain/ready
            - github.com/stretchr/testify
            - pgregory.net/rapid
        frozen:
          files: ["**/workflows/internal/drainv1/*.go", "!**/drainv1/handover.go", "!**/drainv1/convert*.go"]
          allow: [$gostd, go.temporal.io/sdk]
        activities:
          files: ["**/activities/*.go", "**/activities/**/*.go", "!$test", "!**/activitytest/*.go"]
          allow:
            - github.com/interlock-ops/interlock/activities
            - github.com/interlock-ops/interlock/config
            - github.com/interlock-ops/interlock/internal/core
            - github.com/interlock-ops/interlock/internal/domain
            - github.com/interlock-ops/interlock/internal/observed
            - github.com/interlock-ops/interlock/internal/metrics
            - github.com/interlock-ops/interlock/internal/panics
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
            - pkg: github.com/interlock-ops/interlock/activities
              desc: a workflow names an activity by its constant in internal/domain
            - pkg: k8s.io
              desc: workflows never see a client type
            - pkg: github.com/aws
              desc: workflows never see a client type
        worker:
          files: ["**/worker/*.go", "**/worker/**/*.go", "!**/tests/**"]
          deny:
            - pkg: github.com/interlock-ops/interlock/starter
              desc: starter imports worker
        client:
          files: ["**/client/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/interlock-ops/interlock/config
            - github.com/interlock-ops/interlock/internal/domain
            - github.com/interlock-ops/interlock/internal/encryption
            - github.com/interlock-ops/interlock/internal/core
            - github.com/interlock-ops/interlock/internal/remote
            - go.temporal.io/api
            - go.temporal.io/sdk
            - golang.org/x/time/rate
        app:
          files: ["$all", "!$test", "!**/main.go", "!**/internal/app/**"]
          deny:
            - pkg: github.com/interlock-ops/interlock/internal/app
              desc: it imports starter and worker, so only a main package may import it
        independent-witness:
          files: ["**/internal/sandbox/*.go", "**/internal/sandbox/**/*.go", "**/tests/guarantees/*.go"]
          allow: [github.com/interlock-ops/interlock/internal/sandbox, github.com/interlock-ops/interlock/tests/guarantees]
          deny: *ours
          list-mode: lax
        one-code-path:
          files: ["$all", "!$test", "!**/internal/sandbox/**", "!**/internal/app/demo/*.go", "!**/internal/app/local/*.go", "!**/activitytest/*.go", "!**/tests/**"]
          deny:
            - pkg: github.com/interlock-ops/interlock/internal/sandbox
              desc: the product never knows that it talks to a sandbox
        temporal-server:
          files: ["$all", "!**/internal/devserver/*.go", "!**/tests/rig/server.go", "!**/tests/faults/clusterserver_test.go"]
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
