# Django REST framework with drf-spectacular. tests/e2e/recipes/office.py is such a site.
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: django-rest
stringData:
  password: example-django-password
  agent: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: django-rest
spec:
  targetRef: {kind: Deployment, name: django-rest}
  upstream:
    url: http://127.0.0.1:8000
    secrets: {password: {name: django-rest, key: password}}
    auth:
      login:
        steps:
          - name: login
            request: {method: POST, path: /api/token/}
            arguments:
              - {name: username, value: '"agent"'}
              - {name: password, value: $secrets.password}
        headers: {Authorization: '"Token " + $steps.login.token'}

  openapi:
    path: /api/schema/
    include:
      - operationIds: [customers_list, customers_retrieve, customers_create, customers_partial_update]
    overrides:
      customers_list:
        pagination: {type: page, items: .results, next: .next}

  tools:
    - name: rename_customer
      description: Changes the name of the customer with this email address.
      arguments:
        - {name: email, required: true}
        - {name: name, required: true}
      steps:
        - name: found
          request: {path: /api/customers/}
          arguments: [{name: search, value: $args.email}]
          pagination: {type: page, items: .results, next: .next}
          # A search also finds addresses that only contain this one.
          response:
            transform: first(.[] | select(.email == $args.email)) // error("no customer has this address")
        - name: saved
          request: {method: PATCH, path: "/api/customers/{id}/"}
          arguments: [{name: id, value: $steps.found.id}, {name: name}]
          response: {errorWhen: $status != 200 or .id == null}
      response: {transform: "{id, name, was: $steps.found.name}"}

  access:
    clients:
      - {name: agent, apiKeyRef: {name: django-rest, key: agent}, tools: ["*"]}
