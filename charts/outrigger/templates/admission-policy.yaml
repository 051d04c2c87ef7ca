{{- if .Values.admissionPolicy.enabled }}
{{- /*
Whoever writes a connection can send any Secret of its namespace to any URL. So only those may write
one who could mount that Secret anyway. A change of target also changes the former target's pods.
*/}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "outrigger.clusterName" . }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [mcp.outrigger.dev], apiVersions: ["*"], resources: [mcpconnections], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.spec != oldObject.spec
  validations:
    {{- range $object := list "object" "oldObject" }}
    - expression: |
        {{ $object }} == null || (has({{ $object }}.spec.targetRef)
          ? authorizer.group('apps').resource({{ $object }}.spec.targetRef.kind.lowerAscii() + 's')
              .namespace(request.namespace).name({{ $object }}.spec.targetRef.name).check('patch').allowed()
          : authorizer.group('apps').resource('deployments').namespace(request.namespace).check('create').allowed())
      messageExpression: |
        has({{ $object }}.spec.targetRef)
          ? 'this connection changes ' + {{ $object }}.spec.targetRef.kind + ' ' + {{ $object }}.spec.targetRef.name + ', which you may not patch'
          : 'a connection without spec.targetRef runs a Deployment, which you may not create'
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "outrigger.clusterName" . }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
spec:
  policyName: {{ include "outrigger.clusterName" . }}
  validationActions: [Deny]
  {{- with .Values.watchNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
{{- end }}
