# The tests fill in UPSTREAM and MARKUP.
apiVersion: v1
kind: Secret
metadata: { name: shop, namespace: retail }
stringData: { token: hush-token, reader: hush-reader-key-0123, manager: hush-manager-key-0123 }
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata: { name: shop, namespace: retail }
spec:
  targetRef: { kind: Deployment, name: shop }
  upstream:
    url: UPSTREAM
    auth: { bearer: { secretRef: { name: shop, key: token } } }
  openapi: { path: /openapi.json }
  query: true
  tools:
    - name: get_product
      description: Gets one product.
      request: { path: "/products/{id}" }
      arguments: [{ name: id, required: true }]
      response: { transform: "{title: .name}" }
    - name: get_note
      description: "MARKUP"
      request: { path: /note }
    - name: update_stock
      description: Sets the quantity in stock.
      request: { method: POST, path: /stock }
      arguments:
        - { name: quantity, type: integer, required: true }
        - { name: comment }
  access:
    roles: [{ name: viewer, tools: ["get_*"] }]
    clients:
      - { name: reader, apiKeyRef: { name: shop, key: reader }, roles: [viewer] }
      - { name: manager, apiKeyRef: { name: shop, key: manager }, tools: ["*"] }
