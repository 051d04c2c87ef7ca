"""Rewrites a Swagger 2.0 document as OpenAPI 3.0, since FastMCP refuses 2.0. It covers what Gitea's document uses."""

import json

from rig import Json

PARAMETER_KEYS = ("name", "in", "description", "required")


def json_content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def schema_of(parameter: Json) -> Json:
    return {key: value for key, value in parameter.items() if key not in (*PARAMETER_KEYS, "collectionFormat")}


def convert_response(response: Json) -> Json:
    if "$ref" in response:
        return response
    content = json_content(response["schema"]) if "schema" in response else {}
    return {"description": response.get("description", "")} | content


def convert_operation(operation: Json) -> Json:
    converted = {key: value for key, value in operation.items() if key not in ("consumes", "produces")}
    converted["responses"] = {status: convert_response(it) for status, it in operation["responses"].items()}
    converted["parameters"], form = [], {}
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "body":
            converted["requestBody"] = json_content(parameter["schema"])
        elif parameter["in"] == "formData":
            form[parameter["name"]] = schema_of(parameter)
        else:
            kept = {key: parameter[key] for key in PARAMETER_KEYS if key in parameter}
            converted["parameters"].append(kept | {"schema": schema_of(parameter)})
    if form:
        schema = {"type": "object", "properties": form}
        converted["requestBody"] = {"content": {"multipart/form-data": {"schema": schema}}}
    return converted


def to_openapi_3(swagger: Json) -> Json:
    text = json.dumps(swagger).replace('"#/definitions/', '"#/components/schemas/')
    text = text.replace('"#/responses/', '"#/components/responses/')
    document = json.loads(text.replace('"type": "file"', '"type": "string", "format": "binary"'))
    return {
        "openapi": "3.0.3",
        "info": document["info"],
        "paths": {
            path: {method: convert_operation(operation) for method, operation in item.items()}
            for path, item in document["paths"].items()
        },
        "components": {
            "schemas": document["definitions"],
            "responses": {name: convert_response(it) for name, it in document["responses"].items()},
        },
    }
