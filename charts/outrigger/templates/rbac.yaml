{{- define "outrigger.operatorRules" -}}
- {apiGroups: [mcp.outrigger.dev], resources: [mcpconnections, mcpgateways], verbs: [get, list, watch, patch]}
- {apiGroups: [mcp.outrigger.dev], resources: [mcpconnections/status, mcpgateways/status], verbs: [patch]}
# The operator keeps only metadata, but RBAC has no verb for that. It creates each gateway's signing key.
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create]}
- {apiGroups: [""], resources: [configmaps, services], verbs: [get, list, watch, create, patch, delete]}
# It patches an annotation to have volumes refreshed, creates dry runs and canaries, and deletes canaries
# and a StatefulSet's stuck pod.
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [limitranges, resourcequotas], verbs: [list, watch]}
# Only an Event says why a StatefulSet's or DaemonSet's pod was refused.
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [get, list, watch, patch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- end -}}

{{- $name := include "outrigger.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
{{- include "outrigger.grant" (dict "root" . "account" $name "rules" (include "outrigger.operatorRules" .)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-leader
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-leader
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leader}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
