rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: arrivals exceed completions, seen from two processes
    interval: 1m
    input_series:
      - { series: 'flyball_jobs_depth{name="q", instance="a"}', values: "0+600x20" }
      - { series: 'flyball_jobs_depth{name="q", instance="b"}', values: "0+600x20" }
      - { series: 'flyball_jobs_oldest_seconds{name="q", instance="a"}', values: "0+40x20" }
      - { series: 'flyball_jobs_drain_seconds{name="q", instance="a"}', values: "Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf" }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - { labels: '{alertname="FlyballJobsBacklogGrowing"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="FlyballJobsBacklogGrowing"}', value: 1 }
          - { labels: '{alertname="FlyballJobsSlowToDrain"}', value: 1 }

  - name: a burst that drains in time
    interval: 1m
    input_series:
      - { series: 'flyball_jobs_depth{name="q"}', values: "0+1000x4 4000-200x20" }
      - { series: 'flyball_jobs_oldest_seconds{name="q"}', values: "0+40x25" }
      - { series: 'flyball_jobs_drain_seconds{name="q"}', values: "Inf Inf Inf Inf Inf 1200-60x20" }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: a backlog that shrinks too slowly
    interval: 1m
    input_series:
      - { series: 'flyball_jobs_depth{name="q"}', values: "90000-600x20" }
      - { series: 'flyball_jobs_oldest_seconds{name="q"}', values: "600+30x20" }
      - { series: 'flyball_jobs_drain_seconds{name="q"}', values: "9000-60x20" }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="FlyballJobsSlowToDrain"}', value: 1 }

  - name: more traffic on a queue that keeps up
    interval: 1m
    input_series:
      - { series: 'flyball_jobs_depth{name="q"}', values: "1+1x20" }
      - { series: 'flyball_jobs_oldest_seconds{name="q"}', values: "1x20" }
      - { series: 'flyball_jobs_drain_seconds{name="q"}', values: "Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf" }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: bounds, dead letters and outages
    interval: 1m
    input_series:
      - { series: 'flyball_jobs_fill_ratio{name="q"}', values: "0.5x4 0.9x10" }
      - { series: 'flyball_jobs_dead_letters{name="q"}', values: "0x4 1x10" }
      - { series: 'flyball_jobs_paused{name="q"}', values: "0 1 0 0 0 1x10" }
      - { series: 'flyball_jobs_broker_up{name="q"}', values: "1x4 0x10" }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="FlyballJobsNearlyFull"}', value: 1 }
          - { labels: '{alertname="FlyballJobsDeadLetters"}', value: 1 }
          - { labels: '{alertname="FlyballJobsPaused"}', value: 1 }
          - { labels: '{alertname="FlyballJobsBrokerDown"}', value: 1 }
