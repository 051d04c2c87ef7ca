# The helpdesk as it ran before Outrigger: nothing here mentions MCP. Its Secret is in connection.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: helpdesk
spec:
  replicas: 1 # it keeps its data in memory
  selector:
    matchLabels: {app: helpdesk}
  template:
    metadata:
      labels: {app: helpdesk}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: helpdesk
          image: localhost/outrigger-examples:local
          args: [helpdesk, --listen, "0.0.0.0:8080"]
          env:
            - name: API_TOKEN
              valueFrom:
                secretKeyRef: {name: helpdesk-api, key: token}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: helpdesk
spec:
  selector: {app: helpdesk}
  ports:
    - {name: http, port: 80, targetPort: http}
