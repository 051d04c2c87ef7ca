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
                        apiKeySha256:
                          description: The SHA-256 digest of its API key, in hex. It mounts nothing, so adding it restarts no pod.
                          nullable: true
                          type: string
                        claims:
                          description: |-
                            Matches a token from `access.oidc` that has all these claims. A claim that is a list matches
                            if it contains the value, and a dotted name reaches into an object. With `gateway`, it matches
                            that gateway's callers instead.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        gateway:
                          description: The McpGateway that may call on behalf of its own callers. This entry's grants cap what it gets.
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
                              description: Its name, or a glob. `*` is every ServiceAccount in the namespace.
                              type: string
                            namespace:
                              description: 'Its namespace, or a glob such as `team-*`. Default: the connection''s.'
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
                        upstreamAuth:
                          description: |-
                            Its own credential for the upstream, in place of `upstream.auth`. Of several entries that match a
                            caller, the first that has one counts, and those with both `gateway` and `claims` come first.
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
                            awsSigV4:
                              description: Signs each request with AWS Signature Version 4, as S3 expects.
                              nullable: true
                              properties:
                                accessKeyIdRef:
                                  description: The Secret key that holds the access key's id.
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
                                region:
                                  description: The region, such as `eu-west-1`. Most S3 servers outside AWS take `us-east-1`.
                                  type: string
                                secretAccessKeyRef:
                                  description: The Secret key that holds the secret access key.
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
                                service:
                                  description: The service's signing name, such as `s3`, `execute-api` or `es`.
                                  type: string
                                sessionTokenRef:
                                  description: The Secret key that holds the session token of temporary credentials.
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
                              required:
                              - accessKeyIdRef
                              - region
                              - secretAccessKeyRef
                              - service
                              type: object
                            basic:
                              description: 'Sends `Authorization: Basic`.'
                              nullable: true
                              properties:
                                passwordRef:
                                  description: The Secret key that holds the password.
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
                                username:
                                  description: The user's name. With neither this nor `passwordRef`, both come from `upstream.account`.
                                  nullable: true
                                  type: string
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
                            digest:
                              description: Answers the upstream's HTTP Digest challenges.
                              nullable: true
                              properties:
                                passwordRef:
                                  description: The Secret key that holds the password.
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
                                username:
                                  description: The user's name. With neither this nor `passwordRef`, both come from `upstream.account`.
                                  nullable: true
                                  type: string
                              type: object
                            login:
                              description: Logs in with requests of its own, and keeps the session.
                              nullable: true
                              properties:
                                expiredWhen:
                                  description: |-
                                    A jq expression over an answer's `$status`, `$headers` and body, which finds that the session has
                                    ended. It also sees each redirect, before that is followed. Default: a 401.
                                  nullable: true
                                  type: string
                                headers:
                                  additionalProperties:
                                    type: string
                                  description: Headers for every later call, each a jq expression over `$steps`, `$cookies`, `$secrets` and `$account`.
                                  type: object
                                steps:
                                  description: The requests that log in. They share a cookie jar with all later calls.
                                  items:
                                    properties:
                                      arguments:
                                        description: All that it sends. One with no `value` takes the tool's argument of the same name.
                                        items:
                                          properties:
                                            allowReserved:
                                              description: |-
                                                Leaves `/`, `:` and the like unescaped in a path or query, as `{+name}` in `request.path` does.
                                                Default: false.
                                              type: boolean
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
                                                path for a name in the path, none for one in `request.headers`, else query for GET, HEAD and
                                                DELETE, else body.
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
                                            orFile:
                                              description: |-
                                                Lets a string field of a JSON or multipart body be given a file instead. A call that gives one is
                                                sent as multipart. Default: false.
                                              type: boolean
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
                                            value:
                                              description: |-
                                                Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
                                                `$secrets.password` or `'"fixed text"'`. Any other value stands for itself.
                                              x-kubernetes-preserve-unknown-fields: true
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
                                      effect:
                                        description: 'read, write or destructive. Default: by its method, as for a tool.'
                                        enum:
                                        - read
                                        - write
                                        - destructive
                                        - null
                                        nullable: true
                                        type: string
                                      forEach:
                                        description: |-
                                          A jq expression. The step runs for each of its outputs, bound to `$item`, and its value is the
                                          array of results.
                                        nullable: true
                                        type: string
                                      name:
                                        description: Later steps find its value at `$steps.NAME`. It is 1 to 64 letters, digits or `_`.
                                        type: string
                                      pagination:
                                        description: Fetches the pages of a list and joins them.
                                        nullable: true
                                        properties:
                                          in:
                                            description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                                            description: |-
                                              The parameter that carries the cursor, page number or offset. In the body it is a path such as
                                              `variables.after`. Default: the type's name.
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
                                              How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                                              cursor, page or offset.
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
                                        description: The HTTP request that it makes.
                                        properties:
                                          body:
                                            description: A jq expression over `$args` whose value is sent in place of the body arguments.
                                            nullable: true
                                            type: string
                                          contentType:
                                            description: |-
                                              How the body is written: json, form, multipart, xml, xmlrpc, text, or a media type such as
                                              `application/soap+xml`. Default: json.
                                            nullable: true
                                            type: string
                                          headers:
                                            additionalProperties:
                                              type: string
                                            description: |-
                                              Headers for this request, such as `Accept` or `SOAPAction`. `{name}` in a value stands for an
                                              argument. Secrets go in `upstream.headers`.
                                            type: object
                                          method:
                                            description: 'The HTTP method, such as POST or PROPFIND. Default: GET.'
                                            maxLength: 24
                                            pattern: ^[A-Za-z][A-Za-z_-]*$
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
                                        description: How the upstream's answer becomes its value.
                                        properties:
                                          acceptStatus:
                                            description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                                            items:
                                              format: uint16
                                              maximum: 65535.0
                                              minimum: 0.0
                                              type: integer
                                            type: array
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
                                          followRedirects:
                                            description: |-
                                              Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                                              redirect.
                                            nullable: true
                                            type: boolean
                                          format:
                                            description: |-
                                              Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                                              readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                                            enum:
                                            - json
                                            - xml
                                            - csv
                                            - text
                                            - binary
                                            - html
                                            - xmlrpc
                                            - null
                                            nullable: true
                                            type: string
                                          pretty:
                                            description: 'Indents JSON results. Default: false.'
                                            type: boolean
                                          skipRows:
                                            description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                                            format: uint16
                                            maximum: 65535.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          transform:
                                            description: |-
                                              A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                                              `$headers` are bound.
                                            nullable: true
                                            type: string
                                        type: object
                                      until:
                                        description: Repeats a read until its value meets a condition, within the tool's timeout.
                                        nullable: true
                                        properties:
                                          condition:
                                            description: A jq expression over the step's value. Any result but null or false ends the wait.
                                            type: string
                                          every:
                                            description: 'The pause between two reads. Default: 1s; at least 100ms.'
                                            nullable: true
                                            type: string
                                        required:
                                        - condition
                                        type: object
                                      when:
                                        description: A jq expression. The step is skipped if it gives null or false.
                                        nullable: true
                                        type: string
                                    required:
                                    - name
                                    - request
                                    type: object
                                  maxItems: 20
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                              required:
                              - steps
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
                                resource:
                                  description: The `resource` parameter (RFC 8707), for issuers that need one.
                                  nullable: true
                                  type: string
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
                            signedJwt:
                              description: Sends a short-lived token that names the caller, signed with this key.
                              nullable: true
                              properties:
                                audience:
                                  description: The token's `aud`.
                                  type: string
                                claims:
                                  description: The claims that are copied from the caller's own token, such as `email`.
                                  items:
                                    type: string
                                  type: array
                                issuer:
                                  description: The token's `iss`.
                                  type: string
                                keyRef:
                                  description: 'The Secret key that holds the private key, as PEM: RSA, P-256 or Ed25519.'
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
                              - audience
                              - issuer
                              - keyRef
                              type: object
                            tokenExchange:
                              description: Trades each caller's own token for one that the upstream accepts.
                              nullable: true
                              properties:
                                audience:
                                  description: 'The `audience` parameter: the service that the new token is for.'
                                  nullable: true
                                  type: string
                                clientAuth:
                                  description: 'How the client''s secret is sent: basic or post. Default: basic, or post for onBehalfOf.'
                                  enum:
                                  - basic
                                  - post
                                  - null
                                  nullable: true
                                  type: string
                                clientId:
                                  description: The sidecar's client id there.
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
                                grant:
                                  description: 'exchange (RFC 8693), or onBehalfOf for Microsoft Entra ID. Default: exchange.'
                                  enum:
                                  - exchange
                                  - onBehalfOf
                                  - onbehalfof
                                  type: string
                                resource:
                                  description: The `resource` parameter (RFC 8707), for issuers that need one.
                                  nullable: true
                                  type: string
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
                          - message: set exactly one of bearer, basic, apiKey, oauth2, login, digest, awsSigV4, tokenExchange, signedJwt
                            rule: '(has(self.bearer) ? 1 : 0) + (has(self.basic) ? 1 : 0) + (has(self.apiKey) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) + (has(self.login) ? 1 : 0) + (has(self.digest) ? 1 : 0) + (has(self.awsSigV4) ? 1 : 0) + (has(self.tokenExchange) ? 1 : 0) + (has(self.signedJwt) ? 1 : 0) == 1'
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of apiKeyRef, apiKeySha256, serviceAccount, claims, gateway; or gateway with claims
                        rule: '(has(self.apiKeyRef) ? 1 : 0) + (has(self.apiKeySha256) ? 1 : 0) + (has(self.serviceAccount) ? 1 : 0) + (has(self.claims) || has(self.gateway) ? 1 : 0) == 1'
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
                        description: |-
                          What a token's `aud` must contain. Give each connection its own, usually its URL. A token with no
                          `aud`, such as Cognito's, must have it as its `client_id`.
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
                      proxy:
                        description: 'The egress proxy for the issuer. Default: as `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.'
                        nullable: true
                        properties:
                          passwordRef:
                            description: The Secret key that holds that user's password.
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
                          url:
                            description: Its address, such as `http://proxy.example.com:3128`.
                            type: string
                          username:
                            description: The user's name, for a proxy that wants Basic authentication.
                            nullable: true
                            type: string
                        required:
                        - url
                        type: object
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
                  requireLogin:
                    description: |-
                      Answers 401 to a caller with no credential, so that a client signs in although some tools are public.
                      Those are then open to every caller who has a credential. Default: true with `signIn`, and else false.
                    nullable: true
                    type: boolean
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
                  rules:
                    description: Which calls are allowed, and what is shown of their answers. All that match apply.
                    items:
                      properties:
                        approval:
                          description: Holds a call of `tools` until another person approves it, at a gateway with `signIn`. Only on a connection.
                          nullable: true
                          properties:
                            by:
                              description: Who may approve. Nobody approves their own call.
                              properties:
                                claims:
                                  description: The claims that an approver must have, written as in `access.clients`.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                              - claims
                              type: object
                            expires:
                              description: 'How long a request waits. Default: 24h; at most 7d.'
                              nullable: true
                              type: string
                            preview:
                              description: |-
                                A read that shows the approver the record as it is now. If its result changes before the call runs, the
                                request is stale.
                              nullable: true
                              properties:
                                arguments:
                                  description: 'A jq expression over the call''s `$args` and `$caller`, which gives that tool''s arguments. Default: none.'
                                  nullable: true
                                  type: string
                                tool:
                                  description: A read tool of this connection. It needs no grant.
                                  type: string
                              required:
                              - tool
                              type: object
                            when:
                              description: 'A jq expression over `$args` and `$caller`. The call needs approval unless it gives false. Default: always.'
                              nullable: true
                              type: string
                          required:
                          - by
                          type: object
                        at:
                          description: 'Where `keep` and `only` find the records, as a path such as `.results` or `.groups[].members`. Default: `.`'
                          nullable: true
                          type: string
                        exceptRoles:
                          description: A caller who holds any of these roles is exempt.
                          items:
                            type: string
                          type: array
                        keep:
                          description: |-
                            A jq expression over each record of an answer, and `$caller`. The records that fail it are dropped.
                            A write is sent only after a step has read a record that passes.
                          nullable: true
                          type: string
                        mask:
                          description: The fields whose values are hidden, at any depth and in any letter case.
                          items:
                            type: string
                          type: array
                        message:
                          description: What the caller is told when `require` refuses.
                          nullable: true
                          type: string
                        name:
                          description: 'Names it in the audit log. Default: its place, as in `rules[0]`.'
                          nullable: true
                          type: string
                        only:
                          description: The only fields of each record that are shown, such as `id` or `address.city`.
                          items:
                            type: string
                          type: array
                        require:
                          description: A jq expression over `$args` and `$caller`. Unless it gives true, nothing is sent.
                          nullable: true
                          type: string
                        resources:
                          description: The resources that it covers, by name, URI or glob.
                          items:
                            type: string
                          type: array
                        tools:
                          description: |-
                            The tools that it covers, by name or glob. With neither these nor `resources`, it covers all
                            tools, resources and prompts.
                          items:
                            type: string
                          type: array
                      type: object
                    maxItems: 200
                    type: array
                  trustUpstreamPublicTools:
                    description: 'Lets an MCP upstream make its own tools public through their `_meta`. Default: false.'
                    type: boolean
                  trustedProxies:
                    description: The addresses or networks, such as `10.42.0.0/16`, of the proxies whose `X-Forwarded-For` is believed.
                    items:
                      type: string
                    type: array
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
                description: Rates and sizes.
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
                    description: |-
                      The largest upstream body that is read, after decompression. Default: 8 MiB, and 64 MiB for a query's
                      `records`; at most 32 MiB.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  resultBytes:
                    description: |-
                      The size past which a result is cut or, with `query`, replaced by its outline. Default: 1 MiB, and with
                      `query` 40,000 for a tool's text.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  store:
                    description: |-
                      A Valkey or Redis server, through which replicas share rates and spent approvals. Without it, or
                      while it is down, each replica counts for itself.
                    nullable: true
                    properties:
                      allowPlaintext:
                        description: 'Allows `redis://`, which has no TLS, to a host other than loopback. Default: false.'
                        type: boolean
                      caRef:
                        description: The Secret key that holds its CA certificates, as PEM, in place of the public ones.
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
                      passwordRef:
                        description: The Secret key that holds the password.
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
                      url:
                        description: Its address, such as `rediss://valkey.infra.svc:6379/0`. A user's name may precede the host.
                        type: string
                    required:
                    - url
                    type: object
                type: object
              lockRef:
                description: |-
                  The ConfigMap key that `outrigger lock` wrote. An imported or relayed tool that is new since then, or
                  whose method, path or arguments have changed, is withheld. A changed description is served as it was.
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
                        once:
                          description: 'Keeps a write whose outcome is unknown from being sent again. Default: off.'
                          nullable: true
                          properties:
                            check:
                              description: A read that tells whether the write was made. A repeat is then sent only if it was not.
                              nullable: true
                              properties:
                                arguments:
                                  description: |-
                                    A jq expression over the write's `$args`, `$caller` and `$idempotencyKey`, which gives that tool's
                                    arguments. Default: none.
                                  nullable: true
                                  type: string
                                made:
                                  description: A jq expression over that tool's result and the same variables. It must give true or false.
                                  type: string
                                tool:
                                  description: A read tool of this connection. It needs no grant, and no rule filters its result.
                                  type: string
                              required:
                              - made
                              - tool
                              type: object
                            window:
                              description: |-
                                How long after an unknown outcome the same call is not sent again. 0s turns the guard off. Default: 2m; at
                                most 24h.
                              nullable: true
                              type: string
                          type: object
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
                            maxLength: 24
                            pattern: ^[A-Za-z][A-Za-z_-]*$
                            type: string
                          type: array
                        operationIds:
                          description: Its operation id or tool name matches one of these globs.
                          items:
                            type: string
                          type: array
                        optional:
                          description: |-
                            Lets the filter match nothing. Otherwise that gives a warning and, in `exclude`, withholds the
                            operations that may have been renamed. Default: false.
                          nullable: true
                          type: boolean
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
                            maxLength: 24
                            pattern: ^[A-Za-z][A-Za-z_-]*$
                            type: string
                          type: array
                        operationIds:
                          description: Its operation id or tool name matches one of these globs.
                          items:
                            type: string
                          type: array
                        optional:
                          description: |-
                            Lets the filter match nothing. Otherwise that gives a warning and, in `exclude`, withholds the
                            operations that may have been renamed. Default: false.
                          nullable: true
                          type: boolean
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
                        arguments:
                          description: Pins, hides or describes arguments.
                          items:
                            properties:
                              default:
                                description: The value that is sent when the model passes none.
                                x-kubernetes-preserve-unknown-fields: true
                              description:
                                description: Replaces the document's description.
                                nullable: true
                                type: string
                              name:
                                description: The argument's name, as the tool shows it.
                                type: string
                              value:
                                description: |-
                                  Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
                                  `$secrets.password` or `'"fixed text"'`, and `'null'` only hides it. Any other value stands for itself.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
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
                        contentType:
                          description: |-
                            Which of the document's media types the body is sent as: json, form, multipart, xml, text, or
                            the media type itself. Default: the first of these that the operation takes. In `wsdl`, it is the
                            XML media type that the envelope is sent as.
                          nullable: true
                          type: string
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
                          description: Another name for the tool. With it, the key is not a glob.
                          nullable: true
                          type: string
                        once:
                          description: 'Keeps a write whose outcome is unknown from being sent again. Default: on for POST and PATCH.'
                          nullable: true
                          properties:
                            check:
                              description: A read that tells whether the write was made. A repeat is then sent only if it was not.
                              nullable: true
                              properties:
                                arguments:
                                  description: |-
                                    A jq expression over the write's `$args`, `$caller` and `$idempotencyKey`, which gives that tool's
                                    arguments. Default: none.
                                  nullable: true
                                  type: string
                                made:
                                  description: A jq expression over that tool's result and the same variables. It must give true or false.
                                  type: string
                                tool:
                                  description: A read tool of this connection. It needs no grant, and no rule filters its result.
                                  type: string
                              required:
                              - made
                              - tool
                              type: object
                            window:
                              description: |-
                                How long after an unknown outcome the same call is not sent again. 0s turns the guard off. Default: 2m; at
                                most 24h.
                              nullable: true
                              type: string
                          type: object
                        outputSchema:
                          description: The JSON Schema of the result, whose root is an object.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        pagination:
                          description: Fetches the pages of a list and joins them.
                          nullable: true
                          properties:
                            in:
                              description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                              description: |-
                                The parameter that carries the cursor, page number or offset. In the body it is a path such as
                                `variables.after`. Default: the type's name.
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
                                How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                                cursor, page or offset.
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
                            acceptStatus:
                              description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                              items:
                                format: uint16
                                maximum: 65535.0
                                minimum: 0.0
                                type: integer
                              type: array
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
                            followRedirects:
                              description: |-
                                Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                                redirect.
                              nullable: true
                              type: boolean
                            format:
                              description: |-
                                Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                                readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                              enum:
                              - json
                              - xml
                              - csv
                              - text
                              - binary
                              - html
                              - xmlrpc
                              - null
                              nullable: true
                              type: string
                            pretty:
                              description: 'Indents JSON results. Default: false.'
                              type: boolean
                            skipRows:
                              description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                              format: uint16
                              maximum: 65535.0
                              minimum: 0.0
                              nullable: true
                              type: integer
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
                    description: |-
                      Settings for tools, by operation id, tool name, or method and path as in `GET /orders/{id}`, or by a
                      glob of these.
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
              query:
                description: |-
                  Lists the tool `run_query`, with which a model picks, sums and joins what read tools give. A large
                  result is then replaced by its outline. Default: false.
                nullable: true
                type: boolean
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
                        in:
                          description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                          description: |-
                            The parameter that carries the cursor, page number or offset. In the body it is a path such as
                            `variables.after`. Default: the type's name.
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
                            How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                            cursor, page or offset.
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
                            How the body is written: json, form, multipart, xml, xmlrpc, text, or a media type such as
                            `application/soap+xml`. Default: json.
                          nullable: true
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: |-
                            Headers for this request, such as `Accept` or `SOAPAction`. `{name}` in a value stands for an
                            argument. Secrets go in `upstream.headers`.
                          type: object
                        method:
                          description: 'The HTTP method, such as POST or PROPFIND. Default: GET.'
                          maxLength: 24
                          pattern: ^[A-Za-z][A-Za-z_-]*$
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
                        acceptStatus:
                          description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                          items:
                            format: uint16
                            maximum: 65535.0
                            minimum: 0.0
                            type: integer
                          type: array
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
                        followRedirects:
                          description: |-
                            Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                            redirect.
                          nullable: true
                          type: boolean
                        format:
                          description: |-
                            Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                            readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                          enum:
                          - json
                          - xml
                          - csv
                          - text
                          - binary
                          - html
                          - xmlrpc
                          - null
                          nullable: true
                          type: string
                        pretty:
                          description: 'Indents JSON results. Default: false.'
                          type: boolean
                        skipRows:
                          description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                          format: uint16
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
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
                  disruptionBudget:
                    description: |-
                      Has a drain evict its pods one at a time, if there are several. Only without `targetRef`.
                      Default: true.
                    nullable: true
                    type: boolean
                  imagePullSecrets:
                    description: The Secrets with which its pods pull the image. Only without `targetRef`.
                    items:
                      properties:
                        name:
                          description: The Secret's name, in the connection's namespace.
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The labels of the nodes that the proxy's own Deployment runs on. Only without `targetRef`.
                    maxProperties: 32
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: More annotations for its pods. Only without `targetRef`.
                    maxProperties: 64
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: More labels for its pods. Only without `targetRef`.
                    maxProperties: 64
                    type: object
                  port:
                    description: 'The port that serves MCP in the pod. Default: the first free one from 8765.'
                    format: uint16
                    maximum: 65535.0
                    minimum: 1024.0
                    nullable: true
                    type: integer
                  priorityClassName:
                    description: The PriorityClass of its pods. Only without `targetRef`.
                    nullable: true
                    type: string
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
                  tolerations:
                    description: The taints that its pods tolerate. Only without `targetRef`.
                    items:
                      properties:
                        effect:
                          description: 'NoSchedule, PreferNoSchedule or NoExecute. Default: any.'
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - noschedule
                          - prefernoschedule
                          - noexecute
                          - null
                          nullable: true
                          type: string
                        key:
                          description: The taint's key. Without it, `operator` must be Exists, which matches every taint.
                          nullable: true
                          type: string
                        operator:
                          description: 'Equal or Exists. Default: Equal.'
                          enum:
                          - Equal
                          - Exists
                          - equal
                          - exists
                          - null
                          nullable: true
                          type: string
                        tolerationSeconds:
                          description: 'How long a pod stays on a node that gets a NoExecute taint. Default: for ever.'
                          format: uint32
                          minimum: 0.0
                          nullable: true
                          type: integer
                        value:
                          description: The taint's value, for Equal.
                          nullable: true
                          type: string
                      type: object
                    maxItems: 32
                    type: array
                  topologySpreadConstraints:
                    description: 'How its pods are spread. Only without `targetRef`. Default: they prefer different nodes.'
                    items:
                      properties:
                        labelSelector:
                          description: 'The pods that are counted. Default: the proxy''s own, of one revision.'
                          nullable: true
                          properties:
                            matchExpressions:
                              description: Further conditions, which must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    - in
                                    - notin
                                    - exists
                                    - doesnotexist
                                    type: string
                                  values:
                                    description: The values, for In and NotIn.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must all have these values.
                              type: object
                          type: object
                        matchLabelKeys:
                          description: Counts only the pods that have the same values for these labels.
                          items:
                            type: string
                          type: array
                        maxSkew:
                          description: How many more pods one domain may have than another.
                          format: uint16
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                        minDomains:
                          description: The fewest domains that there must be, for DoNotSchedule.
                          format: uint16
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        nodeAffinityPolicy:
                          description: 'Honor or Ignore: whether only the nodes that the pod selects count. Default: Honor.'
                          enum:
                          - Honor
                          - Ignore
                          - honor
                          - ignore
                          - null
                          nullable: true
                          type: string
                        nodeTaintsPolicy:
                          description: 'Honor or Ignore: whether only the nodes whose taints the pod tolerates count. Default: Ignore.'
                          enum:
                          - Honor
                          - Ignore
                          - honor
                          - ignore
                          - null
                          nullable: true
                          type: string
                        topologyKey:
                          description: The node label whose values are the domains, such as `topology.kubernetes.io/zone`.
                          type: string
                        whenUnsatisfiable:
                          description: DoNotSchedule or ScheduleAnyway.
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          - donotschedule
                          - scheduleanyway
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    maxItems: 8
                    type: array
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
                      description: What the model may pass. `unknownArguments` says what becomes of any other.
                      items:
                        properties:
                          allowReserved:
                            description: |-
                              Leaves `/`, `:` and the like unescaped in a path or query, as `{+name}` in `request.path` does.
                              Default: false.
                            type: boolean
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
                              path for a name in the path, none for one in `request.headers`, else query for GET, HEAD and
                              DELETE, else body.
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
                          orFile:
                            description: |-
                              Lets a string field of a JSON or multipart body be given a file instead. A call that gives one is
                              sent as multipart. Default: false.
                            type: boolean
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
                          value:
                            description: |-
                              Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
                              `$secrets.password` or `'"fixed text"'`. Any other value stands for itself.
                            x-kubernetes-preserve-unknown-fields: true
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
                    once:
                      description: 'Keeps a write whose outcome is unknown from being sent again. Default: on for POST and PATCH.'
                      nullable: true
                      properties:
                        check:
                          description: A read that tells whether the write was made. A repeat is then sent only if it was not.
                          nullable: true
                          properties:
                            arguments:
                              description: |-
                                A jq expression over the write's `$args`, `$caller` and `$idempotencyKey`, which gives that tool's
                                arguments. Default: none.
                              nullable: true
                              type: string
                            made:
                              description: A jq expression over that tool's result and the same variables. It must give true or false.
                              type: string
                            tool:
                              description: A read tool of this connection. It needs no grant, and no rule filters its result.
                              type: string
                          required:
                          - made
                          - tool
                          type: object
                        window:
                          description: |-
                            How long after an unknown outcome the same call is not sent again. 0s turns the guard off. Default: 2m; at
                            most 24h.
                          nullable: true
                          type: string
                      type: object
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
                        in:
                          description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                          description: |-
                            The parameter that carries the cursor, page number or offset. In the body it is a path such as
                            `variables.after`. Default: the type's name.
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
                            How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                            cursor, page or offset.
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
                            How the body is written: json, form, multipart, xml, xmlrpc, text, or a media type such as
                            `application/soap+xml`. Default: json.
                          nullable: true
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: |-
                            Headers for this request, such as `Accept` or `SOAPAction`. `{name}` in a value stands for an
                            argument. Secrets go in `upstream.headers`.
                          type: object
                        method:
                          description: 'The HTTP method, such as POST or PROPFIND. Default: GET.'
                          maxLength: 24
                          pattern: ^[A-Za-z][A-Za-z_-]*$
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
                        acceptStatus:
                          description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                          items:
                            format: uint16
                            maximum: 65535.0
                            minimum: 0.0
                            type: integer
                          type: array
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
                        followRedirects:
                          description: |-
                            Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                            redirect.
                          nullable: true
                          type: boolean
                        format:
                          description: |-
                            Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                            readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                          enum:
                          - json
                          - xml
                          - csv
                          - text
                          - binary
                          - html
                          - xmlrpc
                          - null
                          nullable: true
                          type: string
                        pretty:
                          description: 'Indents JSON results. Default: false.'
                          type: boolean
                        skipRows:
                          description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                          format: uint16
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        transform:
                          description: |-
                            A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                            `$headers` are bound.
                          nullable: true
                          type: string
                      type: object
                    steps:
                      description: Several requests in order, in place of `request`. `response` then shapes the last one's value.
                      items:
                        properties:
                          arguments:
                            description: All that it sends. One with no `value` takes the tool's argument of the same name.
                            items:
                              properties:
                                allowReserved:
                                  description: |-
                                    Leaves `/`, `:` and the like unescaped in a path or query, as `{+name}` in `request.path` does.
                                    Default: false.
                                  type: boolean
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
                                    path for a name in the path, none for one in `request.headers`, else query for GET, HEAD and
                                    DELETE, else body.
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
                                orFile:
                                  description: |-
                                    Lets a string field of a JSON or multipart body be given a file instead. A call that gives one is
                                    sent as multipart. Default: false.
                                  type: boolean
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
                                value:
                                  description: |-
                                    Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
                                    `$secrets.password` or `'"fixed text"'`. Any other value stands for itself.
                                  x-kubernetes-preserve-unknown-fields: true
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
                          effect:
                            description: 'read, write or destructive. Default: by its method, as for a tool.'
                            enum:
                            - read
                            - write
                            - destructive
                            - null
                            nullable: true
                            type: string
                          forEach:
                            description: |-
                              A jq expression. The step runs for each of its outputs, bound to `$item`, and its value is the
                              array of results.
                            nullable: true
                            type: string
                          name:
                            description: Later steps find its value at `$steps.NAME`. It is 1 to 64 letters, digits or `_`.
                            type: string
                          pagination:
                            description: Fetches the pages of a list and joins them.
                            nullable: true
                            properties:
                              in:
                                description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                                description: |-
                                  The parameter that carries the cursor, page number or offset. In the body it is a path such as
                                  `variables.after`. Default: the type's name.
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
                                  How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                                  cursor, page or offset.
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
                            description: The HTTP request that it makes.
                            properties:
                              body:
                                description: A jq expression over `$args` whose value is sent in place of the body arguments.
                                nullable: true
                                type: string
                              contentType:
                                description: |-
                                  How the body is written: json, form, multipart, xml, xmlrpc, text, or a media type such as
                                  `application/soap+xml`. Default: json.
                                nullable: true
                                type: string
                              headers:
                                additionalProperties:
                                  type: string
                                description: |-
                                  Headers for this request, such as `Accept` or `SOAPAction`. `{name}` in a value stands for an
                                  argument. Secrets go in `upstream.headers`.
                                type: object
                              method:
                                description: 'The HTTP method, such as POST or PROPFIND. Default: GET.'
                                maxLength: 24
                                pattern: ^[A-Za-z][A-Za-z_-]*$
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
                            description: How the upstream's answer becomes its value.
                            properties:
                              acceptStatus:
                                description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                                items:
                                  format: uint16
                                  maximum: 65535.0
                                  minimum: 0.0
                                  type: integer
                                type: array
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
                              followRedirects:
                                description: |-
                                  Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                                  redirect.
                                nullable: true
                                type: boolean
                              format:
                                description: |-
                                  Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                                  readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                                enum:
                                - json
                                - xml
                                - csv
                                - text
                                - binary
                                - html
                                - xmlrpc
                                - null
                                nullable: true
                                type: string
                              pretty:
                                description: 'Indents JSON results. Default: false.'
                                type: boolean
                              skipRows:
                                description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                                format: uint16
                                maximum: 65535.0
                                minimum: 0.0
                                nullable: true
                                type: integer
                              transform:
                                description: |-
                                  A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                                  `$headers` are bound.
                                nullable: true
                                type: string
                            type: object
                          until:
                            description: Repeats a read until its value meets a condition, within the tool's timeout.
                            nullable: true
                            properties:
                              condition:
                                description: A jq expression over the step's value. Any result but null or false ends the wait.
                                type: string
                              every:
                                description: 'The pause between two reads. Default: 1s; at least 100ms.'
                                nullable: true
                                type: string
                            required:
                            - condition
                            type: object
                          when:
                            description: A jq expression. The step is skipped if it gives null or false.
                            nullable: true
                            type: string
                        required:
                        - name
                        - request
                        type: object
                      maxItems: 20
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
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
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of request, steps
                    rule: '(has(self.request) ? 1 : 0) + (has(self.steps) ? 1 : 0) == 1'
                maxItems: 5000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              unknownArguments:
                description: 'refuse or ignore: what becomes of an argument that a tool does not declare. Default: refuse.'
                enum:
                - refuse
                - ignore
                - null
                nullable: true
                type: string
              upstream:
                description: The service that calls go to.
                properties:
                  account:
                    description: Has each person connect their own account, on the page of a gateway with `signIn`.
                    nullable: true
                    properties:
                      fields:
                        description: What each person types. Expressions read each as `$account.NAME`.
                        items:
                          properties:
                            label:
                              description: 'What the page calls it. Default: its name.'
                              nullable: true
                              type: string
                            name:
                              description: Its name in `$account`. `basic`, `digest` and `usernameToken` take `username` and `password`.
                              type: string
                            secret:
                              description: 'Hides it on the page, and redacts it from results. Default: false, but true for `password`.'
                              nullable: true
                              type: boolean
                          required:
                          - name
                          type: object
                        maxItems: 8
                        nullable: true
                        type: array
                      keyRef:
                        description: The Secret key that holds the keys that seal accounts, one on each line. The first seals, and all open.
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
                      oauth2:
                        description: |-
                          Has each person consent at the service's own OAuth server. The token is `$account.accessToken`, and is
                          sent as `Authorization: Bearer` if there is no `auth` and no header reads it.
                        nullable: true
                        properties:
                          authorizeUrl:
                            description: The service's consent page. It sends people back to the gateway's `{externalUrl}/oauth/callback/{prefix}`.
                            type: string
                          clientAuth:
                            description: 'How the client''s secret is sent: basic or post. Default: basic.'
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
                        - authorizeUrl
                        - clientId
                        - clientSecretRef
                        - tokenUrl
                        type: object
                      verify:
                        description: A read tool with no required arguments, which must succeed before an account is kept. `fields` need it.
                        nullable: true
                        type: string
                    required:
                    - keyRef
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of fields, oauth2
                      rule: '(has(self.fields) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) == 1'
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
                      awsSigV4:
                        description: Signs each request with AWS Signature Version 4, as S3 expects.
                        nullable: true
                        properties:
                          accessKeyIdRef:
                            description: The Secret key that holds the access key's id.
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
                          region:
                            description: The region, such as `eu-west-1`. Most S3 servers outside AWS take `us-east-1`.
                            type: string
                          secretAccessKeyRef:
                            description: The Secret key that holds the secret access key.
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
                          service:
                            description: The service's signing name, such as `s3`, `execute-api` or `es`.
                            type: string
                          sessionTokenRef:
                            description: The Secret key that holds the session token of temporary credentials.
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
                        required:
                        - accessKeyIdRef
                        - region
                        - secretAccessKeyRef
                        - service
                        type: object
                      basic:
                        description: 'Sends `Authorization: Basic`.'
                        nullable: true
                        properties:
                          passwordRef:
                            description: The Secret key that holds the password.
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
                          username:
                            description: The user's name. With neither this nor `passwordRef`, both come from `upstream.account`.
                            nullable: true
                            type: string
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
                      digest:
                        description: Answers the upstream's HTTP Digest challenges.
                        nullable: true
                        properties:
                          passwordRef:
                            description: The Secret key that holds the password.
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
                          username:
                            description: The user's name. With neither this nor `passwordRef`, both come from `upstream.account`.
                            nullable: true
                            type: string
                        type: object
                      login:
                        description: Logs in with requests of its own, and keeps the session.
                        nullable: true
                        properties:
                          expiredWhen:
                            description: |-
                              A jq expression over an answer's `$status`, `$headers` and body, which finds that the session has
                              ended. It also sees each redirect, before that is followed. Default: a 401.
                            nullable: true
                            type: string
                          headers:
                            additionalProperties:
                              type: string
                            description: Headers for every later call, each a jq expression over `$steps`, `$cookies`, `$secrets` and `$account`.
                            type: object
                          steps:
                            description: The requests that log in. They share a cookie jar with all later calls.
                            items:
                              properties:
                                arguments:
                                  description: All that it sends. One with no `value` takes the tool's argument of the same name.
                                  items:
                                    properties:
                                      allowReserved:
                                        description: |-
                                          Leaves `/`, `:` and the like unescaped in a path or query, as `{+name}` in `request.path` does.
                                          Default: false.
                                        type: boolean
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
                                          path for a name in the path, none for one in `request.headers`, else query for GET, HEAD and
                                          DELETE, else body.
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
                                      orFile:
                                        description: |-
                                          Lets a string field of a JSON or multipart body be given a file instead. A call that gives one is
                                          sent as multipart. Default: false.
                                        type: boolean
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
                                      value:
                                        description: |-
                                          Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
                                          `$secrets.password` or `'"fixed text"'`. Any other value stands for itself.
                                        x-kubernetes-preserve-unknown-fields: true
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
                                effect:
                                  description: 'read, write or destructive. Default: by its method, as for a tool.'
                                  enum:
                                  - read
                                  - write
                                  - destructive
                                  - null
                                  nullable: true
                                  type: string
                                forEach:
                                  description: |-
                                    A jq expression. The step runs for each of its outputs, bound to `$item`, and its value is the
                                    array of results.
                                  nullable: true
                                  type: string
                                name:
                                  description: Later steps find its value at `$steps.NAME`. It is 1 to 64 letters, digits or `_`.
                                  type: string
                                pagination:
                                  description: Fetches the pages of a list and joins them.
                                  nullable: true
                                  properties:
                                    in:
                                      description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                                      description: |-
                                        The parameter that carries the cursor, page number or offset. In the body it is a path such as
                                        `variables.after`. Default: the type's name.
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
                                        How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                                        cursor, page or offset.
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
                                  description: The HTTP request that it makes.
                                  properties:
                                    body:
                                      description: A jq expression over `$args` whose value is sent in place of the body arguments.
                                      nullable: true
                                      type: string
                                    contentType:
                                      description: |-
                                        How the body is written: json, form, multipart, xml, xmlrpc, text, or a media type such as
                                        `application/soap+xml`. Default: json.
                                      nullable: true
                                      type: string
                                    headers:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        Headers for this request, such as `Accept` or `SOAPAction`. `{name}` in a value stands for an
                                        argument. Secrets go in `upstream.headers`.
                                      type: object
                                    method:
                                      description: 'The HTTP method, such as POST or PROPFIND. Default: GET.'
                                      maxLength: 24
                                      pattern: ^[A-Za-z][A-Za-z_-]*$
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
                                  description: How the upstream's answer becomes its value.
                                  properties:
                                    acceptStatus:
                                      description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                                      items:
                                        format: uint16
                                        maximum: 65535.0
                                        minimum: 0.0
                                        type: integer
                                      type: array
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
                                    followRedirects:
                                      description: |-
                                        Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                                        redirect.
                                      nullable: true
                                      type: boolean
                                    format:
                                      description: |-
                                        Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                                        readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                                      enum:
                                      - json
                                      - xml
                                      - csv
                                      - text
                                      - binary
                                      - html
                                      - xmlrpc
                                      - null
                                      nullable: true
                                      type: string
                                    pretty:
                                      description: 'Indents JSON results. Default: false.'
                                      type: boolean
                                    skipRows:
                                      description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                                      format: uint16
                                      maximum: 65535.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    transform:
                                      description: |-
                                        A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
                                        `$headers` are bound.
                                      nullable: true
                                      type: string
                                  type: object
                                until:
                                  description: Repeats a read until its value meets a condition, within the tool's timeout.
                                  nullable: true
                                  properties:
                                    condition:
                                      description: A jq expression over the step's value. Any result but null or false ends the wait.
                                      type: string
                                    every:
                                      description: 'The pause between two reads. Default: 1s; at least 100ms.'
                                      nullable: true
                                      type: string
                                  required:
                                  - condition
                                  type: object
                                when:
                                  description: A jq expression. The step is skipped if it gives null or false.
                                  nullable: true
                                  type: string
                              required:
                              - name
                              - request
                              type: object
                            maxItems: 20
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - steps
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
                          resource:
                            description: The `resource` parameter (RFC 8707), for issuers that need one.
                            nullable: true
                            type: string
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
                      signedJwt:
                        description: Sends a short-lived token that names the caller, signed with this key.
                        nullable: true
                        properties:
                          audience:
                            description: The token's `aud`.
                            type: string
                          claims:
                            description: The claims that are copied from the caller's own token, such as `email`.
                            items:
                              type: string
                            type: array
                          issuer:
                            description: The token's `iss`.
                            type: string
                          keyRef:
                            description: 'The Secret key that holds the private key, as PEM: RSA, P-256 or Ed25519.'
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
                        - audience
                        - issuer
                        - keyRef
                        type: object
                      tokenExchange:
                        description: Trades each caller's own token for one that the upstream accepts.
                        nullable: true
                        properties:
                          audience:
                            description: 'The `audience` parameter: the service that the new token is for.'
                            nullable: true
                            type: string
                          clientAuth:
                            description: 'How the client''s secret is sent: basic or post. Default: basic, or post for onBehalfOf.'
                            enum:
                            - basic
                            - post
                            - null
                            nullable: true
                            type: string
                          clientId:
                            description: The sidecar's client id there.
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
                          grant:
                            description: 'exchange (RFC 8693), or onBehalfOf for Microsoft Entra ID. Default: exchange.'
                            enum:
                            - exchange
                            - onBehalfOf
                            - onbehalfof
                            type: string
                          resource:
                            description: The `resource` parameter (RFC 8707), for issuers that need one.
                            nullable: true
                            type: string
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
                    - message: set exactly one of bearer, basic, apiKey, oauth2, login, digest, awsSigV4, tokenExchange, signedJwt
                      rule: '(has(self.bearer) ? 1 : 0) + (has(self.basic) ? 1 : 0) + (has(self.apiKey) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) + (has(self.login) ? 1 : 0) + (has(self.digest) ? 1 : 0) + (has(self.awsSigV4) ? 1 : 0) + (has(self.tokenExchange) ? 1 : 0) + (has(self.signedJwt) ? 1 : 0) == 1'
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
                        expression:
                          description: A jq expression over `$caller` and `$account` that gives its value. A caller for whom it gives none is refused.
                          nullable: true
                          type: string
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
                      - message: set exactly one of value, secretRef, expression
                        rule: '(has(self.value) ? 1 : 0) + (has(self.secretRef) ? 1 : 0) + (has(self.expression) ? 1 : 0) == 1'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  healthPath:
                    description: 'A path on the upstream''s origin that answers 2xx when it is well. Default: a TCP connect.'
                    nullable: true
                    type: string
                  keepAlive:
                    description: 'Whether a connection may carry more than one request. Default: true.'
                    nullable: true
                    type: boolean
                  maxConcurrent:
                    description: |-
                      How many requests the upstream gets at once from one replica. Others wait their turn, within
                      their timeout. Default: no limit.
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
                  proxy:
                    description: |-
                      The egress proxy for the upstream and its token endpoint. Loopback never goes through it.
                      Default: as `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.
                    nullable: true
                    properties:
                      passwordRef:
                        description: The Secret key that holds that user's password.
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
                      url:
                        description: Its address, such as `http://proxy.example.com:3128`.
                        type: string
                      username:
                        description: The user's name, for a proxy that wants Basic authentication.
                        nullable: true
                        type: string
                    required:
                    - url
                    type: object
                  retries:
                    description: |-
                      How many more times a read is tried after a failed connection, 429, 502, 503 or 504. A write
                      is not retried. Default: 2; at most 10.
                    format: uint8
                    maximum: 255.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  secrets:
                    additionalProperties:
                      description: One key of a Secret or ConfigMap in the connection's namespace.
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
                    description: Secret keys that the expressions which build a request see as `$secrets.NAME`.
                    type: object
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
                        description: |-
                          The Secret key that holds the CA certificates to trust, as PEM, in place of the public ones.
                          It may be the server's own certificate.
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
                      serverName:
                        description: 'The name that the upstream''s certificate must have, and that is sent as SNI. Default: the URL''s host.'
                        nullable: true
                        type: string
                    type: object
                  url:
                    description: |-
                      The base URL, such as `http://127.0.0.1:8080/api`. It must be https, except on loopback or
                      with `tls.allowPlaintext`. The host `$(POD_IP)` is the pod's own address, and counts as loopback.
                    type: string
                required:
                - url
                type: object
              wsdl:
                description: Imports tools from the WSDL 1.1 document of a SOAP service.
                nullable: true
                properties:
                  configMapRef:
                    description: The ConfigMap key that holds the document, which may be gzipped. Other keys hold its imports.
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
                            maxLength: 24
                            pattern: ^[A-Za-z][A-Za-z_-]*$
                            type: string
                          type: array
                        operationIds:
                          description: Its operation id or tool name matches one of these globs.
                          items:
                            type: string
                          type: array
                        optional:
                          description: |-
                            Lets the filter match nothing. Otherwise that gives a warning and, in `exclude`, withholds the
                            operations that may have been renamed. Default: false.
                          nullable: true
                          type: boolean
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
                    description: 'An operation is imported if it matches one of these. Default: none; `[{}]` is everything.'
                    items:
                      description: Matches an operation that matches every list that is set.
                      properties:
                        methods:
                          description: It has one of these methods.
                          items:
                            maxLength: 24
                            pattern: ^[A-Za-z][A-Za-z_-]*$
                            type: string
                          type: array
                        operationIds:
                          description: Its operation id or tool name matches one of these globs.
                          items:
                            type: string
                          type: array
                        optional:
                          description: |-
                            Lets the filter match nothing. Otherwise that gives a warning and, in `exclude`, withholds the
                            operations that may have been renamed. Default: false.
                          nullable: true
                          type: boolean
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
                        arguments:
                          description: Pins, hides or describes arguments.
                          items:
                            properties:
                              default:
                                description: The value that is sent when the model passes none.
                                x-kubernetes-preserve-unknown-fields: true
                              description:
                                description: Replaces the document's description.
                                nullable: true
                                type: string
                              name:
                                description: The argument's name, as the tool shows it.
                                type: string
                              value:
                                description: |-
                                  Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
                                  `$secrets.password` or `'"fixed text"'`, and `'null'` only hides it. Any other value stands for itself.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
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
                        contentType:
                          description: |-
                            Which of the document's media types the body is sent as: json, form, multipart, xml, text, or
                            the media type itself. Default: the first of these that the operation takes. In `wsdl`, it is the
                            XML media type that the envelope is sent as.
                          nullable: true
                          type: string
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
                          description: Another name for the tool. With it, the key is not a glob.
                          nullable: true
                          type: string
                        once:
                          description: 'Keeps a write whose outcome is unknown from being sent again. Default: on for POST and PATCH.'
                          nullable: true
                          properties:
                            check:
                              description: A read that tells whether the write was made. A repeat is then sent only if it was not.
                              nullable: true
                              properties:
                                arguments:
                                  description: |-
                                    A jq expression over the write's `$args`, `$caller` and `$idempotencyKey`, which gives that tool's
                                    arguments. Default: none.
                                  nullable: true
                                  type: string
                                made:
                                  description: A jq expression over that tool's result and the same variables. It must give true or false.
                                  type: string
                                tool:
                                  description: A read tool of this connection. It needs no grant, and no rule filters its result.
                                  type: string
                              required:
                              - made
                              - tool
                              type: object
                            window:
                              description: |-
                                How long after an unknown outcome the same call is not sent again. 0s turns the guard off. Default: 2m; at
                                most 24h.
                              nullable: true
                              type: string
                          type: object
                        outputSchema:
                          description: The JSON Schema of the result, whose root is an object.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        pagination:
                          description: Fetches the pages of a list and joins them.
                          nullable: true
                          properties:
                            in:
                              description: 'Where the parameter goes: query or body. Default: where its argument goes, or else query.'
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
                              description: |-
                                The parameter that carries the cursor, page number or offset. In the body it is a path such as
                                `variables.after`. Default: the type's name.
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
                                How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
                                cursor, page or offset.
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
                            acceptStatus:
                              description: Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
                              items:
                                format: uint16
                                maximum: 65535.0
                                minimum: 0.0
                                type: integer
                              type: array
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
                            followRedirects:
                              description: |-
                                Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
                                redirect.
                              nullable: true
                              type: boolean
                            format:
                              description: |-
                                Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
                                readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
                              enum:
                              - json
                              - xml
                              - csv
                              - text
                              - binary
                              - html
                              - xmlrpc
                              - null
                              nullable: true
                              type: string
                            pretty:
                              description: 'Indents JSON results. Default: false.'
                              type: boolean
                            skipRows:
                              description: 'How many lines of a CSV body come before its header, such as a title. Default: 0.'
                              format: uint16
                              maximum: 65535.0
                              minimum: 0.0
                              nullable: true
                              type: integer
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
                    description: Settings for tools, by operation or tool name, or by a glob of these.
                    type: object
                  path:
                    description: Where the upstream serves its document, from its origin, such as `/orders?wsdl`.
                    nullable: true
                    type: string
                  port:
                    description: 'The one port or binding to use. Default: for each port type, its first for SOAP 1.1, else for 1.2.'
                    nullable: true
                    type: string
                  refresh:
                    description: 'How often the document at `path` is fetched again. Default: 5m.'
                    nullable: true
                    type: string
                  usernameToken:
                    description: Signs in with a WS-Security header in each envelope.
                    nullable: true
                    properties:
                      passwordRef:
                        description: The Secret key that holds the password.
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
                      passwordType:
                        description: 'text sends the password, and digest a hash of it with a nonce and the time. Default: text.'
                        enum:
                        - text
                        - digest
                        - null
                        nullable: true
                        type: string
                      timestamp:
                        description: 'Adds a Timestamp that expires in five minutes. Default: false.'
                        type: boolean
                      username:
                        description: The user's name. With neither this nor `passwordRef`, both come from `upstream.account`.
                        nullable: true
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of path, configMapRef
                  rule: '(has(self.path) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) == 1'
            required:
            - upstream
            type: object
            x-kubernetes-validations:
            - message: sidecar.replicas applies only without targetRef; scale the workload instead
              rule: '!(has(self.targetRef) && has(self.sidecar) && has(self.sidecar.replicas))'
            - message: sidecar.nodeSelector, tolerations, imagePullSecrets and disruptionBudget apply only without targetRef
              rule: '!(has(self.targetRef) && has(self.sidecar) && (has(self.sidecar.nodeSelector) || has(self.sidecar.tolerations) || has(self.sidecar.imagePullSecrets) || has(self.sidecar.disruptionBudget)))'
            - message: sidecar.podLabels, podAnnotations, priorityClassName and topologySpreadConstraints apply only without targetRef
              rule: '!(has(self.targetRef) && has(self.sidecar) && (has(self.sidecar.podLabels) || has(self.sidecar.podAnnotations) || has(self.sidecar.priorityClassName) || has(self.sidecar.topologySpreadConstraints)))'
            - message: set at most one of openapi, wsdl
              rule: '!(has(self.openapi) && has(self.wsdl))'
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
              immutableMounts:
                description: |-
                  The immutable Secrets and ConfigMaps that pods have mounted. A node keeps its copy of such an object,
                  so a later one of the same name is not used.
                items:
                  properties:
                    uid:
                      description: The uid of the first object that had this name.
                      type: string
                    volume:
                      description: '`secrets/{name}` or `configmaps/{name}`.'
                      type: string
                  type: object
                type: array
              import:
                description: What became of the OpenAPI or WSDL document. At most 50 skipped operations are listed.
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
                description: The generation of the spec that this status describes, or -1 until the operator has seen one.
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
              rollout:
                description: What the operator must remember of the workload's pod template, even if it restarts.
                nullable: true
                properties:
                  application:
                    description: A digest of the rest of the pod template.
                    type: string
                  fallback:
                    description: The sidecar to go back to if a change fails, as JSON. Without it, the sidecar is removed.
                    nullable: true
                    type: string
                  hold:
                    description: Why a change is not being tried again.
                    nullable: true
                    properties:
                      circumstances:
                        description: A digest of what must change before the next attempt.
                        type: string
                      image:
                        description: The image that failed in an upgrade, and that other workloads are therefore spared.
                        nullable: true
                        type: string
                      message:
                        description: Its message.
                        type: string
                      reason:
                        description: The reason that the SidecarReady condition gives.
                        type: string
                    type: object
                  sidecar:
                    description: A digest of the sidecar in the pod template, if it was intact when last seen.
                    nullable: true
                    type: string
                  trial:
                    description: A change beside which the application has yet to answer, in every pod, for a minute.
                    nullable: true
                    properties:
                      application:
                        description: A digest of the rest of the pod template when the change began.
                        type: string
                      patienceSeconds:
                        description: How long the application may take to become ready. Absent if it has answered beside this sidecar before.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      pods:
                        description: How many pods the workload wanted then.
                        format: uint
                        minimum: 0.0
                        type: integer
                      settings:
                        description: A digest of the settings that the sidecar was made from.
                        type: string
                    type: object
                  workloadUid:
                    description: The workload that this is about.
                    type: string
                type: object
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
            default:
              observedGeneration: -1
        required:
        - spec
        title: McpConnection
        type: object
    served: true
    storage: true
    subresources:
      status: {}
