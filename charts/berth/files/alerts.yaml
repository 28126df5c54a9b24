groups:
  - name: berth
    rules:
      - alert: BerthHasNoLeader
        expr: sum(berth_leader) < 1 or absent(berth_leader)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica of Berth leads, so its pods are not placed."}
      - alert: BerthWatchStalled
        expr: max by (pod, resource) (berth_watch_silence_seconds) > 60
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "Berth's watch of {{ $labels.resource }} has stalled."}
      - alert: BerthBookingAtRisk
        expr: max(berth_claims_at_risk) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A booking has lost room, and no other node has any."}
      - alert: BerthFilterSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(berth_verb_duration_seconds_bucket{verb="filter"}[5m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Berth takes more than 100 ms to filter."}
