apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpTest
metadata: {name: refunds}
spec:
  connection: refunds
  cases:
    - name: a small refund is made at once
      tool: refund
      arguments: {order: 1, amount: 100}
      upstream:
        - request: {method: POST, path: /api/refunds/, body: {order: 1, amount: 100}}
          status: 201
          body: {id: 1, order: 1, amount: 100}
      expect: {result: {id: 1}}
    - name: a large refund needs approval
      tool: refund
      arguments: {order: 1, amount: 101}
      expect: {needsApproval: true}
