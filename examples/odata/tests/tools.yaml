# yaml-language-server: $schema=../../../schemas/outrigger.json
# outrigger test -f examples/odata/connection.yaml examples/odata/tests/tools.yaml
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpTest
metadata: {name: odata}
spec:
  connection: odata
  cases:
    - name: asks the upstream for each page, in the same client
      tool: list_customers
      upstream:
        - request: {path: /odata/depot/Customers, query: {sap-client: "200"}}
          body:
            value: [{ID: C1, name: Acme}]
            "@odata.nextLink": https://erp.example.com/odata/depot/Customers?$skiptoken=1
        - request: {path: /odata/depot/Customers, query: {sap-client: "200", $skiptoken: "1"}}
          body: {value: [{ID: C2, name: Birch}]}
      expect: {result: [{id: C1}, {id: C2}]}

    - name: doubles a quote in a key
      tool: get_customer
      arguments: {id: "O'HARA"}
      upstream:
        - request: {path: "/odata/depot/Customers('O%27%27HARA')"}
          body: {ID: "O'HARA", name: "O'Hara & Sons", "@odata.etag": W/"1"}
      expect: {result: {id: "O'HARA", version: W/"1"}}
