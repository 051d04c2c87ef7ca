apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "outrigger.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "outrigger.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels:
      {{- include "outrigger.operatorSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "outrigger.operatorSelector" . | nindent 8 }}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "outrigger.name" . }}
      {{- include "outrigger.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "outrigger.operatorSelector" . | nindent 14 }}
      containers:
        - name: operator
          {{- include "outrigger.container" . | nindent 10 }}
          args:
            - run
            - --log-level={{ .Values.operator.logLevel }}
            - --lease={{ include "outrigger.name" . }}
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --sidecar-image={{ .Values.sidecar.image | default (include "outrigger.image" (list . "outrigger")) }}
            - --sidecar-pull-policy={{ .Values.image.pullPolicy }}
            - {{ printf "--sidecar-resources=%s" (include "outrigger.sidecarResources" .) | quote }}
            - {{ printf "--sidecar-env=%s" (include "outrigger.sidecarEnv" .) | quote }}
            {{- /* With --reuse-values the key is absent, which must not turn the profile off. */}}
            - --sidecar-seccomp-profile={{ dig "seccompProfile" true .Values.sidecar }}
            - --max-concurrent-upgrades={{ .Values.sidecar.maxConcurrentUpgrades | int }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: admin, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
