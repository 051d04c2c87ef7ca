kind: McpConnection
metadata: {name: fuzz}
spec:
  upstream: {url: "http://127.0.0.1/api", timeout: 5s, auth: {bearer: {secretRef: {name: s, key: k}}}}
  tools:
    - name: form
      request: &post {method: POST, path: "/{p}/end?fixed=1", contentType: form}
      arguments: &arguments
        - {name: p, type: any}
        - {name: q, type: any, in: query}
        - {name: d, type: any, in: query, style: deepObject}
        - {name: h, type: any, in: header}
        - {name: c, type: any, in: cookie}
        - {name: b, type: any}
    - {name: multipart, request: {<<: *post, contentType: multipart}, arguments: *arguments}
    - {name: xml, request: {<<: *post, contentType: xml}, arguments: *arguments}
  resources:
    - {name: r, uri: "kb://{space}/{+path}.md{?lang}", request: {path: "/{space}/{path}"}, poll: 1s}
  openapi: {path: /openapi.json, include: [{}]}
  access:
    clients: [{name: c, claims: {groups: [a]}, tools: ["f*"]}]
    oidc: {issuer: "https://login.example", audience: a}
---
{"kind": "Secret", "metadata": {"name": "s"}, "data": {"k": "dG9rZW4="}}
