# yaml-language-server: $schema=../../../schemas/outrigger.json
# outrigger test -f examples/django-admin/connection.yaml examples/django-admin/tests/tools.yaml
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpTest
metadata: {name: django-admin}
spec:
  connection: django-admin
  cases:
    - name: reads customers from the admin's table
      tool: list_customers
      arguments: {search: Birch}
      upstream:
        - request: {path: /admin/office/customer/, query: {q: Birch}}
          headers: {content-type: text/html; charset=utf-8}
          body: |
            <!DOCTYPE html>
            <div id="changelist"><table id="result_list"><tr>
              <td><input type="checkbox" class="action-select" value="2"></td>
              <th class="field-name"><a>Birch &amp; Söhne</a></th>
              <td class="field-email">office@birch.example</td>
            </tr></table></div>
      expect: {result: [{id: 2, name: Birch & Söhne, email: office@birch.example}]}

    - name: a redirect to the list means that it was added
      tool: add_customer
      arguments: {name: Dune, email: office@dune.example}
      upstream:
        - request: {method: POST, path: /admin/office/customer/add/, body: name=Dune&email=office%40dune.example}
          status: 302
          headers: {location: /admin/office/customer/}
      expect: {result: {added: true}}

    - name: the form again means that it was not
      tool: add_customer
      arguments: {name: Dune, email: office@dune.example}
      upstream:
        - request: {method: POST, path: /admin/office/customer/add/}
          headers: {content-type: text/html; charset=utf-8}
          body: <!DOCTYPE html><ul class="errorlist"><li>Customer with this Email already exists.</li></ul>
      expect: {isError: true, that: 'contains("already exists")'}
