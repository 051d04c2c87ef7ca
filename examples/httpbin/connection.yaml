# httpbin behind HTTP Digest. Start it with `flask --app httpbin run --port 8080`.
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: httpbin
stringData:
  password: example-httpbin-password
  key: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: httpbin
spec:
  targetRef: {kind: Deployment, name: httpbin}
  upstream:
    url: http://127.0.0.1:8080
    auth:
      digest: {username: agent, passwordRef: {name: httpbin, key: password}}
    # httpbin has no accounts, and reads from the path which password to expect. Other services need none of this.
    secrets: {password: {name: httpbin, key: password}}

  tools:
    - name: who_am_i
      description: Says which user httpbin has let in.
      request: {path: "/digest-auth/{qop}/agent/{password}/{algorithm}/{uses}"}
      arguments:
        - {name: qop, default: auth, schema: {enum: [auth, auth-int, none]}}
        - {name: algorithm, default: MD5, schema: {enum: [MD5, SHA-256, SHA-512]}}
        - {name: uses, type: integer, default: 100, description: How many requests a nonce lasts for}
        - {name: password, value: $secrets.password}
      response: {errorWhen: $status != 200 or .authenticated != true}

    # httpbin guards only GET, so this one stands in for a write.
    - name: check_in
      description: Checks in as the agent.
      effect: write
      request: {method: GET, path: "/digest-auth/auth-int/agent/{password}"}
      arguments:
        - {name: password, value: $secrets.password}
      response: {errorWhen: $status != 200 or .authenticated != true}

  access:
    clients:
      - {name: agent, apiKeyRef: {name: httpbin, key: key}, tools: ["*"]}
