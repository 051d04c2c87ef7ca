{{- if .Values.rbac.aggregate }}
{{- /* Kubernetes adds view to edit, and edit to admin. */}}
{{- $verbs := dict "view" (list "get" "list" "watch") "edit" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role, $allowed := $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "outrigger.clusterName" $ }}-{{ $role }}
  labels:
    {{- include "outrigger.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [mcp.outrigger.dev], resources: [mcpconnections, mcpgateways, mcpgateways/scale], verbs: {{ toJson $allowed }}}
{{- end }}
{{- end }}
