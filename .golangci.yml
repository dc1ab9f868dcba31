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
      # Imports point inward. Tests may reach further, to set up and to look.
      rules:
        redis-through-the-store:
          files:
            - "!$test"
            - "!**/internal/store/**"
            - "!**/internal/testredis/**"
            - "!**/hack/**"
            - "!**/test/**"
          deny:
            - {pkg: github.com/redis/go-redis, desc: only internal/store talks to Redis}
        workers-link-no-kubernetes:
          files:
            - "!$test"
            - "**/client/**"
            - "**/worker/**"
            - "**/cmd/drover-worker/**"
            - "**/internal/{autoscaler,config,engine,format,handler,inspect,launch,logging,metrics,recurring,retry,store,upkeep,version}/**"
          deny:
            - {pkg: k8s.io/, desc: settings arrive as internal/config}
            - {pkg: sigs.k8s.io/, desc: settings arrive as internal/config}
            - {pkg: github.com/drover-queue/drover/api, desc: settings arrive as internal/config}
            - {pkg: github.com/drover-queue/drover/internal/manifest, desc: it links Kubernetes}
            - {pkg: github.com/drover-queue/drover/internal/resolve, desc: it links Kubernetes}
        only-mains-import-the-outer-layer:
          files:
            - "!$test"
            - "**/api/**"
            - "**/client/**"
            - "**/worker/**"
            - "**/controllers/**"
            - "**/internal/**"
            - "!**/internal/cli/**"
          deny:
            - {pkg: github.com/drover-queue/drover/controllers, desc: imports point inward}
            - {pkg: github.com/drover-queue/drover/internal/cli, desc: imports point inward}
        pure-core:
          files:
            - "!$test"
            - "**/internal/{config,format,retry}/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/config
            - github.com/drover-queue/drover/internal/format
            - github.com/drover-queue/drover/internal/retry
          deny:
            - {pkg: github.com/drover-queue/drover, desc: the core does no I/O and knows no caller}
        store-knows-no-caller:
          files:
            - "!$test"
            - "**/internal/store/**"
          list-mode: lax
          allow:
            - github.com/drover-queue/drover/internal/config
            - github.com/drover-queue/drover/internal/format
            - github.com/drover-queue/drover/internal/retry
            - github.com/drover-queue/drover/internal/store
            - github.com/drover-queue/drover/internal/version
          deny:
            - {pkg: github.com/drover-queue/drover, desc: the store builds on the core alone}
        handlers-only-run-jobs:
          files:
            - "!$test"
            - "**/internal/handler/**"
          deny:
            - {pkg: github.com/drover-queue/drover/internal/engine, desc: the engine calls handlers}
        miniredis-serves-dev-only:
          files:
            - "$all"
            - "!**/internal/dev/**"
          deny:
            - {pkg: github.com/alicebob/miniredis, desc: tests use a real server from internal/testredis}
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
