# Made from crds/src by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mcpgateways.mcp.outrigger.dev
spec:
  group: mcp.outrigger.dev
  names:
    kind: McpGateway
    plural: mcpgateways
    shortNames:
    - mcpg
    singular: mcpgateway
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.readyMembers
      name: Members
      type: string
    - jsonPath: .status.tools
      name: Tools
      type: integer
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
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
        description: Offers many connections to AI agents at one MCP endpoint.
        properties:
          spec:
            description: Which connections to offer at one address, and to whom.
            properties:
              access:
                description: Who may call, and what. Grants and rules name tools as `{prefix}__{tool}`. Without it, nobody may.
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
              approvals:
                description: How approvers hear of a call that waits for them. It needs `signIn`.
                nullable: true
                properties:
                  webhookRef:
                    description: |-
                      The Secret key that holds an address, such as a Slack webhook. It is sent `{"text": …}` for each new
                      request, with the link and no arguments.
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
                type: object
              audit:
                description: What the audit log holds.
                properties:
                  arguments:
                    description: 'Adds the values of each call''s arguments to its audit line. Default: false.'
                    type: boolean
                type: object
              connections:
                description: The members. Each is reached only if its own `access.clients` names this gateway.
                items:
                  properties:
                    allowPlaintext:
                      description: |-
                        Lets people's passwords cross to a member that has no `sidecar.tls`, where a mesh encrypts the way.
                        Default: false.
                      type: boolean
                    name:
                      description: One connection's name.
                      nullable: true
                      type: string
                    namespace:
                      description: 'The namespace to look in. Default: the gateway''s.'
                      nullable: true
                      type: string
                    passToken:
                      description: |-
                        Whether a member that has `tokenExchange` is given the caller's own token, which it needs. No
                        other member ever is. Default: true with `name`, and false with `selector`.
                      nullable: true
                      type: boolean
                    prefix:
                      description: 'What its tools'' names start with, ahead of `__`. Only with `name`. Default: the connection''s name.'
                      nullable: true
                      type: string
                    selector:
                      description: Takes every connection in the namespace that has these labels.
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
                    tools:
                      description: 'The tools to offer, by their own names or globs. Default: all that the member grants.'
                      items:
                        type: string
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of name, selector
                    rule: '(has(self.name) ? 1 : 0) + (has(self.selector) ? 1 : 0) == 1'
                maxItems: 1000
                type: array
              discovery:
                description: |-
                  list shows every member's tools. search shows a few tools that find, describe and call them.
                  Default: list.
                enum:
                - list
                - search
                type: string
              enabled:
                description: 'When false, callers get 503 and nothing restarts. Default: true.'
                nullable: true
                type: boolean
              externalUrl:
                description: |-
                  The address at which clients reach this gateway through an Ingress, such as
                  `https://mcp.example.com/mcp`. OAuth discovery names it.
                nullable: true
                type: string
              instructions:
                description: Tells the model what this gateway is for.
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
              memberCaRef:
                description: The Secret key that holds the CA certificates, as PEM, of members that have `sidecar.tls`.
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
              query:
                description: |-
                  Lists the tool `run_query`, with which a model picks, sums and joins what the members' read tools give.
                  A large result is then replaced by its outline. Default: false.
                nullable: true
                type: boolean
              sidecar:
                description: How the gateway's Deployment runs.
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
                    default: 1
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
                default: {}
              signIn:
                description: |-
                  Makes the gateway the authorization server for MCP clients, while `access.oidc`'s issuer checks who people
                  are. It needs `externalUrl` and `store`.
                nullable: true
                properties:
                  clientDocuments:
                    description: |-
                      Whether clients may name themselves by the address of a document, which the gateway fetches from the
                      internet. When false, they register instead. Default: true.
                    nullable: true
                    type: boolean
                  clientId:
                    description: |-
                      The id of the app that is registered at the issuer, with the redirect address
                      `{externalUrl}/oauth/callback`.
                    type: string
                  clientSecretRef:
                    description: The Secret key that holds that app's secret.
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
                  parameters:
                    additionalProperties:
                      type: string
                    description: |-
                      Added to the authorization request to the issuer, such as `hd` or `domain_hint`. Each replaces the
                      gateway's own of that name, and an empty value leaves it out.
                    type: object
                  recheckEvery:
                    description: |-
                      How often a person's claims are renewed at the issuer, and so how long a disabled person keeps access.
                      Default: 5m; at most 1h.
                    nullable: true
                    type: string
                required:
                - clientId
                - clientSecretRef
                type: object
              store:
                description: The Valkey or Redis server that keeps sign-ins, accounts and approvals. `limits.store` defaults to it.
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
            default: {}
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
              members:
                description: Every connection that the spec names or selects.
                items:
                  properties:
                    message:
                      description: What is wrong, and what to do about it.
                      nullable: true
                      type: string
                    name:
                      description: The connection's name.
                      type: string
                    namespace:
                      description: The connection's namespace.
                      type: string
                    prefix:
                      description: The prefix that it has, or wants.
                      type: string
                    state:
                      description: |-
                        Ready, Connecting, Unreachable or Refused; or why it is left out: NotFound, NoConsent, Disabled,
                        PrefixTaken or OverLimit.
                      enum:
                      - Ready
                      - Connecting
                      - Unreachable
                      - Refused
                      - NotFound
                      - NoConsent
                      - Disabled
                      - PrefixTaken
                      - OverLimit
                      - ready
                      - connecting
                      - unreachable
                      - refused
                      - notfound
                      - noconsent
                      - disabled
                      - prefixtaken
                      - overlimit
                      type: string
                    tools:
                      description: How many of its tools are offered.
                      format: uint
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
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
              prefixes:
                description: Who holds each prefix. A connection that has gone keeps its own, so that no other gets its grants.
                items:
                  properties:
                    name:
                      description: That connection's name.
                      type: string
                    namespace:
                      description: The namespace of the connection that holds it. Empty for a contested prefix, which nobody holds.
                      type: string
                    prefix:
                      description: The prefix.
                      type: string
                  type: object
                type: array
              publicKey:
                description: The Ed25519 key, in base64url, by which members know this gateway.
                nullable: true
                type: string
              readyMembers:
                description: How many of them are Ready, as in `5/6`.
                type: string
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
              selector:
                description: The label selector of the gateway's pods, for an autoscaler.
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
            default:
              observedGeneration: -1
        required:
        - spec
        title: McpGateway
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.sidecar.replicas
        statusReplicasPath: .status.pods.total
      status: {}
