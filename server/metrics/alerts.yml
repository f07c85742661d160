# Prometheus alert rules for server/jobs. Add this file to rule_files.
# Every process that shares a queue reports the same queue-wide series, hence "max by".
groups:
  - name: flyball-jobs
    rules:
      - alert: FlyballJobsBacklogGrowing
        # The age keeps out a healthy queue, whose depth wanders but whose jobs are always fresh.
        expr: |
          max by (job, name) (deriv(flyball_jobs_depth[5m])) > 0
          and max by (job, name) (flyball_jobs_oldest_seconds) > 30
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Queue {{ $labels.name }} has grown for 10 minutes: more jobs come in than go out."

      - alert: FlyballJobsSlowToDrain
        # +Inf, for a backlog that is not shrinking, is over any threshold. The median rides out a lumpy load.
        expr: |
          max by (job, name) (quantile_over_time(0.5, clamp_max(flyball_jobs_drain_seconds, 1e9)[5m:30s])) > 1800
          and max by (job, name) (flyball_jobs_oldest_seconds) > 30
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "Queue {{ $labels.name }} needs over 30 minutes to drain, or is not draining."

      - alert: FlyballJobsNearlyFull
        expr: max by (job, name) (flyball_jobs_fill_ratio) > 0.8
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Queue {{ $labels.name }} is over 80% of a bound, at which it refuses new jobs."

      - alert: FlyballJobsDeadLetters
        expr: max by (job, name) (flyball_jobs_dead_letters) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Queue {{ $labels.name }} holds accepted jobs that were not done: redrive or discard them."

      - alert: FlyballJobsPaused
        expr: max by (job, name) (flyball_jobs_paused) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Queue {{ $labels.name }} is paused because its dependency is down."

      - alert: FlyballJobsBrokerDown
        expr: min by (job, name) (flyball_jobs_broker_up) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The broker of queue {{ $labels.name }} cannot be reached, or cannot store: check its disk."
