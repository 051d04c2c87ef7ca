# yaml-language-server: $schema=../../../schemas/outrigger.json
# outrigger test -f examples/s3/connection.yaml examples/s3/tests/tools.yaml
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpTest
metadata: {name: s3}
spec:
  connection: s3
  cases:
    - name: one object is still a list
      tool: list_objects
      upstream:
        - request: {path: "/files?list-type=2"}
          headers: {content-type: text/xml}
          body: <ListBucketResult><Contents><Key>2024/Q1 report.txt</Key><Size>5</Size></Contents></ListBucketResult>
      expect: {result: {objects: [{key: 2024/Q1 report.txt, bytes: 5}], next: null}}

    - name: a key keeps its slashes
      tool: put_object
      arguments: {key: 2024/Q1 report.txt, text: hello}
      upstream:
        - request: {method: PUT, path: /files/2024/Q1%20report.txt, body: hello}
          headers: {etag: '"5d41"'}
      expect: {that: 'startswith("Success")'}
