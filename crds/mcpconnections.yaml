# Made from crds/src by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mcpconnections.mcp.outrigger.dev
spec:
  group: mcp.outrigger.dev
  names:
    kind: McpConnection
    plural: mcpconnections
    shortNames:
    - mcpc
    singular: mcpconnection
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.tools
      name: Tools
      type: integer
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .status.pods.current
      name: Current
      priority: 1
      type: integer
    - jsonPath: .status.pods.total
      name: Pods
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Offers a service to AI agents as MCP tools and resources.
        properties:
          spec:
            description: What to offer to agents, from which service, and to whom.
            properties:
              access:
                description: Who may call, and what. Without it, nobody may.
                properties:
                  allowedOrigins:
                    description: |-
                      The web origins, such as `https://app.example.com`, whose pages may call. Any other `Origin`
                      gets 403.
                    items:
                      type: string
                    type: array
                  clients:
                    description: Who may call.
                    items:
                      properties:
                        apiKeyRef:
                          description: 'The Secret key that holds its API key, which it sends as `Authorization: Bearer`.'
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The object's name. It must be in the connection's namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        claims:
                          description: |-
                            Matches a token from `access.oidc` that has all these claims. A claim that is a list matches
                            if it contains the value, and a dotted name reaches into an object.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: The name under which its calls are audited.
                          type: string
                        prompts:
                          description: Prompt names or globs, for an MCP upstream.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resource names or URIs, or globs of either.
                          items:
                            type: string
                          type: array
                        roles:
                          description: The roles that it holds.
                          items:
                            type: string
                          type: array
                        serviceAccount:
                          description: |-
                            The ServiceAccount whose token it sends, for the audience
                            `mcp.outrigger.dev/{namespace}/{name}` of this connection.
                          nullable: true
                          properties:
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: 'Its namespace. Default: the connection''s.'
                              nullable: true
                              type: string
                          required:
                          - name
                          type: object
                        tools:
                          description: Tool names, or globs such as `list_*`.
                          items:
                            type: string
                          type: array
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of apiKeyRef, serviceAccount, claims
                        rule: '(has(self.apiKeyRef) ? 1 : 0) + (has(self.serviceAccount) ? 1 : 0) + (has(self.claims) ? 1 : 0) == 1'
                    maxItems: 5000
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  oidc:
                    description: Accepts OAuth bearer tokens (JWTs) from this issuer.
                    nullable: true
                    properties:
                      allowPlaintext:
                        description: 'Allows http to an issuer other than loopback. Default: false.'
                        type: boolean
                      audience:
                        description: What a token's `aud` must contain. Give each connection its own, usually its URL.
                        type: string
                      caRef:
                        description: The Secret key that holds the issuer's CA certificates, as PEM, in place of the public ones.
                        nullable: true
                        properties:
                          key:
                            description: The key within its data.
                            type: string
                          name:
                            description: The object's name. It must be in the connection's namespace.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      issuer:
                        description: |-
                          The issuer's URL, exactly as in a token's `iss`. It must be https, except on loopback or with
                          `allowPlaintext`.
                        type: string
                      jwksUrl:
                        description: 'Where the issuer''s keys are. Default: found by discovery.'
                        nullable: true
                        type: string
                      rolesClaim:
                        description: 'The claim that lists the caller''s roles, such as `roles` or `realm_access.roles`. Default: none.'
                        nullable: true
                        type: string
                      scopes:
                        description: The scopes that clients are told to ask for.
                        items:
                          type: string
                        type: array
                    required:
                    - audience
                    - issuer
                    type: object
                  public:
                    description: What anyone may use, with no credential.
                    properties:
                      prompts:
                        description: Prompt names or globs, for an MCP upstream.
                        items:
                          type: string
                        type: array
                      resources:
                        description: Resource names or URIs, or globs of either.
                        items:
                          type: string
                        type: array
                      tools:
                        description: Tool names, or globs such as `list_*`.
                        items:
                          type: string
                        type: array
                    type: object
                  roles:
                    description: Named grants that clients and tokens can hold.
                    items:
                      properties:
                        name:
                          description: The name that `clients[].roles` and `oidc.rolesClaim` refer to.
                          type: string
                        prompts:
                          description: Prompt names or globs, for an MCP upstream.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resource names or URIs, or globs of either.
                          items:
                            type: string
                          type: array
                        tools:
                          description: Tool names, or globs such as `list_*`.
                          items:
                            type: string
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  trustUpstreamPublicTools:
                    description: 'Lets an MCP upstream make its own tools public through their `_meta`. Default: false.'
                    type: boolean
                type: object
              audit:
                description: What the audit log holds.
                properties:
                  arguments:
                    description: 'Adds the values of each call''s arguments to its audit line. Default: false.'
                    type: boolean
                type: object
              enabled:
                description: 'When false, callers get 503 and nothing restarts. Default: true.'
                nullable: true
                type: boolean
              externalUrl:
                description: |-
                  The address at which clients reach this connection through an Ingress or Gateway, such as
                  `https://shop.example.com/mcp`. OAuth discovery names it.
                nullable: true
                type: string
              instructions:
                description: Tells the model what this service is for.
                nullable: true
                type: string
              limits:
                description: Rates and sizes. Each applies to one replica.
                properties:
                  connection:
                    description: 'The rate of calls and reads from all callers together. Default: unlimited.'
                    nullable: true
                    properties:
                      per:
                        description: The period, such as `1s` or `1m`.
                        type: string
                      requests:
                        description: How many requests are allowed in each period. All of them may come at once.
                        format: uint32
                        minimum: 0.0
                        type: integer
                    required:
                    - per
                    - requests
                    type: object
                  perCaller:
                    description: |-
                      The rate of calls and reads from one caller. Anonymous callers are told apart by their
                      address. Default: unlimited.
                    nullable: true
                    properties:
                      per:
                        description: The period, such as `1s` or `1m`.
                        type: string
                      requests:
                        description: How many requests are allowed in each period. All of them may come at once.
                        format: uint32
                        minimum: 0.0
                        type: integer
                    required:
                    - per
                    - requests
                    type: object
                  responseBytes:
                    description: 'The largest upstream body that is read, after decompression. Default: 8 MiB; at most 32 MiB.'
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  resultBytes:
                    description: 'The size at which a result is cut, with a note to the model. Default: 1 MiB.'
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
              mcp:
                description: Hides or adjusts the tools of an upstream whose protocol is MCP.
                nullable: true
                properties:
                  exclude:
                    description: Tools whose name matches one of these globs are hidden.
                    items:
                      type: string
                    type: array
                  include:
                    description: 'Only tools whose name matches one of these globs are offered. Default: all.'
                    items:
                      type: string
                    nullable: true
                    type: array
                  overrides:
                    additionalProperties:
                      properties:
                        confirm:
                          description: 'Asks the human before each call, showing the arguments. Default: false.'
                          type: boolean
                        timeout:
                          description: 'How long a call may take. Default: `upstream.timeout`.'
                          nullable: true
                          type: string
                      type: object
                    description: Settings for single tools, by name.
                    type: object
                type: object
              openapi:
                description: Imports tools from an OpenAPI or Swagger document.
                nullable: true
                properties:
                  configMapRef:
                    description: The ConfigMap key that holds the document. Gzip it into `binaryData` if it passes 1 MiB.
                    nullable: true
                    properties:
                      key:
                        description: The key within its data.
                        type: string
                      name:
                        description: The object's name. It must be in the connection's namespace.
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  discovery:
                    description: |-
                      list shows every imported tool. search shows a few tools that find, describe and call them,
                      which suits a large API. Default: list.
                    enum:
                    - list
                    - search
                    type: string
                  exclude:
                    description: An operation is left out if it matches one of these.
                    items:
                      description: Matches an operation that matches every list that is set.
                      properties:
                        methods:
                          description: It has one of these methods.
                          items:
                            enum:
                            - GET
                            - HEAD
                            - OPTIONS
                            - POST
                            - PUT
                            - PATCH
                            - DELETE
                            - get
                            - head
                            - options
                            - post
                            - put
                            - patch
                            - delete
                            type: string
                          type: array
                        operationIds:
                          description: Its operation id or tool name matches one of these globs.
                          items:
                            type: string
                          type: array
                        paths:
                          description: 'Its path matches one of these globs: `*` stays within a segment, and `**` crosses them.'
                          items:
                            type: string
                          type: array
                        tags:
                          description: It has one of these tags.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  include:
                    description: 'An operation is imported if it matches one of these. Default: every GET; `[{}]` is everything.'
                    items:
                      description: Matches an operation that matches every list that is set.
                      properties:
                        methods:
                          description: It has one of these methods.
                          items:
                            enum:
                            - GET
                            - HEAD
                            - OPTIONS
                            - POST
                            - PUT
                            - PATCH
                            - DELETE
                            - get
                            - head
                            - options
                            - post
                            - put
                            - patch
                            - delete
                            type: string
                          type: array
                        operationIds:
                          description: Its operation id or tool name matches one of these globs.
                          items:
                            type: string
                          type: array
                        paths:
                          description: 'Its path matches one of these globs: `*` stays within a segment, and `**` crosses them.'
                          items:
                            type: string
                          type: array
                        tags:
                          description: It has one of these tags.
                          items:
                            type: string
                          type: array
                      type: object
                    nullable: true
                    type: array
                  overrides:
                    additionalProperties:
                      properties:
                        cache:
                          description: Keeps the results of a read for a while.
                          nullable: true
                          properties:
                            ttl:
                              description: How long a result is kept, such as `5s`. A write through the connection ends it sooner.
                              type: string
                          required:
                          - ttl
                          type: object
                        confirm:
                          description: 'Asks the human before each call, showing the arguments. Default: false.'
                          type: boolean
                        description:
                          description: Replaces the document's description.
                          nullable: true
                          type: string
                        effect:
                          description: 'read, write or destructive. Default: by the method.'
                          enum:
                          - read
                          - write
                          - destructive
                          - null
                          nullable: true
                          type: string
                        meta:
                          description: Published as the tool's `_meta`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Another name for the tool.
                          nullable: true
                          type: string
                        outputSchema:
                          description: The JSON Schema of the result, whose root is an object.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        pagination:
                          description: Fetches the pages of a list and joins them.
                          nullable: true
                          properties:
                            items:
                              description: 'A jq expression that gives a page''s items as an array. Default: `.`'
                              nullable: true
                              type: string
                            maxPages:
                              description: 'How many pages one call fetches. The result says when more remain. Default: 10; at most 100.'
                              format: uint16
                              maximum: 65535.0
                              minimum: 0.0
                              nullable: true
                              type: integer
                            next:
                              description: A jq expression that gives the next cursor or URL, and null on the last page.
                              nullable: true
                              type: string
                            parameter:
                              description: 'The query parameter that carries the cursor, page number or offset. Default: the type''s name.'
                              nullable: true
                              type: string
                            start:
                              description: 'The number of the first page or offset. Default: 1 for page, 0 for offset.'
                              format: uint32
                              minimum: 0.0
                              nullable: true
                              type: integer
                            type:
                              description: |-
                                How the next page is found: link (the Link header, or the URL that `next` gives), cursor, page
                                or offset.
                              enum:
                              - link
                              - cursor
                              - page
                              - offset
                              type: string
                          required:
                          - type
                          type: object
                        response:
                          description: How the upstream's answer becomes the result.
                          nullable: true
                          properties:
                            charset:
                              description: |-
                                The body's character set, such as `windows-1252`, whatever it claims. Default: the one that it
                                declares, else UTF-8.
                              nullable: true
                              type: string
                            delimiter:
                              description: 'The character between the fields of a CSV body. Default: a comma.'
                              nullable: true
                              type: string
                            errorWhen:
                              description: |-
                                A jq expression that finds an error in a 2xx answer. Any value but null or false becomes an
                                error result that carries it.
                              nullable: true
                              type: string
                            format:
                              description: |-
                                Reads the body as json, xml, csv, text or binary, whatever it claims to be. Default: by its
                                Content-Type.
                              enum:
                              - json
                              - xml
                              - csv
                              - text
                              - binary
                              - null
                              nullable: true
                              type: string
                            pretty:
                              description: 'Indents JSON results. Default: false.'
                              type: boolean
                            transform:
                              description: |-
                                A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                                `$headers` are bound.
                              nullable: true
                              type: string
                          type: object
                        timeout:
                          description: 'How long a call may take. Default: `upstream.timeout`.'
                          nullable: true
                          type: string
                        title:
                          description: A name for people.
                          nullable: true
                          type: string
                      type: object
                    description: Settings for single tools, by operation id or tool name.
                    type: object
                  path:
                    description: Where the upstream serves its document, from its origin, such as `/swagger.json`.
                    nullable: true
                    type: string
                  refresh:
                    description: 'How often the document at `path` is fetched again. Default: 5m.'
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of path, configMapRef
                  rule: '(has(self.path) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) == 1'
              resources:
                description: Read-only data, addressed by URI.
                items:
                  properties:
                    cache:
                      description: Keeps the content for a while.
                      nullable: true
                      properties:
                        ttl:
                          description: How long a result is kept, such as `5s`. A write through the connection ends it sooner.
                          type: string
                      required:
                      - ttl
                      type: object
                    description:
                      description: Tells the model what the resource holds.
                      nullable: true
                      type: string
                    mimeType:
                      description: 'The content''s media type. Default: the type of the result.'
                      nullable: true
                      type: string
                    name:
                      description: 'The name that grants refer to: 1 to 64 letters, digits, `_` or `-`.'
                      type: string
                    pagination:
                      description: Fetches the pages of a list and joins them.
                      nullable: true
                      properties:
                        items:
                          description: 'A jq expression that gives a page''s items as an array. Default: `.`'
                          nullable: true
                          type: string
                        maxPages:
                          description: 'How many pages one call fetches. The result says when more remain. Default: 10; at most 100.'
                          format: uint16
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        next:
                          description: A jq expression that gives the next cursor or URL, and null on the last page.
                          nullable: true
                          type: string
                        parameter:
                          description: 'The query parameter that carries the cursor, page number or offset. Default: the type''s name.'
                          nullable: true
                          type: string
                        start:
                          description: 'The number of the first page or offset. Default: 1 for page, 0 for offset.'
                          format: uint32
                          minimum: 0.0
                          nullable: true
                          type: integer
                        type:
                          description: |-
                            How the next page is found: link (the Link header, or the URL that `next` gives), cursor, page
                            or offset.
                          enum:
                          - link
                          - cursor
                          - page
                          - offset
                          type: string
                      required:
                      - type
                      type: object
                    poll:
                      description: |-
                        How often to look for a change while a client is subscribed, such as `10s`. Without it,
                        subscribers are not told of changes.
                      nullable: true
                      type: string
                    request:
                      description: The GET request that reads it.
                      nullable: true
                      properties:
                        body:
                          description: A jq expression over `$args` whose value is sent in place of the body arguments.
                          nullable: true
                          type: string
                        contentType:
                          description: |-
                            How the body is written: json, form, multipart, xml, text, or a media type such as
                            `application/soap+xml`. Default: json.
                          nullable: true
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: |-
                            Fixed headers for this request, such as `Accept` or `SOAPAction`. Secrets go in
                            `upstream.headers`.
                          type: object
                        method:
                          description: 'The HTTP method. Default: GET.'
                          enum:
                          - GET
                          - HEAD
                          - OPTIONS
                          - POST
                          - PUT
                          - PATCH
                          - DELETE
                          - get
                          - head
                          - options
                          - post
                          - put
                          - patch
                          - delete
                          type: string
                        path:
                          description: |-
                            Added to `upstream.url`. `{name}` stands for an argument, and a fixed query may follow, as in
                            `/orders/{id}?expand=lines`.
                          type: string
                      required:
                      - path
                      type: object
                    response:
                      description: How the upstream's answer becomes the content.
                      properties:
                        charset:
                          description: |-
                            The body's character set, such as `windows-1252`, whatever it claims. Default: the one that it
                            declares, else UTF-8.
                          nullable: true
                          type: string
                        delimiter:
                          description: 'The character between the fields of a CSV body. Default: a comma.'
                          nullable: true
                          type: string
                        errorWhen:
                          description: |-
                            A jq expression that finds an error in a 2xx answer. Any value but null or false becomes an
                            error result that carries it.
                          nullable: true
                          type: string
                        format:
                          description: |-
                            Reads the body as json, xml, csv, text or binary, whatever it claims to be. Default: by its
                            Content-Type.
                          enum:
                          - json
                          - xml
                          - csv
                          - text
                          - binary
                          - null
                          nullable: true
                          type: string
                        pretty:
                          description: 'Indents JSON results. Default: false.'
                          type: boolean
                        transform:
                          description: |-
                            A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                            `$headers` are bound.
                          nullable: true
                          type: string
                      type: object
                    text:
                      description: Fixed content, in place of a request.
                      nullable: true
                      type: string
                    timeout:
                      description: 'How long a read may take. Default: `upstream.timeout`.'
                      nullable: true
                      type: string
                    title:
                      description: A name for people.
                      nullable: true
                      type: string
                    uri:
                      description: |-
                        A fixed URI, or a template such as `knowledge-base://articles/{id}`. Each variable goes in the
                        request's path if it is named there, else in its query.
                      type: string
                  required:
                  - name
                  - uri
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of request, text
                    rule: '(has(self.request) ? 1 : 0) + (has(self.text) ? 1 : 0) == 1'
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              sidecar:
                description: How the sidecar runs.
                properties:
                  adminPort:
                    description: 'The port that serves /healthz, /metrics and /status. Default: the first free one after `port`.'
                    format: uint16
                    maximum: 65535.0
                    minimum: 1024.0
                    nullable: true
                    type: integer
                  port:
                    description: 'The port that serves MCP in the pod. Default: the first free one from 8765.'
                    format: uint16
                    maximum: 65535.0
                    minimum: 1024.0
                    nullable: true
                    type: integer
                  replicas:
                    description: 'The size of the proxy''s own Deployment. Only without `targetRef`. Default: 1.'
                    format: uint16
                    maximum: 65535.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  resources:
                    description: The sidecar's CPU and memory, in place of the chart's `sidecar.resources`.
                    properties:
                      limits:
                        description: 'The most that it may use. Default: no limit.'
                        properties:
                          cpu:
                            description: CPU, from 10m to 64.
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a quantity from 10m to 64
                              rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('10m')) && !quantity(string(self)).isGreaterThan(quantity('64'))
                          memory:
                            description: Memory, from 32Mi to 64Gi.
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a quantity from 32Mi to 64Gi
                              rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('32Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Gi'))
                        type: object
                      requests:
                        description: 'What the scheduler reserves. Default: 10m of CPU and 32Mi of memory.'
                        properties:
                          cpu:
                            description: CPU, from 0 to 2.
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a quantity from 0 to 2
                              rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('2'))
                          memory:
                            description: Memory, from 0 to 2Gi.
                            nullable: true
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a quantity from 0 to 2Gi
                              rule: isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('2Gi'))
                        type: object
                    type: object
                  tls:
                    description: Serves MCP over TLS, on port 443 of the Service.
                    nullable: true
                    properties:
                      secretRef:
                        description: The certificate and its key. A renewed certificate is used with no restart.
                        properties:
                          name:
                            description: The Secret's name. It needs the keys `tls.crt` and `tls.key`.
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                type: object
              targetRef:
                description: The workload whose pods get the sidecar. Without it, the proxy gets a Deployment of its own.
                nullable: true
                properties:
                  kind:
                    description: Deployment, StatefulSet or DaemonSet.
                    enum:
                    - Deployment
                    - StatefulSet
                    - DaemonSet
                    - deployment
                    - statefulset
                    - daemonset
                    type: string
                  name:
                    description: The workload's name, in the connection's namespace.
                    type: string
                required:
                - kind
                - name
                type: object
              tools:
                description: Tools mapped by hand, each to one HTTP request.
                items:
                  properties:
                    arguments:
                      description: What the model may pass. Any other argument is refused.
                      items:
                        properties:
                          as:
                            description: 'The name on the wire. Default: `name`.'
                            nullable: true
                            type: string
                          default:
                            description: The value that is sent when the model passes none.
                            x-kubernetes-preserve-unknown-fields: true
                          description:
                            description: Tells the model what to pass.
                            nullable: true
                            type: string
                          explode:
                            description: 'Whether each item is a parameter of its own, as in OpenAPI. Default: true for the form style.'
                            nullable: true
                            type: boolean
                          in:
                            description: |-
                              path, query, header, cookie, body, or none for an argument that only expressions see. Default:
                              path for a name in the path, else query for GET, HEAD and DELETE, else body.
                            enum:
                            - path
                            - query
                            - header
                            - cookie
                            - body
                            - none
                            - null
                            nullable: true
                            type: string
                          name:
                            description: 'The name that the model uses: 1 to 64 letters, digits, `_`, `.` or `-`.'
                            type: string
                          required:
                            description: 'Whether the model must pass it. A path argument with no default always is. Default: false.'
                            type: boolean
                          schema:
                            description: 'More JSON Schema for the value, such as `{minimum: 0}` or `{enum: [a, b]}`.'
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          style:
                            description: |-
                              How an array or object is written outside a JSON body, as in OpenAPI; json writes it as JSON
                              text. Default: simple in a path or header, else form.
                            enum:
                            - form
                            - simple
                            - label
                            - matrix
                            - spaceDelimited
                            - pipeDelimited
                            - tabDelimited
                            - deepObject
                            - json
                            - spacedelimited
                            - pipedelimited
                            - tabdelimited
                            - deepobject
                            - null
                            nullable: true
                            type: string
                          type:
                            description: |-
                              string, integer, number, boolean, array, object, or any to leave it to `schema`. Default: the
                              type in `schema`, else string.
                            enum:
                            - string
                            - integer
                            - number
                            - boolean
                            - array
                            - object
                            - any
                            - null
                            nullable: true
                            type: string
                          wholeBody:
                            description: 'Makes the value the whole body instead of one of its fields. Default: false.'
                            type: boolean
                        required:
                        - name
                        type: object
                      maxItems: 1000
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    cache:
                      description: Keeps the results of a read for a while.
                      nullable: true
                      properties:
                        ttl:
                          description: How long a result is kept, such as `5s`. A write through the connection ends it sooner.
                          type: string
                      required:
                      - ttl
                      type: object
                    confirm:
                      description: 'Asks the human before each call, showing the arguments. Default: false.'
                      type: boolean
                    description:
                      description: Tells the model what the tool does and when to use it.
                      nullable: true
                      type: string
                    effect:
                      description: |-
                        read, write or destructive. Only reads are retried, cached and paginated. Default: read for GET
                        and HEAD, destructive for DELETE, else write.
                      enum:
                      - read
                      - write
                      - destructive
                      - null
                      nullable: true
                      type: string
                    meta:
                      description: Published as the tool's `_meta`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: 'The name that the model calls: 1 to 64 letters, digits, `_` or `-`.'
                      type: string
                    outputSchema:
                      description: |-
                        The JSON Schema of the result, whose root is an object. With it, results carry
                        `structuredContent`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    pagination:
                      description: Fetches the pages of a list and joins them.
                      nullable: true
                      properties:
                        items:
                          description: 'A jq expression that gives a page''s items as an array. Default: `.`'
                          nullable: true
                          type: string
                        maxPages:
                          description: 'How many pages one call fetches. The result says when more remain. Default: 10; at most 100.'
                          format: uint16
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        next:
                          description: A jq expression that gives the next cursor or URL, and null on the last page.
                          nullable: true
                          type: string
                        parameter:
                          description: 'The query parameter that carries the cursor, page number or offset. Default: the type''s name.'
                          nullable: true
                          type: string
                        start:
                          description: 'The number of the first page or offset. Default: 1 for page, 0 for offset.'
                          format: uint32
                          minimum: 0.0
                          nullable: true
                          type: integer
                        type:
                          description: |-
                            How the next page is found: link (the Link header, or the URL that `next` gives), cursor, page
                            or offset.
                          enum:
                          - link
                          - cursor
                          - page
                          - offset
                          type: string
                      required:
                      - type
                      type: object
                    request:
                      description: The HTTP request that a call makes.
                      properties:
                        body:
                          description: A jq expression over `$args` whose value is sent in place of the body arguments.
                          nullable: true
                          type: string
                        contentType:
                          description: |-
                            How the body is written: json, form, multipart, xml, text, or a media type such as
                            `application/soap+xml`. Default: json.
                          nullable: true
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: |-
                            Fixed headers for this request, such as `Accept` or `SOAPAction`. Secrets go in
                            `upstream.headers`.
                          type: object
                        method:
                          description: 'The HTTP method. Default: GET.'
                          enum:
                          - GET
                          - HEAD
                          - OPTIONS
                          - POST
                          - PUT
                          - PATCH
                          - DELETE
                          - get
                          - head
                          - options
                          - post
                          - put
                          - patch
                          - delete
                          type: string
                        path:
                          description: |-
                            Added to `upstream.url`. `{name}` stands for an argument, and a fixed query may follow, as in
                            `/orders/{id}?expand=lines`.
                          type: string
                      required:
                      - path
                      type: object
                    response:
                      description: How the upstream's answer becomes the result.
                      properties:
                        charset:
                          description: |-
                            The body's character set, such as `windows-1252`, whatever it claims. Default: the one that it
                            declares, else UTF-8.
                          nullable: true
                          type: string
                        delimiter:
                          description: 'The character between the fields of a CSV body. Default: a comma.'
                          nullable: true
                          type: string
                        errorWhen:
                          description: |-
                            A jq expression that finds an error in a 2xx answer. Any value but null or false becomes an
                            error result that carries it.
                          nullable: true
                          type: string
                        format:
                          description: |-
                            Reads the body as json, xml, csv, text or binary, whatever it claims to be. Default: by its
                            Content-Type.
                          enum:
                          - json
                          - xml
                          - csv
                          - text
                          - binary
                          - null
                          nullable: true
                          type: string
                        pretty:
                          description: 'Indents JSON results. Default: false.'
                          type: boolean
                        transform:
                          description: |-
                            A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                            `$headers` are bound.
                          nullable: true
                          type: string
                      type: object
                    timeout:
                      description: 'How long a call may take. Default: `upstream.timeout`.'
                      nullable: true
                      type: string
                    title:
                      description: A name for people.
                      nullable: true
                      type: string
                  required:
                  - name
                  - request
                  type: object
                maxItems: 5000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              upstream:
                description: The service that calls go to.
                properties:
                  auth:
                    description: The credential that the upstream expects.
                    nullable: true
                    properties:
                      apiKey:
                        description: Sends a key in a header or query parameter.
                        nullable: true
                        properties:
                          in:
                            description: 'Where the key goes: header or query. Default: header.'
                            enum:
                            - header
                            - query
                            type: string
                          name:
                            description: The name of the header or query parameter.
                            type: string
                          secretRef:
                            description: The Secret key that holds the API key.
                            properties:
                              key:
                                description: The key within its data.
                                type: string
                              name:
                                description: The object's name. It must be in the connection's namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - name
                        - secretRef
                        type: object
                      basic:
                        description: 'Sends `Authorization: Basic`.'
                        nullable: true
                        properties:
                          passwordRef:
                            description: The Secret key that holds the password.
                            properties:
                              key:
                                description: The key within its data.
                                type: string
                              name:
                                description: The object's name. It must be in the connection's namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          username:
                            description: The user's name.
                            type: string
                        required:
                        - passwordRef
                        - username
                        type: object
                      bearer:
                        description: 'Sends `Authorization: Bearer`.'
                        nullable: true
                        properties:
                          secretRef:
                            description: The Secret key that holds the token.
                            properties:
                              key:
                                description: The key within its data.
                                type: string
                              name:
                                description: The object's name. It must be in the connection's namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                      oauth2:
                        description: Gets a bearer token with the OAuth2 client credentials grant.
                        nullable: true
                        properties:
                          audience:
                            description: The `audience` parameter, for issuers that need one.
                            nullable: true
                            type: string
                          clientAuth:
                            description: |-
                              How the client's secret is sent: basic (in the Authorization header) or post (in the form).
                              Default: basic.
                            enum:
                            - basic
                            - post
                            type: string
                          clientId:
                            description: The client's id.
                            type: string
                          clientSecretRef:
                            description: The Secret key that holds the client's secret.
                            properties:
                              key:
                                description: The key within its data.
                                type: string
                              name:
                                description: The object's name. It must be in the connection's namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          scopes:
                            description: The scopes to ask for.
                            items:
                              type: string
                            type: array
                          tokenUrl:
                            description: The token endpoint. `upstream.tls` applies to it too.
                            type: string
                        required:
                        - clientId
                        - clientSecretRef
                        - tokenUrl
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of bearer, basic, apiKey, oauth2
                      rule: '(has(self.bearer) ? 1 : 0) + (has(self.basic) ? 1 : 0) + (has(self.apiKey) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) == 1'
                  circuitBreaker:
                    description: 'Stops calling an upstream that keeps failing, until it has had a rest. Default: off.'
                    nullable: true
                    properties:
                      cooldown:
                        description: 'How long calls are refused before one is let through as a trial. Default: 10s.'
                        nullable: true
                        type: string
                      failures:
                        description: 'How many failures in a row (no answer, or 5xx) open the circuit. Default: 5.'
                        format: uint16
                        maximum: 65535.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                    type: object
                  forwardHeaders:
                    description: The caller's headers that are passed on. No others are.
                    items:
                      type: string
                    type: array
                  headers:
                    description: Headers added to every request. No argument or caller can replace them.
                    items:
                      properties:
                        name:
                          description: The header's name.
                          type: string
                        secretRef:
                          description: The Secret key that holds its value.
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The object's name. It must be in the connection's namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        value:
                          description: Its value, when that is no secret.
                          nullable: true
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of value, secretRef
                        rule: '(has(self.value) ? 1 : 0) + (has(self.secretRef) ? 1 : 0) == 1'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  healthPath:
                    description: 'A path on the upstream''s origin that answers 2xx when it is well. Default: a TCP connect.'
                    nullable: true
                    type: string
                  maxConcurrent:
                    description: |-
                      How many requests the upstream gets at once from one replica. Others wait their turn, within
                      their timeout. Default: unlimited.
                    format: uint16
                    maximum: 65535.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  protocol:
                    description: 'REST, or MCP for a service that already speaks it. Default: REST.'
                    enum:
                    - REST
                    - MCP
                    - rest
                    - mcp
                    type: string
                  retries:
                    description: |-
                      How many more times a read is tried after a failed connection, 429, 502, 503 or 504. A write
                      is never sent twice. Default: 2; at most 10.
                    format: uint8
                    maximum: 255.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  timeout:
                    description: 'How long a call may take, retries included. A tool may set its own. Default: 5m.'
                    nullable: true
                    type: string
                  tls:
                    description: How the connection to the upstream is secured.
                    properties:
                      allowPlaintext:
                        description: 'Allows http to a host other than loopback. Default: false.'
                        type: boolean
                      caRef:
                        description: The Secret key that holds the CA certificates to trust, as PEM, in place of the public ones.
                        nullable: true
                        properties:
                          key:
                            description: The key within its data.
                            type: string
                          name:
                            description: The object's name. It must be in the connection's namespace.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      clientCertRef:
                        description: The client certificate to present.
                        nullable: true
                        properties:
                          name:
                            description: The Secret's name. It needs the keys `tls.crt` and `tls.key`.
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  url:
                    description: |-
                      The base URL, such as `http://127.0.0.1:8080/api`. It must be https, except on loopback or
                      with `tls.allowPlaintext`.
                    type: string
                required:
                - url
                type: object
            required:
            - upstream
            type: object
            x-kubernetes-validations:
            - message: sidecar.replicas applies only without targetRef; scale the workload instead
              rule: '!(has(self.targetRef) && has(self.sidecar) && has(self.sidecar.replicas))'
          status:
            description: What the operator last observed.
            nullable: true
            properties:
              conditions:
                description: Accepted, SecretsResolved, SidecarReady, UpstreamReachable and Ready.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              endpoint:
                description: Where clients in the cluster reach this connection.
                nullable: true
                type: string
              import:
                description: What became of the OpenAPI document. At most 50 skipped operations are listed.
                nullable: true
                properties:
                  imported:
                    description: How many operations became tools.
                    format: uint
                    minimum: 0.0
                    type: integer
                  skipped:
                    description: The selected operations that did not.
                    items:
                      properties:
                        operation:
                          description: Its method and path.
                          type: string
                        reason:
                          description: Why it is no tool.
                          type: string
                      type: object
                    type: array
                type: object
              lastValidDigest:
                description: The digest of the last valid spec, by which the operator recognises its stored copy.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              phase:
                description: |-
                  active: every ready pod serves this generation. pending: not yet. inactive: `enabled` is false.
                  error: something needs fixing, and the Ready condition says what.
                enum:
                - pending
                - active
                - inactive
                - error
                type: string
              pods:
                description: How far this revision has spread.
                properties:
                  current:
                    description: The ready pods whose sidecar has loaded this revision.
                    format: uint
                    minimum: 0.0
                    type: integer
                  total:
                    description: The workload's pods, with or without the sidecar.
                    format: uint
                    minimum: 0.0
                    type: integer
                type: object
              resources:
                description: How many resources a running sidecar offers.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
              revision:
                description: |-
                  Identifies this spec with the present versions of its Secrets and ConfigMaps. A sidecar shows
                  the one that it has loaded at /status.
                nullable: true
                type: string
              tools:
                description: How many tools a running sidecar offers.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
              warnings:
                description: What is served, but probably not as meant. At most 50 are listed.
                items:
                  type: string
                type: array
              workload:
                description: The workload whose pods run the sidecar.
                nullable: true
                properties:
                  kind:
                    description: Deployment, StatefulSet or DaemonSet.
                    enum:
                    - Deployment
                    - StatefulSet
                    - DaemonSet
                    - deployment
                    - statefulset
                    - daemonset
                    type: string
                  name:
                    description: The workload's name, in the connection's namespace.
                    type: string
                required:
                - kind
                - name
                type: object
            type: object
        required:
        - spec
        title: McpConnection
        type: object
    served: true
    storage: true
    subresources:
      status: {}
