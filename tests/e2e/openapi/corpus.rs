//! Every JSON or YAML document in the folder that `OUTRIGGER_OPENAPI_CORPUS` names.

use std::collections::HashSet;

use outrigger_schema::Schema;

use super::*;

#[tokio::test]
#[ignore = "needs a folder of other people's documents in OUTRIGGER_OPENAPI_CORPUS"]
async fn real_documents_become_tools_that_strict_clients_accept() {
    let folder = std::env::var_os("OUTRIGGER_OPENAPI_CORPUS").expect("OUTRIGGER_OPENAPI_CORPUS is not set");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_document =
        |file: &std::path::PathBuf| file.extension().is_some_and(|it| it == "json" || it == "yaml");
    let (url, _socket) = closed_port();
    let (mut operations, mut imported) = (0, 0);
    for file in files.filter(is_document) {
        let bytes = std::fs::read(&file).unwrap();
        let (code, listing, errors) = run("tools", manifest(&url, &importing(&bytes, "")), &["--json"]).await;
        assert_eq!(code, 0, "{}: {errors}", file.display());
        let listing: Value = serde_json::from_str(&listing).unwrap();
        let (tools, skipped) = (listing["tools"].as_array().unwrap(), listing["skipped"].as_array().unwrap());
        println!("{}: {} tools, skipped {}", file.display(), tools.len(), listing["skipped"]);

        let (mut names, mut compiled) = (HashSet::new(), HashSet::new());
        for tool in tools {
            assert!(names.insert(&tool["name"]), "{} is there twice", tool["name"]);
            check_strictly(tool, &mut compiled);
        }
        assert_eq!(tools.len() + skipped.len(), count_operations(&bytes), "{}", file.display());
        operations += tools.len() + skipped.len();
        imported += tools.len();
    }
    assert!(operations > 0 && imported * 100 >= operations * 99, "{imported} of {operations}");
}

fn count_operations(bytes: &[u8]) -> usize {
    let methods = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
    let paths = document::parse(bytes).unwrap()[0]["paths"].take();
    let count = |item: &Value| methods.iter().filter(|method| item.get(method).is_some()).count();
    paths.as_object().unwrap().values().map(count).sum()
}

fn check_strictly<'t>(tool: &'t Value, compiled: &mut HashSet<&'t Value>) {
    let is_name = |name: &str, punctuation: &str| {
        (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    };
    let (name, root) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
    assert!(is_name(name, "_-"), "{name}");
    assert_eq!(root["type"], "object", "{name}");
    assert!(["oneOf", "anyOf", "allOf"].iter().all(|keyword| root.get(keyword).is_none()), "{name}");
    let text = root.to_string();
    assert!(!text.contains(r#""$ref":"#) && text.len() < 100_000, "{name}");
    for (argument, schema) in root["properties"].as_object().unwrap() {
        assert!(is_name(argument, "_.-"), "{name}: {argument}");
        if compiled.insert(schema) {
            assert_eq!(Schema::new(schema, false).check(), Ok(()), "{name}: {argument}");
        }
    }
}
