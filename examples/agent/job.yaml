# Asks the shop one question. The agent holds no key to it: the shop's connection grants this
# ServiceAccount the reader role. First:
#
#   kubectl create secret generic anthropic --from-literal=apiKey=... --from-literal=model=...
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-agent
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-agent
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 600
  template:
    spec:
      serviceAccountName: shop-agent
      restartPolicy: Never
      containers:
        - name: agent
          image: localhost/outrigger-examples:local
          args: [agent, "Which products are out of stock, and what is the total of the unpaid orders?"]
          env:
            - {name: MCP_URL, value: "http://shop-mcp/mcp"}
            - {name: MCP_TOKEN_FILE, value: /var/run/secrets/shop/token}
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: {name: anthropic, key: apiKey}
            - name: ANTHROPIC_MODEL
              valueFrom:
                secretKeyRef: {name: anthropic, key: model}
            - name: ANTHROPIC_BASE_URL
              valueFrom:
                secretKeyRef: {name: anthropic, key: baseUrl, optional: true}
          volumeMounts:
            - {name: shop-token, mountPath: /var/run/secrets/shop, readOnly: true}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: shop-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  # mcp.outrigger.dev/{namespace}/{name}: change `default` if the shop runs elsewhere.
                  audience: mcp.outrigger.dev/default/shop
                  expirationSeconds: 600
