# Django's admin, which has only web pages and forms. tests/e2e/recipes/office.py is such a site.
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: django-admin
stringData:
  password: example-django-password
  agent: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: django-admin
spec:
  targetRef: {kind: Deployment, name: django-admin}
  upstream:
    url: http://127.0.0.1:8000/admin
    secrets: {password: {name: django-admin, key: password}}
    auth:
      login:
        steps:
          - {name: page, request: {path: /login/}}
          - name: session
            request: {method: POST, path: "/login/?next=/admin/", contentType: form}
            arguments:
              - {name: username, value: '"agent"'}
              - {name: password, value: $secrets.password}
              - name: csrfmiddlewaretoken
                value: $steps.page | css("input[name=csrfmiddlewaretoken]")[0].attributes.value
            # A wrong password is a 200 with the form again.
            response: {errorWhen: 'css(".errornote")[0].text'}
        headers: {X-CSRFToken: $cookies.csrftoken}
        expiredWhen: $headers.location // "" | startswith("/admin/login/")

  tools:
    - name: list_customers
      description: Lists the first hundred customers that match.
      request: {path: /office/customer/}
      arguments:
        - {name: search, as: q, description: Words in the name or the email address}
      response:
        errorWhen: if $status != 200 or css("#changelist") == [] then "The page has no list." else null end
        transform: |
          css("#result_list tbody tr")
          | map({
              id: (css(".action-select")[0].attributes.value | tonumber),
              name: css(".field-name")[0].text,
              email: css(".field-email")[0].text
            })

    - name: add_customer
      description: Adds a customer.
      request: {method: POST, path: /office/customer/add/, contentType: form}
      arguments:
        - {name: name, required: true}
        - {name: email, required: true}
      # The admin redirects to the list once it has saved, and otherwise shows the form with its errors.
      response:
        acceptStatus: [302]
        errorWhen: |
          if $status != 302 then "Not saved. " + ([strings | css(".errorlist li")[].text] | join(" "))
          else $headers.location | select(. != "/admin/office/customer/") | "Redirected to \(.)" end
        transform: '{added: ($status == 302)}'

    - name: rename_customer
      description: Changes a customer's name.
      arguments:
        - {name: id, type: integer, required: true}
        - {name: name, required: true}
      steps:
        # A form is saved whole, so the other fields are sent back as they are.
        - name: form
          request: {path: "/office/customer/{id}/change/"}
          arguments: [{name: id}]
          response: {followRedirects: false}
        - name: saved
          request: {method: POST, path: "/office/customer/{id}/change/", contentType: form}
          arguments:
            - {name: id}
            - {name: name}
            - {name: email, required: true, value: '$steps.form | css("#id_email")[0].attributes.value'}
            - {name: owner, value: '$steps.form | css("#id_owner :checked")[0].attributes.value'}
          response:
            acceptStatus: [302]
            errorWhen: |
              if $status != 302 then "Not saved. " + ([strings | css(".errorlist li")[].text] | join(" "))
              else $headers.location | select(. != "/admin/office/customer/") | "Redirected to \(.)" end
      response: {transform: "$args"}

  access:
    clients:
      - {name: agent, apiKeyRef: {name: django-admin, key: agent}, tools: ["*"]}
