# The bucket `files` of an S3 server. To try it, make the folder data/files and run
#   rclone serve s3 data --auth-key example-access-key,example-secret-key
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: s3
stringData:
  access-key-id: example-access-key
  secret-access-key: example-secret-key
  key: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: s3
spec:
  targetRef: {kind: Deployment, name: s3}
  upstream:
    url: http://127.0.0.1:8080
    auth:
      awsSigV4:
        region: us-east-1
        service: s3
        accessKeyIdRef: {name: s3, key: access-key-id}
        secretAccessKeyRef: {name: s3, key: secret-access-key}

  tools:
    - name: list_objects
      description: Lists up to 1,000 objects. If there are more, `next` is the `page` to ask for.
      request: {path: "/files?list-type=2"}
      arguments:
        - {name: prefix, description: What their keys start with}
        - {name: page, as: continuation-token}
      response:
        format: xml
        errorWhen: $status != 200 or .ListBucketResult == null
        transform: |
          .ListBucketResult
          | {objects: [.Contents | toarray[] | {key: .Key, bytes: (.Size | tonumber)}], next: .NextContinuationToken}

    - name: get_object
      description: Reads an object.
      request: {path: "/files/{+key}"}
      arguments:
        - {name: key}
      response: {errorWhen: 'select($headers.etag == null) | "The answer is not an object of the bucket."'}

    - name: put_object
      description: Stores text under a key, in place of what was there.
      request: {method: PUT, path: "/files/{+key}", contentType: text}
      arguments:
        - {name: key}
        - {name: text, required: true, wholeBody: true}
      response: {errorWhen: 'select($headers.etag == null) | "The service did not store the object."'}

  access:
    clients:
      - {name: agent, apiKeyRef: {name: s3, key: key}, tools: ["*"]}
