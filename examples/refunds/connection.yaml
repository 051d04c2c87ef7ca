# Refunds that an agent may ask for. A manager approves the large ones, and none is made twice.
# service.py is the service. The Secret value is public: replace it for anything but a trial.
apiVersion: v1
kind: Secret
metadata: {name: refunds}
stringData:
  password: example-refunds-password
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata: {name: refunds}
spec:
  upstream:
    url: http://127.0.0.1:8000/api
    auth:
      basic: {username: agent, passwordRef: {name: refunds, key: password}}
  tools:
    - name: get_order
      description: Gets one order, with how much of it has been refunded.
      request: {path: "/orders/{id}/"}
      arguments: [{name: id, type: integer, required: true}]
    - name: list_refunds
      description: Lists the refunds of an order.
      request: {path: /refunds/}
      arguments: [{name: order, type: integer, required: true}]
    - name: refund
      description: Pays an amount of an order back to its customer.
      request: {method: POST, path: /refunds/}
      arguments:
        - {name: order, type: integer, required: true}
        - {name: amount, type: integer, required: true, schema: {minimum: 1}}
        - {name: reference, value: $idempotencyKey}
      once:
        check:
          tool: list_refunds
          arguments: "{order: $args.order}"
          made: any(.reference == $idempotencyKey)
  access:
    clients:
      - {name: company, gateway: {name: company}, tools: ["*"]}
    rules:
      - name: large-refunds
        tools: [refund]
        approval:
          when: $args.amount > 100
          by: {claims: {groups: managers}}
          preview: {tool: get_order, arguments: "{id: $args.order}"}
      - {tools: [get_order], mask: [card]}
