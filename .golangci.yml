version: "2"
run:
  timeout: 20m
  build-tags: [slow]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    depguard:
      rules:
        core-is-pure:
          files: ["**/internal/core/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/nodefall/nodefall/internal/core
            - github.com/robfig/cron
          deny:
            - {pkg: os, desc: core does no I/O}
            - {pkg: net, desc: core does no I/O}
            - {pkg: database, desc: core does no I/O}
            - {pkg: log, desc: core does no I/O}
            - {pkg: math/rand, desc: the same facts give the same answer}
        only-the-wiring-sees-all-settings:
          files: ["$all", "!$test", "!**/cmd/**", "!**/internal/app/**", "!**/internal/cli/doctor/**", "!**/internal/dev/**", "!**/starter/**", "!**/worker/**"]
          deny:
            - {pkg: github.com/nodefall/nodefall/internal/app/config, desc: take the few options that the package needs}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: core has no clock; take the time as an argument}
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: ^internal/core/}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nodefall/nodefall]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
