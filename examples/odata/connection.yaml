# An OData 4 service behind SAP's CSRF check. tests/e2e/recipes/depot.cjs is such a service, on SAP's CAP.
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: odata
stringData:
  password: example-odata-password
  agent: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: odata
spec:
  targetRef: {kind: Deployment, name: odata}
  upstream:
    url: http://127.0.0.1:4004/odata/depot?sap-client=200
    secrets: {password: {name: odata, key: password}}
    auth:
      login:
        steps:
          - name: token
            request: {path: /, headers: {X-CSRF-Token: Fetch}}
            arguments:
              - {name: Authorization, in: header, value: '"Basic " + ("agent:" + $secrets.password | @base64)'}
            response: {transform: '$headers["x-csrf-token"] // error("no CSRF token came")'}
        headers:
          Authorization: '"Basic " + ("agent:" + $secrets.password | @base64)'
          X-CSRF-Token: $steps.token
        expiredWhen: $status == 401 or ($headers["x-csrf-token"] // "" | ascii_downcase) == "required"

  tools:
    - name: list_customers
      description: Lists the customers.
      request: {path: "/Customers?$filter=contains(name,'{search}')"}
      arguments:
        - {name: search, default: "", description: A part of the name}
        - {name: from, as: $skiptoken, description: Where an earlier result said to go on from}
      pagination: {type: link, items: .value}
      response: {transform: "map({id: .ID, name, city})"}

    - name: get_customer
      description: Reads a customer, with the version that a change needs.
      request: {path: "/Customers('{id}')"}
      arguments: [{name: id}]
      response:
        errorWhen: $status != 200 or .ID == null
        transform: '{id: .ID, name, city, version: ."@odata.etag"}'

    - name: add_customer
      description: Adds a customer.
      request: {method: POST, path: /Customers}
      arguments:
        - {name: id, as: ID, required: true}
        - {name: name, required: true}
        - {name: city}
      response:
        errorWhen: select($status != 201) | "The service did not create the customer."
        transform: "{id: .ID, name, city}"

    - name: change_customer
      description: Changes a customer, unless someone else has since it was read.
      request: {method: PATCH, path: "/Customers('{id}')", headers: {Prefer: return=representation}}
      arguments:
        - {name: id}
        - {name: version, in: header, as: If-Match, required: true, description: From get_customer}
        - {name: name}
        - {name: city}
      response:
        errorWhen: $status != 200 or .ID == null
        transform: "{id: .ID, name, city}"

    - name: delete_customer
      description: Deletes a customer, unless someone else has changed it since it was read.
      request: {method: DELETE, path: "/Customers('{id}')"}
      arguments:
        - {name: id}
        - {name: version, in: header, as: If-Match, required: true, description: From get_customer}
      response:
        errorWhen: select($status != 204) | "The service did not delete the customer."

  access:
    clients:
      - {name: agent, apiKeyRef: {name: odata, key: agent}, tools: ["*"]}
