# Transmission, which answers 409 until a request repeats the session id that came with such an answer.
# The Secret values are public: replace them for anything but a trial.
apiVersion: v1
kind: Secret
metadata:
  name: transmission
stringData:
  password: example-transmission-password
  agent: example-agent-key
---
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: transmission
spec:
  targetRef: {kind: Deployment, name: transmission}
  upstream:
    url: http://127.0.0.1:9091/transmission
    secrets: {password: {name: transmission, key: password}}
    auth:
      login:
        steps:
          - name: handshake
            request: {path: /rpc}
            arguments:
              - {name: Authorization, in: header, value: '"Basic " + ("agent:" + $secrets.password | @base64)'}
            response:
              acceptStatus: [409]
              transform: $headers["x-transmission-session-id"]
        headers:
          Authorization: '"Basic " + ("agent:" + $secrets.password | @base64)'
          X-Transmission-Session-Id: $steps.handshake
        expiredWhen: $status == 409

  tools:
    - name: list_torrents
      description: Lists the torrents.
      effect: read
      request:
        method: POST
        path: /rpc
        body: '{method: "torrent-get", arguments: {fields: ["hashString", "name", "percentDone"]}}'
      response:
        errorWhen: $status != 200 or .result != "success"
        transform: .arguments.torrents

    - name: add_torrent
      description: Adds a torrent, paused.
      arguments:
        - {name: magnet, description: Its magnet link, required: true, schema: {pattern: "^magnet:"}}
      request:
        method: POST
        path: /rpc
        body: '{method: "torrent-add", arguments: {filename: $args.magnet, paused: true}}'
      response:
        errorWhen: $status != 200 or .result != "success"
        transform: .arguments

  access:
    clients:
      - {name: agent, apiKeyRef: {name: transmission, key: agent}, tools: ["*"]}
