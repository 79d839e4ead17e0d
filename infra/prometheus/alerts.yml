# For workers scraped as the job `backscroll`. docs/operations.md says what to do about each.
groups:
  - name: backscroll
    rules:
      - alert: BackscrollNoWorker
        expr: absent(up{job="backscroll"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers. Messages wait on Kafka, and questions go unanswered.

      - alert: BackscrollServerAway
        expr: min by (server) (backscroll_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot reach its {{ $labels.server }} server. Run `backscroll doctor`.

      - alert: BackscrollWorkerStalled
        expr: max by (check) (backscroll_stalled) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A worker makes no progress, and fails its {{ $labels.check }} check. Run `backscroll doctor`.

      # A worker finds the loss as it starts, often before its first scrape, of which `increase` sees nothing.
      - alert: BackscrollRecordsExpired
        expr: >-
          sum by (topic) (
            increase(backscroll_expired_records_total{topic=~".+[.]messages"}[1h]) > 0
            or (
              backscroll_expired_records_total{topic=~".+[.]messages"} > 0
              unless backscroll_expired_records_total offset 1h == backscroll_expired_records_total
            )
          )
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted about {{ $value | humanize }} records of {{ $labels.topic }} before they were read.

      - alert: BackscrollErasureOverdue
        expr: max by (chore) (backscroll_chore_overdue_seconds) > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.chore }} chore is hours late, so erased text may outstay its deadline on disk.

      - alert: BackscrollNearMisses
        expr: sum(increase(backscroll_near_misses_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages lack an author or a session, and have unknown fields. The worker's log names them.

      - alert: BackscrollLagNotFalling
        expr: >-
          sum by (topic) (backscroll_lag_records) > 1000
          and sum by (topic) (backscroll_lag_records) >= sum by (topic) (backscroll_lag_records offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} records wait on {{ $labels.topic }}. What outlasts its retention is lost."

      - alert: BackscrollStageStalled
        expr: >-
          max by (stage) (backscroll_pending) > 0
          unless sum by (stage) (rate(backscroll_stage_seconds_count[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Work waits for the {{ $labels.stage }} stage, and no worker finishes any.

      - alert: BackscrollModelFailing
        expr: >-
          sum(rate(backscroll_model_calls_total{outcome="error"}[5m]))
          / sum(rate(backscroll_model_calls_total[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most calls to the model fail. Run `backscroll doctor`.

      - alert: BackscrollFailedChunks
        expr: max(backscroll_failed_chunks) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} chunks gave no memories. Run `backscroll dead-letters list`, then `retry`."

      # A series appears with its first record, of which `increase` sees nothing.
      - alert: BackscrollDeadLetters
        expr: >-
          sum by (code) (
            increase(backscroll_dead_letters_total[15m]) > 0
            or (backscroll_dead_letters_total unless backscroll_dead_letters_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: Records were rejected as {{ $labels.code }}. Run `backscroll dead-letters list`.

      - alert: BackscrollQuestionsExpire
        expr: sum(rate(backscroll_stale_reads_total[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Questions wait longer than their askers do. Add workers with `--role recall`.
