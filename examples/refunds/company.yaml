# The gateway that keeps a large refund until a manager decides. Its member consents in connection.yaml.
# scripts/demo-approval runs both. Use your own three addresses, with TLS. The Secret value is public: replace it too.
apiVersion: v1
kind: Secret
metadata: {name: company}
stringData:
  client-secret: example-client-secret
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: refunds-agent}
automountServiceAccountToken: false
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpGateway
metadata: {name: company}
spec:
  externalUrl: http://127.0.0.1:8765/mcp        # approvers open {externalUrl}/approvals
  store: {url: "redis://127.0.0.1:6379"}        # with no cluster, `outrigger serve --state FILE` takes its place
  signIn: {clientId: company, clientSecretRef: {name: company, key: client-secret}}
  # To send each link to a chat, put its incoming webhook's address in the Secret:
  # approvals: {webhookRef: {name: company, key: webhook}}
  connections:
    - {name: refunds}
  access:
    oidc: {issuer: "http://127.0.0.1:9000", audience: company, scopes: [profile, email]}
    clients:                                    # approvers need no entry: the rule in connection.yaml names them
      - {name: agent, serviceAccount: {name: refunds-agent}, tools: ["refunds__*"]}
