# These are compiled like any tool, for their definitions and their checks. No request is ever sent.
name: search_tools
description: >-
  Finds the tools of this service, which are too many to list. Search by a few words for the action and
  its object, such as "create issue", or by a whole task. Then use describe_tool.
request: {path: /}
arguments:
  - {name: query, description: Words to look for. Leave it out to go through all tools., schema: {maxLength: 4000}}
  - {name: limit, type: integer, default: 10, schema: {minimum: 1, maximum: 100}}
  - {name: offset, type: integer, description: How many results to skip., schema: {minimum: 0}}
---
name: describe_tool
description: Gives a tool's input schema and its answer's fields. findWith names the tools that find the ids it needs.
request: {path: /}
arguments:
  - {name: name, required: true, description: "A tool's name, or several with commas."}
---
name: call_read_tool
description: Calls a tool that search_tools found and that only reads.
request: {path: /}
arguments:
  - {name: name, required: true, description: The tool's name.}
  - {name: arguments, type: object, description: As its input schema says., schema: {additionalProperties: true}}
---
name: call_write_tool
description: Calls a tool that search_tools found and that creates, changes or deletes something.
request: {path: /}
arguments:
  - {name: name, required: true, description: The tool's name.}
  - {name: arguments, type: object, description: As its input schema says., schema: {additionalProperties: true}}
