version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - nilerr
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    depguard: # imports run one way: see docs/architecture.md
      rules:
        mathematics:
          files: ["**/pkg/**", "!**/pkg/{bip,external,job,store}/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: numerical packages know nothing of the cluster}
            - {pkg: go.etcd.io/bbolt, desc: numerical packages know nothing of the store}
            - {pkg: github.com/bip/bip/pkg/job, desc: only internal/analysis turns mathematics into tasks}
        solvers:
          files: ["**/pkg/solver/**", "!$test"]
          deny:
            - {pkg: github.com/bip/bip/pkg/study, desc: solvers know nothing of studies}
            - {pkg: github.com/bip/bip/pkg/model, desc: solvers know nothing of studies}
        distribution:
          files: ["**/pkg/{job,store}/**", "**/internal/{bus,client,coordinator,host,journal,worker}/**"]
          deny:
            - {pkg: github.com/bip/bip/pkg/study, desc: the job system knows no mathematics}
            - {pkg: github.com/bip/bip/internal/analysis, desc: the job system is handed its engine}
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
