version: "2"

run:
  build-tags: [chaos, e2e, screenshots]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - godox
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Each layer may import itself and those listed. Tests may reach further, to set up and to look.
      rules:
        core:
          files:
            - "!$test"
            - "**/internal/core/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/core
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        redis:
          files:
            - "!$test"
            - "**/internal/redis/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/version
            - github.com/drover-queue/drover/internal/core
            - github.com/drover-queue/drover/internal/redis
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        fleet:
          files:
            - "!$test"
            - "**/internal/fleet/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/version
            - github.com/drover-queue/drover/internal/core
            - github.com/drover-queue/drover/internal/redis
            - github.com/drover-queue/drover/internal/fleet
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        worker:
          files:
            - "!$test"
            - "**/internal/worker/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/version
            - github.com/drover-queue/drover/internal/core
            - github.com/drover-queue/drover/internal/redis
            - github.com/drover-queue/drover/internal/fleet
            - github.com/drover-queue/drover/internal/worker
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        kube:
          files:
            - "!$test"
            - "**/internal/kube/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/version
            - github.com/drover-queue/drover/internal/core
            - github.com/drover-queue/drover/internal/redis
            - github.com/drover-queue/drover/internal/fleet
            - github.com/drover-queue/drover/internal/kube
            - github.com/drover-queue/drover/api
            - github.com/drover-queue/drover/config/crd
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        operator:
          files:
            - "!$test"
            - "**/internal/operator/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/version
            - github.com/drover-queue/drover/internal/core
            - github.com/drover-queue/drover/internal/redis
            - github.com/drover-queue/drover/internal/fleet
            - github.com/drover-queue/drover/internal/kube
            - github.com/drover-queue/drover/internal/operator
            - github.com/drover-queue/drover/api
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        tools:
          files:
            - "!$test"
            - "**/internal/tools/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/version
            - github.com/drover-queue/drover/internal/core
            - github.com/drover-queue/drover/internal/redis
            - github.com/drover-queue/drover/internal/fleet
            - github.com/drover-queue/drover/internal/worker
            - github.com/drover-queue/drover/internal/kube
            - github.com/drover-queue/drover/internal/tools
            - github.com/drover-queue/drover/api
          deny:
            - {pkg: github.com/drover-queue/drover, desc: imports point down the table in docs/architecture.md}
        only-one-layer-talks-to-redis:
          files:
            - "!$test"
            - "!**/internal/{redis,testing}/**"
            - "!**/hack/**"
            - "!**/test/**"
          deny:
            - {pkg: github.com/redis/go-redis, desc: only internal/redis talks to Redis}
        workers-link-no-kubernetes:
          files:
            - "!$test"
            - "**/client/**"
            - "**/worker/**"
            - "**/cmd/drover-worker/**"
            - "**/internal/{core,redis,fleet}/**"
          deny:
            - {pkg: k8s.io/, desc: settings arrive as core/config}
            - {pkg: sigs.k8s.io/, desc: settings arrive as core/config}
            - {pkg: github.com/drover-queue/drover/api, desc: settings arrive as core/config}
            - {pkg: github.com/drover-queue/drover/internal/kube, desc: it links Kubernetes}
            - {pkg: github.com/drover-queue/drover/internal/operator, desc: it links Kubernetes}
            - {pkg: github.com/drover-queue/drover/internal/tools, desc: it links Kubernetes}
        handlers-only-run-jobs:
          files:
            - "!$test"
            - "**/internal/worker/handler/**"
          deny:
            - {pkg: github.com/drover-queue/drover/internal/worker/engine, desc: the engine calls handlers}
        miniredis-serves-dev-only:
          files:
            - "$all"
            - "!**/internal/tools/dev/**"
          deny:
            - {pkg: github.com/alicebob/miniredis, desc: tests use a real server from internal/testing/testredis}
  exclusions:
    presets: [std-error-handling, common-false-positives]
    rules:
      - {path: _test\.go, linters: [gocognit, unparam]}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/drover-queue/drover]
