use super::*;

const DOCUMENT: &str = "
    openapi: 3.0.3
    info: {title: The Corner Shop API v2}
    servers: [{url: 'https://shop.example.com/v2'}]
    components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}}
    paths: {/orders: {get: {tags: [orders]}, post: {}}}";

async fn init(source: &str, flags: &[&str]) -> Result<String, String> {
    let mut command = tokio::process::Command::from(command());
    let output = command.args(["init", "--openapi", source]).args(flags).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn init_file(document: &str, flags: &[&str]) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, document).unwrap();
    init(file.path().to_str().unwrap(), flags).await
}

async fn checked_spec(manifest: &str) -> Value {
    let (code, _, errors) = run("check", manifest, &[]).await;
    assert_eq!(code, 0, "{errors}\n{manifest}");
    document::parse(manifest.as_bytes()).unwrap()[0]["spec"].take()
}

#[tokio::test]
async fn starts_from_a_running_service() {
    let upstream = Upstream::new(|_| reply(200, &[], DOCUMENT)).await;
    let manifest = init(&format!("{}/docs?format=yaml", upstream.url), &[]).await.unwrap();
    assert_eq!(checked_spec(&manifest).await["openapi"]["path"], "/docs?format=yaml");
    assert!(manifest.lines().count() < 30, "{manifest}");
    assert_contains(&manifest, "name: corner-shop-v2\n");

    assert_eq!(run("call", &manifest, &["get_orders"]).await.0, 0);
    assert_eq!(upstream.last().line(), "GET /v2/orders");
}

#[tokio::test]
async fn starts_from_a_file_and_leaves_its_host_alone() {
    let manifest = init_file(DOCUMENT, &[]).await.unwrap();
    assert_eq!(checked_spec(&manifest).await["upstream"], json!({"url": "http://127.0.0.1:8080"}));

    let embedded = init_file(DOCUMENT, &["--embed"]).await.unwrap();
    assert_contains(run("tools", &embedded, &[]).await.1, "get_orders");
}

#[tokio::test]
async fn suggests_a_credential_that_passes_check() {
    for (scheme, expected) in [
        ("{type: apiKey, in: query, name: key}", "apiKey"),
        ("{type: http, scheme: Bearer}", "bearer"),
        ("{type: basic}", "basic"),
        (
            "{type: oauth2, flows: {clientCredentials: {tokenUrl: 'https://login.example.com/token'}}}",
            "oauth2",
        ),
    ] {
        let document = DOCUMENT.replace("{type: apiKey, in: header, name: X-Key}", scheme);
        let manifest = init_file(&document, &[]).await.unwrap().replace("# auth:\n    # ", "auth:\n    ");
        assert!(checked_spec(&manifest).await["upstream"]["auth"][expected].is_object(), "{manifest}");
    }
}

#[tokio::test]
async fn keeps_a_documents_text_as_text() {
    for title in ["a\n  enabled: false\u{2028}\u{85}\"#", "No", "商店", &"long ".repeat(50)] {
        let document = json!({"info": {"title": title}, "paths": {"/": {"get": {"tags": [title]}}}});
        let spec = checked_spec(&init_file(&document.to_string(), &[]).await.unwrap()).await;
        assert_eq!(
            Vec::from_iter(spec.as_object().unwrap().keys()),
            ["instructions", "upstream", "openapi", "query", "access"]
        );
    }
}

#[tokio::test]
async fn says_why_it_has_no_document() {
    let upstream = Upstream::new(|seen| match &*seen.target {
        "/ui" => reply(200, &[], "<html></html>"),
        "/moved" => reply(301, &[("location", "/new")], ""),
        _ => reply(401, &[], ""),
    });
    let upstream = upstream.await;
    for (path, expected) in
        [("/ui", "this is a web page"), ("/moved", r#"points to "/new""#), ("/", "pass the file")]
    {
        assert_contains(init(&format!("{}{path}", upstream.url), &[]).await.unwrap_err(), expected);
    }
    assert_contains(init("absent.yaml", &[]).await.unwrap_err(), "absent.yaml: No such file");
}

#[tokio::test]
async fn bundles_the_files_of_a_document() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("open api.yaml");
    std::fs::write(&root, "{openapi: 3.0.3, paths: {/crates: {$ref: ./paths/crates.json}}}").unwrap();
    let root = root.to_str().unwrap();
    assert_contains(
        init(root, &["--embed"]).await.unwrap_err(),
        r#"refers to "./paths/crates.json": No such file"#,
    );

    std::fs::create_dir(folder.path().join("paths")).unwrap();
    std::fs::write(folder.path().join("paths/crates.json"), r#"{"get": {"operationId": "listCrates"}}"#)
        .unwrap();
    let manifest = init(root, &["--embed"]).await.unwrap();
    assert_contains(run("call", &manifest, &["listCrates", "--dry-run"]).await.1, "/crates");
}
