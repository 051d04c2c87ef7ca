# A valid connection that sets most fields, for tests to damage.
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata: {name: shop, namespace: retail}
spec:
  enabled: true
  targetRef: {kind: Deployment, name: shop}
  externalUrl: https://shop.example.com/mcp
  upstream:
    url: http://127.0.0.1:8080/api
    timeout: 5m
    healthPath: /health
    headers:
      - {name: X-Tenant, value: retail}
      - {name: X-Signature, secretRef: {name: shop-api, key: signature}}
    forwardHeaders: [Accept-Language]
    auth: {apiKey: {in: query, name: key, secretRef: {name: shop-api, key: token}}}
    circuitBreaker: {failures: 3, cooldown: 1s}
  tools:
    - name: list_products
      request: {method: GET, path: "/products/{category}?sort=name"}
      arguments: [{name: category, default: all}, {name: tags, type: array, schema: {maxItems: 3}}]
      response: {transform: length, errorWhen: .error, format: csv, delimiter: ";", charset: latin1}
      pagination: {type: page, maxPages: 3}
      cache: {ttl: 5s}
    - name: update_stock
      request: {method: POST, path: /stock, contentType: form, headers: {X-Kind: stock}}
      arguments: [{name: quantity, as: qty, type: integer, required: true, schema: {minimum: 0}}]
      outputSchema: {type: object}
      confirm: true
  resources:
    - {name: article, uri: "kb://articles/{id}", mimeType: text/markdown, request: {path: "/kb/{id}"}, poll: 10s}
    - {name: rules, uri: "kb://rules", text: Be kind.}
  openapi:
    path: /swagger.json
    include: [{methods: [GET], paths: ["/products/**"]}]
    overrides: {listOrders: {cache: {ttl: 5s}}}
  access:
    public: {tools: [list_products]}
    roles: [{name: reader, tools: ["list_*"], resources: ["*"]}]
    clients:
      - {name: cursor, apiKeyRef: {name: shop-keys, key: cursor}, roles: [reader]}
      - {name: stock, serviceAccount: {namespace: agents, name: stock}, tools: ["*"]}
      - {name: support, claims: {groups: support}, roles: [reader]}
    oidc: {issuer: "https://login.example.com", audience: shop}
    allowedOrigins: ["https://app.example.com"]
  limits: {perCaller: {requests: 60, per: 1m}, resultBytes: 4096}
  sidecar: {port: 8765}
