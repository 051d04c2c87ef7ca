{{- if .Values.networkPolicy.enabled }}
{{- /* Only the operator's pods: a policy that selected a workload's pods would shut out its own callers. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "outrigger.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "outrigger.operatorSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: admin}]
  {{- end }}
{{- end }}
