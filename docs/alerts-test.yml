# Each alert is quiet at 25 minutes, while all is well. The trouble begins at 30, and it fires at 55.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="jobcell", instance="a"}', values: 1x29 0x30 }
    alert_rule_test:
      - { alertname: JobcellDown, eval_time: 25m }
      - alertname: JobcellDown
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: page, job: jobcell, instance: a }
            exp_annotations: { summary: "a is down, or cannot claim jobs" }

  # Two daemons report the same queue, and it alerts once.
  - interval: 1m
    input_series:
      - { series: 'jobcell_oldest_ready_seconds{instance="a", tenant="acme", type="mail"}', values: 2x29 0+60x30 }
      - { series: 'jobcell_oldest_ready_seconds{instance="b", tenant="acme", type="mail"}', values: 2x29 0+60x30 }
      - { series: 'jobcell_jobs{instance="a", tenant="acme", type="mail", state="ready"}', values: 9x60 }
      - { series: 'jobcell_jobs{instance="a", tenant="acme", type="mail", state="abandoned"}', values: 0x29 3x30 }
      - { series: 'jobcell_jobs{instance="b", tenant="acme", type="mail", state="abandoned"}', values: 0x29 3x30 }
      - { series: 'jobcell_attempts_total{instance="a", tenant="acme", type="mail", outcome="done"}', values: 0+100x60 }
      - { series: 'jobcell_attempts_total{instance="a", tenant="acme", type="mail", outcome="snoozed"}', values: 0+100x60 }
      - { series: 'jobcell_attempts_total{instance="a", tenant="acme", type="mail", outcome="waiting"}', values: 0+100x60 }
      - { series: 'jobcell_attempts_total{instance="a", tenant="acme", type="mail", outcome="trap"}', values: 0+1x29 30+50x30 }
    alert_rule_test:
      - { alertname: JobcellJobsWait, eval_time: 25m }
      - alertname: JobcellJobsWait
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: page, tenant: acme, type: mail }
            exp_annotations: { summary: A job of acme/mail has been ready for over 5 minutes }
      - { alertname: JobcellJobsFail, eval_time: 25m }
      - alertname: JobcellJobsFail
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: page, tenant: acme, type: mail }
            exp_annotations: { summary: Over 10% of the attempts of acme/mail fail }
      - { alertname: JobcellJobsAbandoned, eval_time: 25m }
      - alertname: JobcellJobsAbandoned
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: ticket, tenant: acme, type: mail }
            exp_annotations: { summary: acme/mail has abandoned jobs to retry or purge }

  - interval: 1m
    input_series:
      - { series: 'jobcell_slots{instance="a"}', values: 256x60 }
      - { series: 'jobcell_slots_used{instance="a"}', values: 20x29 224x30 }
      - { series: 'jobcell_memory_budget_bytes{instance="a"}', values: 800x60 }
      - { series: 'jobcell_memory_used_bytes{instance="a"}', values: 100x29 700x30 }
      - { series: 'jobcell_redis_seconds_count{instance="a"}', values: 0+1000x60 }
      - { series: 'jobcell_redis_seconds_sum{instance="a"}', values: 0+1x29 30+100x30 }
    alert_rule_test:
      - { alertname: JobcellSlotsFull, eval_time: 25m }
      - alertname: JobcellSlotsFull
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: ticket, instance: a }
            exp_annotations: { summary: a uses over 80% of its slots }
      - { alertname: JobcellMemoryFull, eval_time: 25m }
      - alertname: JobcellMemoryFull
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: ticket, instance: a }
            exp_annotations: { summary: a uses over 80% of its memory budget }
      - { alertname: JobcellRedisSlow, eval_time: 25m }
      - alertname: JobcellRedisSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: ticket, instance: a }
            exp_annotations: { summary: Round trips from a to Redis average over 50 ms }
