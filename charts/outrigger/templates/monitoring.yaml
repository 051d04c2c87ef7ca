{{- define "outrigger.monitoringMetadata" -}}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (dict) (.labels | default dict) (include "outrigger.labels" .root | fromYaml) | toYaml | nindent 2 }}
{{- end -}}

{{- $name := include "outrigger.name" . }}
{{- with .Values.monitoring.podMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-sidecars
  {{- include "outrigger.monitoringMetadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  namespaceSelector: {{ empty $.Values.watchNamespaces | ternary (dict "any" true) (dict "matchNames" $.Values.watchNamespaces) | toJson }}
  selector:
    matchLabels: {mcp.outrigger.dev/sidecar: "true"}
  podMetricsEndpoints:
    # A pod can have several sidecars, so each admin port has a name of its own.
    - interval: {{ .interval }}
      relabelings:
        - {action: keep, sourceLabels: [__meta_kubernetes_pod_container_port_name], regex: "mcpadm-[0-9a-f]{8}"}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-operator
  {{- include "outrigger.monitoringMetadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "outrigger.operatorSelector" $ | nindent 6 }}
  podMetricsEndpoints:
    - {port: admin, interval: {{ .interval }}}
{{- end }}
{{- end }}

{{- if .Values.monitoring.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  {{- include "outrigger.monitoringMetadata" (dict "root" . "labels" .Values.monitoring.rules.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  {{- include "outrigger.monitoringMetadata" (dict "root" . "labels" .Values.monitoring.dashboard.labels) | nindent 2 }}
data:
  outrigger.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
