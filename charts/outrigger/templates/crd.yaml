{{- if .Values.crds.install }}
{{- /* A template, since Helm never upgrades what is in crds/. Deleting it would delete every connection. */}}
{{- $crd := .Files.Get "files/mcpconnections.yaml" | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata "annotations" $keep }}
{{- $_ := set $crd.metadata "labels" (include "outrigger.labels" . | fromYaml) }}
{{ toYaml $crd }}
{{- end }}
