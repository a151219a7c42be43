# Example Prometheus rules, for a scrape job named `jobcell`. The thresholds are yours to change.
# operate/runbook.md says what to do about each. Test them with: promtool test rules docs/alerts-test.yml
groups:
  - name: jobcell
    rules:
      - alert: JobcellDown
        expr: up{job="jobcell"} == 0 or jobcell_ready == 0 or jobcell_unread_partitions > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot claim jobs"

      - alert: JobcellJobsWait
        expr: max by (tenant, type, source) (jobcell_oldest_ready_seconds) > 300
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "A job of {{ $labels.tenant }}/{{ $labels.type }} has been ready for over 5 minutes"

      - alert: JobcellJobsFail
        expr: |
          sum by (tenant, type, source) (rate(jobcell_attempts_total{outcome!~"done|snoozed|waiting|conflict-retried|cancelled|unconfirmed|canary-failed"}[5m]))
            / sum by (tenant, type, source) (rate(jobcell_attempts_total[5m])) > 0.1
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "Over 10% of the attempts of {{ $labels.tenant }}/{{ $labels.type }} fail"

      - alert: JobcellJobsAbandoned
        expr: max by (tenant, type, source) (jobcell_jobs{state="abandoned"}) > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.type }} has abandoned jobs to retry or purge"

      # One tenant gets at most seven eighths of the slots and of the memory, so these two stay below that.
      - alert: JobcellSlotsFull
        expr: jobcell_slots_used / jobcell_slots > 0.8
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} uses over 80% of its slots"

      - alert: JobcellMemoryFull
        expr: jobcell_memory_used_bytes / jobcell_memory_budget_bytes > 0.8
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} uses over 80% of its memory budget"

      - alert: JobcellRedisSlow
        expr: rate(jobcell_redis_seconds_sum[5m]) / rate(jobcell_redis_seconds_count[5m]) > 0.05
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "Round trips from {{ $labels.instance }} to Redis average over 50 ms"
