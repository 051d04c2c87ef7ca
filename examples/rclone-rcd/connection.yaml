# rclone's remote control, `rclone rcd`, with a remote named files. A copy is a job, which the tool waits for.
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: rclone
stringData:
  password: example-rclone-password
  agent: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: rclone
spec:
  targetRef: {kind: Deployment, name: rclone}
  upstream:
    url: http://127.0.0.1:5572
    auth:
      basic: {username: agent, passwordRef: {name: rclone, key: password}}

  tools:
    - name: list_files
      description: Lists a folder.
      effect: read
      request: {method: POST, path: /operations/list}
      arguments:
        - {name: fs, value: '"files:"'}
        - {name: folder, as: remote, required: true, schema: {pattern: '^[\w-]+(/[\w-]+)*$'}}
      response:
        errorWhen: $status != 200 or .list == null
        transform: ".list | map({name: .Name, size: .Size})"

    - name: copy_folder
      description: Copies a folder's files into another, and waits until that is done.
      timeout: 10m
      arguments:
        - {name: from, required: true, schema: {pattern: '^[\w-]+(/[\w-]+)*$'}}
        - {name: to, required: true, schema: {pattern: '^[\w-]+(/[\w-]+)*$'}}
      steps:
        - name: job
          request: {method: POST, path: /sync/copy}
          arguments:
            - {name: srcFs, value: '"files:" + $args.from'}
            - {name: dstFs, value: '"files:" + $args.to'}
            - {name: _async, value: true}
          response: {errorWhen: $status != 200 or .jobid == null}
        - name: ended
          effect: read
          request: {method: POST, path: /job/status}
          arguments: [{name: jobid, value: $steps.job.jobid}]
          until: {condition: .finished, every: 250ms}
      response:
        errorWhen: select(.success | not).error
        transform: "{success, seconds: .duration}"

  access:
    clients:
      - {name: agent, apiKeyRef: {name: rclone, key: agent}, tools: ["*"]}
