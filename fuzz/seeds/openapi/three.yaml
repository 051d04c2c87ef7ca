openapi: 3.0.3
servers: [{url: "https://{host}/v1", variables: {host: {default: a}}}]
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, style: label, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}]
    put:
      operationId: putPet
      parameters: [{name: "tag<", in: query, schema: {type: array, items: {enum: [a], nullable: true}}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
components:
  schemas:
    Pet:
      allOf:
        - {required: [name], properties: {name: {type: string, pattern: "^\\w+$", maxLength: 9}, id: {readOnly: true}}}
        - properties: {parent: {$ref: "#/components/schemas/Pet"}, size: {oneOf: [{multipleOf: 2}, {const: s}]}}
