# Each alert fires for the connection in trouble, and only for it. Run with `promtool test rules`.
rule_files: [../../charts/outrigger/files/rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'connection_proxy_requests_total{connection_id="a/bad",status="success"}', values: 0+10x30}
      - {series: 'connection_proxy_requests_total{connection_id="a/bad",status="error"}', values: 0+10x30}
      - {series: 'connection_proxy_errors_total{connection_id="a/bad",status="error"}', values: 0+10x30}
      - {series: 'connection_proxy_requests_total{connection_id="a/good",status="success"}', values: 0+100x30}
      - {series: 'connection_proxy_errors_total{connection_id="a/good",status="error"}', values: 0+1x30}
      - {series: 'connection_proxy_upstream_up{connection_id="a/bad",pod="1"}', values: 0x30}
      - {series: 'connection_proxy_upstream_up{connection_id="a/good",pod="1"}', values: 0x30}
      - {series: 'connection_proxy_upstream_up{connection_id="a/good",pod="2"}', values: 1x30}
      - {series: 'connection_proxy_config_valid{connection_id="a/bad",pod="1"}', values: 0x30}
      - {series: 'connection_proxy_config_valid{connection_id="a/bad",pod="2"}', values: 1x30}
      - {series: 'connection_proxy_config_valid{connection_id="a/good",pod="1"}', values: 1x30}
      - {series: 'connection_proxy_member_up{connection_id="a/gateway",member="a/bad",state="Unreachable"}', values: 0x30}
      - {series: 'connection_proxy_member_up{connection_id="a/gateway",member="a/good",state="Ready"}', values: 1x30}
      - {series: 'connection_proxy_member_up{connection_id="a/gateway",member="a/off",state="Disabled"}', values: 0x30}
      - {series: 'connection_proxy_audit_dropped_total{namespace="a",pod="bad"}', values: 0+1x30}
      - {series: 'connection_proxy_audit_dropped_total{namespace="a",pod="good"}', values: 7x30}
      - {series: 'outrigger_operator_connection_phase{connection_id="a/bad",phase="error"}', values: 1x30}
      - {series: 'outrigger_operator_connection_phase{connection_id="a/good",phase="active"}', values: 1x30}
      - {series: 'outrigger_operator_leader{pod="1"}', values: 1x10 0x19}
      - {series: 'outrigger_operator_leader{pod="2"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: OutriggerOperatorDown, exp_alerts: []}
      - eval_time: 14m
        alertname: OutriggerOperatorDown
        exp_alerts: &operator-down
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No operator is leading, so no edit or revocation takes effect, and no rollout is backed out."}
      - eval_time: 20m
        alertname: OutriggerCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, connection_id: a/bad}
            exp_annotations: {summary: Over a quarter of the calls to a/bad fail.}
      - eval_time: 20m
        alertname: OutriggerUpstreamDown
        exp_alerts:
          - exp_labels: {severity: critical, connection_id: a/bad}
            exp_annotations: {summary: No sidecar of a/bad reaches its upstream.}
      - eval_time: 20m
        alertname: OutriggerConfigInvalid
        exp_alerts:
          - exp_labels: {severity: warning, connection_id: a/bad}
            exp_annotations: {summary: A sidecar of a/bad cannot use its latest configuration.}
      - eval_time: 20m
        alertname: OutriggerAuditLinesDropped
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, pod: bad}
            exp_annotations: {summary: Pod a/bad dropped audit lines.}
      - eval_time: 20m
        alertname: OutriggerConnectionInError
        exp_alerts:
          - exp_labels: {severity: warning, connection_id: a/bad}
            exp_annotations: {summary: a/bad is in error; its Ready condition says why.}
      - eval_time: 20m
        alertname: OutriggerMemberDown
        exp_alerts:
          - exp_labels: {severity: warning, connection_id: a/gateway, member: a/bad}
            exp_annotations: {summary: The gateway a/gateway cannot use its member a/bad.}
  # The operator's pods have gone, and its series with them.
  - interval: 1m
    input_series:
      - {series: 'outrigger_operator_leader{pod="1"}', values: 1x10 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: OutriggerOperatorDown, exp_alerts: []}
      - {eval_time: 14m, alertname: OutriggerOperatorDown, exp_alerts: *operator-down}
