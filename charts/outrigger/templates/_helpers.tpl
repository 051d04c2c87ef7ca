{{- define "outrigger.name" -}}
{{- contains "outrigger" .Release.Name | ternary .Release.Name (printf "%s-outrigger" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* For what has no namespace, or lands in another, so that two installs can share a cluster. */}}
{{- define "outrigger.clusterName" -}}
{{ include "outrigger.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "outrigger.labels" -}}
app.kubernetes.io/name: outrigger
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "outrigger.operatorSelector" -}}
app.kubernetes.io/name: outrigger
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{/* Takes the root context and an image's name. */}}
{{- define "outrigger.image" -}}
{{- $root := first . -}}
{{ trimSuffix "/" $root.Values.image.registry }}/{{ last . }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}
{{- end -}}

{{- define "outrigger.sidecarEnv" -}}
{{- $env := dict -}}
{{- with .Values.sidecar.otel.endpoint -}}
{{- $env = dict "OTEL_EXPORTER_OTLP_ENDPOINT" . "OTEL_EXPORTER_OTLP_PROTOCOL" $.Values.sidecar.otel.protocol -}}
{{- end -}}
{{- range $name, $value := .Values.sidecar.env -}}
{{- $_ := set $env $name (kindIs "string" $value | ternary $value (toJson $value)) -}}
{{- end -}}
{{ toJson $env }}
{{- end -}}

{{/* The operator reads quantities as strings, and YAML makes `cpu: 1` a number. */}}
{{- define "outrigger.sidecarResources" -}}
{{- $resources := dict -}}
{{- range $kind, $quantities := .Values.sidecar.resources -}}
{{- $strings := dict -}}
{{- range $name, $quantity := $quantities }}{{ $_ := set $strings $name (toJson $quantity | trimAll "\"") }}{{ end -}}
{{- $_ := set $resources $kind $strings -}}
{{- end -}}
{{ toJson $resources }}
{{- end -}}

{{/* What the operator's pods and the uninstall hook's have in common. */}}
{{- define "outrigger.pod" -}}
enableServiceLinks: false
nodeSelector: {{ merge (dict) (.Values.operator.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toJson }}
{{- range $field := list "imagePullSecrets" "tolerations" "priorityClassName" }}
{{- with get $.Values.operator $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "outrigger.container" -}}
image: {{ include "outrigger.image" (list . "outrigger-operator") | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.operator.resources }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* Grants `rules` to the ServiceAccount `account` in each watched namespace, or in all. */}}
{{- define "outrigger.grant" -}}
{{- $name := printf "%s.%s" .account .root.Release.Namespace }}
{{- range $namespace := .root.Values.watchNamespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "outrigger.labels" $.root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with $.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- $.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}
{{- end }}
{{- end -}}
