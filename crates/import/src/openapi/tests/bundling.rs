use std::io;

use serde_json::json;
use url::Url;

use super::{EVERYTHING, imported, names, signature};
use crate::openapi::bundle::{Bundle, Error, bundle};

fn bundled(location: &str, root: &str, files: &[(&str, &str)]) -> Result<Bundle, Error> {
    bundle(root.as_bytes(), &Url::parse(location).unwrap(), |url| {
        let file = files.iter().find(|(path, _)| *path == url.path());
        file.map(|(_, text)| text.as_bytes().to_vec()).ok_or(io::ErrorKind::NotFound.into())
    })
}

#[test]
fn joins_json_and_yaml_files_that_refer_to_each_other() {
    let root = "
        openapi: 3.0.3
        paths: {$ref: paths/all.yaml}
        components: {schemas: {$ref: schemas.yaml}, parameters: {page: {name: page, in: query}}}";
    let files = [
        (
            "/api/paths/all.yaml",
            "/pets: {get: {$ref: './list%20pets.yml'}, post: {$ref: '#/x-add'}}\n\
          x-add: {requestBody: {content: {application/json: {schema: {$ref: '../openapi.yaml#/components/schemas/Pet'}}}}}",
        ),
        (
            "/api/paths/list%20pets.yml",
            "\u{feff}operationId: listPets\r\nparameters: [{$ref: '../openapi.yaml#/components/parameters/page'}]",
        ),
        ("/api/schemas.yaml", "Pet: {$ref: ../common/Pet.json}"),
        (
            "/common/Pet.json",
            r#"{"properties": {"friend": {"$ref": "Cat.yaml"}},
          "discriminator": {"propertyName": "kind", "mapping": {"cat": "./Cat.yaml"}}}"#,
        ),
        ("/common/Cat.yaml", "{allOf: [{$ref: Pet.json}], properties: {lives: {type: integer}}}"),
    ];
    let bundle = bundled("file:///api/openapi.yaml", root, &files).unwrap();
    assert_eq!((bundle.files.len(), bundle.missing.len()), (5, 0));

    let (tools, imported) = imported(std::str::from_utf8(&bundle.document.unwrap()).unwrap(), EVERYTHING);
    assert_eq!((names(&tools), imported.warnings), (vec!["listPets", "post_pets"], vec![]));
    assert_eq!(signature(&tools[0]), "page");
    let pet = tools[1].arguments[0].schema.as_ref().unwrap();
    assert_eq!(pet["properties"]["kind"]["enum"], json!(["cat", "Pet"]));
    assert_eq!(pet["anyOf"][0]["properties"]["lives"]["type"], "integer");
}

#[test]
fn reads_only_a_local_documents_relative_json_and_yaml() {
    for (location, reference) in [
        ("file:///api/a.yaml", "https://example.com/b.yaml"),
        ("file:///api/a.yaml", "//example.com/b.yaml"),
        ("file:///api/a.yaml", "/api/b.yaml"),
        ("file:///api/a.yaml", "file:///api/b.yaml"),
        ("file:///api/a.yaml", "../keys/config"),
        ("https://example.com/a.yaml", "b.yaml"),
    ] {
        let root = json!({"paths": {"/a": {"$ref": reference}}}).to_string();
        let bundle =
            bundle(root.as_bytes(), &Url::parse(location).unwrap(), |url| panic!("read {url}")).unwrap();
        assert_eq!((bundle.document, Vec::from_iter(bundle.missing)), (None, vec![reference.to_owned()]));
    }
}

#[test]
fn names_a_file_that_is_needed_and_cannot_be_read() {
    let root = "{info: {description: {$ref: gone.yaml}}, paths: {/a: {$ref: b.yaml}}}";
    for (content, expected) in [
        ("get: {$ref: c.yaml}", r#"b.yaml refers to "c.yaml": entity not found"#),
        ("get: {", r#"a.yaml refers to "b.yaml": the document cannot be read: line"#),
    ] {
        let error = bundled("file:///a.yaml", root, &[("/b.yaml", content)]).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn ends_a_chain_of_files_that_has_no_end() {
    let mut count = 0;
    let next = |_: &Url| {
        count += 1;
        Ok(format!("$ref: {count}.yaml").into_bytes())
    };
    let error = bundle(b"paths: {$ref: 0.yaml}", &Url::parse("file:///a.yaml").unwrap(), next).unwrap_err();
    assert_eq!(error.to_string(), "the document refers to more than 5000 files");
}
