groups:
  - name: outrigger
    rules:
      - alert: OutriggerCallsFailing
        expr: |
          sum by (connection_id) (rate(connection_proxy_errors_total[5m]))
            / sum by (connection_id) (rate(connection_proxy_requests_total[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the calls to {{ $labels.connection_id }} fail."
      - alert: OutriggerUpstreamDown
        expr: max by (connection_id) (connection_proxy_upstream_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No sidecar of {{ $labels.connection_id }} reaches its upstream."
      - alert: OutriggerMemberDown
        expr: max by (connection_id, member) (connection_proxy_member_up{state=~"Unreachable|Refused"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The gateway {{ $labels.connection_id }} cannot use its member {{ $labels.member }}."
      - alert: OutriggerConfigInvalid
        expr: min by (connection_id) (connection_proxy_config_valid) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A sidecar of {{ $labels.connection_id }} cannot use its latest configuration."
      - alert: OutriggerAuditLinesDropped
        expr: sum by (namespace, pod) (increase(connection_proxy_audit_dropped_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Pod {{ $labels.namespace }}/{{ $labels.pod }} dropped audit lines."
      - alert: OutriggerConnectionInError
        expr: max by (connection_id) (outrigger_operator_connection_phase{phase="error"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connection_id }} is in error; its Ready condition says why."
      - alert: OutriggerOperatorDown
        expr: absent(outrigger_operator_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No operator is leading, so no edit or revocation takes effect, and no rollout is backed out.
