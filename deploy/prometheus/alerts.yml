# Each alert has an entry of the same name in docs/runbook.md.
groups:
  - name: vak
    rules:
      - alert: VakDown
        expr: up{job="vak"} == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "Prometheus can't scrape {{ $labels.instance }}."
      - alert: VakWorkerSilent
        expr: max(vak_worker_delay_seconds) > 300 or max(vak_tick_age_seconds) > 1200
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No worker is taking work, so nothing is erased, expired or backed up."
      - alert: VakReconcilerPaused
        expr: max by (tenant) (vak_reconciler_paused) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Nothing is erased for tenant {{ $labels.tenant }}."
      - alert: VakExpiryPaused
        expr: max by (tenant) (vak_expiry_paused) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The database went back in time, so nothing expires for tenant {{ $labels.tenant }}."
      - alert: VakStoreDown
        expr: vak_store_up == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} can't use {{ $labels.store }}."
      - alert: VakActionsFailing
        expr: >-
          max by (tenant) (vak_failed_erasures) > 0
          or max by (tenant) (vak_failing_actions) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "An erasure or another action keeps failing for tenant {{ $labels.tenant }}."
      - alert: VakKeyMissing
        expr: sum(increase(vak_damaged_reads_total{code="key_missing"}[30m])) > 0
        labels: {severity: page}
        annotations:
          summary: "A read needed a key that is gone, and nobody erased it."
      - alert: VakDataDamaged
        expr: >-
          max by (tenant) (vak_failed_full_check) > 0
          or max by (tenant) (vak_failed_sample) > 0
          or sum(increase(vak_damaged_reads_total{code="damaged"}[30m])) > 0
        labels: {severity: page}
        annotations:
          summary: "A check or a read found a missing key, or data that doesn't open."
      - alert: VakKeyCopyStale
        expr: max by (destination) (vak_key_copy_stale_seconds) > 600
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Destination {{ $labels.destination }} lacks the newest keys, or is out of reach."
      - alert: VakErasureOverdue
        expr: max by (tenant) (vak_overdue_erasures) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "An erasure of tenant {{ $labels.tenant }} should have ended."
      - alert: VakSubjectRequestOverdue
        expr: max by (tenant) (vak_overdue_subject_requests) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A person's request to tenant {{ $labels.tenant }} is past its date."
      - alert: VakDiskLow
        expr: vak_disk_free_bytes < 2 * 1024 ^ 3
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The data folder's disk on {{ $labels.instance }} is nearly full."
