{{- /*
Runs after the operator has lost its permissions, so nothing can put a finalizer back. Without it, a
namespace that holds a connection could never be deleted.
*/}}
{{- $name := printf "%s-uninstall" (include "outrigger.name" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $rules := "- {apiGroups: [mcp.outrigger.dev], resources: [mcpconnections], verbs: [list, patch]}" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
{{- include "outrigger.grant" (dict "root" . "account" $name "rules" $rules "annotations" $hook) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  template:
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: OnFailure
      {{- include "outrigger.pod" . | nindent 6 }}
      containers:
        - name: remove-finalizers
          {{- include "outrigger.container" . | nindent 10 }}
          args:
            - remove-finalizers
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
