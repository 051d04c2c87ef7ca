use outrigger_crds::Style;

use super::{signature, tool};

const PET: &str = "
    Pet:
      required: [id, name]
      properties: {id: {type: integer, readOnly: true}, name: {type: string}, '@type': {type: string}}";

#[test]
fn spreads_only_a_plain_object() {
    for (required, schema, expected) in [
        ("true", "{$ref: '#/Pet'}", "name! type=@type"),
        ("~", "{$ref: '#/Pet'}", "name! type=@type"),
        ("false", "{$ref: '#/Pet'}", "name type=@type"),
        ("true", "{anyOf: [{$ref: '#/Pet'}, {type: 'null'}]}", "name! type=@type"),
        ("true", "{properties: {a: {}, b: {}}, oneOf: [{required: [a]}, {required: [b]}]}", "a b"),
        ("true", "{properties: {a: {}}, oneOf: [{$ref: '#/Pet'}, {required: [a]}]}", "*body!"),
        ("true", "{properties: {a: {}}, additionalProperties: {type: string}}", "*body!"),
        ("true", "{properties: {a: {}}, discriminator: a}", "*body!"),
        ("true", "{type: array, items: {$ref: '#/Pet'}}", "*body!"),
        ("true", "{properties: {a: {}}, required: [a, b], then: {properties: {c: {}}}}", "a! c b"),
        ("~", "{type: string}", "*body"),
        ("~", "{type: object}", "*body"),
        ("~", "~", "*body"),
        ("false", "{type: object, properties: {}, additionalProperties: false}", ""),
    ] {
        let body = format!(
            "requestBody: {{required: {required}, content: {{application/json: {{schema: {schema}}}}}}}"
        );
        assert_eq!(signature(&tool(&body, PET)), expected, "{schema}");
    }
}

#[test]
fn loses_no_field_to_a_parameter_of_its_name() {
    for (parameters, media_type, expected) in [
        ("{name: name, in: query}", "application/json", "name *body"),
        ("{name: name, in: query}, {name: body, in: query}", "application/json", "name body *requestBody"),
        ("{name: id, in: query}", "application/json", "id name! type=@type"),
        ("{name: name, in: query}", "application/x-www-form-urlencoded", "name *body"),
        ("{name: name, in: query}", "multipart/form-data", "name name_body=name! type=@type"),
    ] {
        let body = format!("{{content: {{{media_type}: {{schema: {{$ref: '#/Pet'}}}}}}}}");
        let tool = tool(&format!("{{parameters: [{parameters}], requestBody: {body}}}"), PET);
        assert_eq!(signature(&tool), expected, "{parameters} {media_type}");
    }
}

#[test]
fn picks_the_media_type_that_fits_the_schema() {
    for (offered, expected) in [
        (
            &["application/xml", "application/x-www-form-urlencoded", "application/json"][..],
            "application/json",
        ),
        (&["application/json-patch+json", "text/json", "application/*+json"], "text/json"),
        (&["application/json-patch+json", "application/merge-patch+json"], "application/merge-patch+json"),
        (&["application/*+json"], "application/json"),
        (&["application/xml", "*/*"], "application/json"),
        (&["application/vnd.shop+json; version=2"], "application/vnd.shop+json; version=2"),
        (&["Application/JSON;charset=ISO-8859-1"], "application/json"),
        (&["multipart/form-data", "application/x-www-form-urlencoded"], "application/x-www-form-urlencoded"),
        (&["image/*"], "application/octet-stream"),
        (&["json"], "application/json"),
    ] {
        let content: Vec<_> =
            offered.iter().map(|it| format!("'{it}': {{schema: {{$ref: '#/Pet'}}}}")).collect();
        let tool = tool(&format!("requestBody: {{content: {{{}}}}}", content.join(", ")), PET);
        assert_eq!(tool.request.content_type.as_deref(), Some(expected), "{offered:?}");
    }
}

#[test]
fn prefers_multipart_when_a_file_is_required() {
    let operation = "requestBody:
        content: {application/json: &it {schema: {$ref: '#/Upload'}}, multipart/form-data: *it}";
    let upload = "Upload:
        required: [file]
        properties: {file: {type: string, contentMediaType: application/octet-stream}, meta: {type: object}}";
    let tool = tool(operation, upload);
    assert_eq!(tool.request.content_type.as_deref(), Some("multipart/form-data"));
    assert_eq!(tool.arguments[0].schema.as_ref().unwrap()["format"], "binary");
    assert_eq!(tool.arguments[1].style, Some(Style::Json));
}

#[test]
fn an_xml_body_takes_values_if_its_root_has_a_name() {
    let operation = |schema| format!("requestBody: {{content: {{text/xml: {{schema: {schema}}}}}}}");
    let types = |schema| {
        tool(&operation(schema), "Order: {properties: {id: {}}}").arguments.remove(0).schema.unwrap()["type"]
            .take()
    };
    assert_eq!(types("{$ref: '#/Order'}"), serde_json::json!(["object", "string"]));
    assert_eq!(types("{properties: {id: {}}}"), "string");
}

#[test]
fn asks_for_json_when_there_is_a_choice() {
    for (offered, expected) in [
        ("application/json: {}", None),
        ("application/xml: {}, application/json: {}", Some("application/json")),
        ("application/vnd.api+json: {}", Some("application/vnd.api+json")),
        ("'*/*': {}", None),
        ("text/csv: {}", None),
    ] {
        let tool = tool(&format!("responses: {{200: {{content: {{{offered}}}}}}}"), "{}");
        assert_eq!(tool.request.headers.get("Accept").map(String::as_str), expected, "{offered}");
    }
}

#[test]
fn lets_an_override_choose_the_media_type() {
    let document = "paths: {/a: {post: {requestBody: {content:
        {application/json: &it {schema: {properties: {a: {}}}}, multipart/form-data: *it, text/xml: *it}}}}}";
    for (wanted, expected) in [
        ("multipart", "multipart/form-data"),
        ("Text/XML", "text/xml"),
        ("form", "it takes no form body, which its override asks for"),
    ] {
        let settings = format!("{{include: [{{}}], overrides: {{post_a: {{contentType: {wanted}}}}}}}");
        let (tools, imported) = super::imported(document, &settings);
        let chosen = tools.first().and_then(|tool| tool.request.content_type.as_ref());
        assert_eq!(chosen.unwrap_or_else(|| &imported.report.skipped[0].reason), expected);
    }
}

#[test]
fn joins_form_parameters_to_a_multipart_body() {
    let operation = "
        parameters: [{name: title, in: form, required: true}, {name: scan, in: form}]
        requestBody: {content: {multipart/form-data: {schema: {properties: {scan: {format: binary}, extra: {}}}}}}";
    let tool = tool(operation, "{}");
    assert_eq!((&*signature(&tool), tool.arguments[1].style), ("scan extra title!", Some(Style::Json)));
}
