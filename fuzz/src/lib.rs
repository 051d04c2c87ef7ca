//! Fuzz targets for Outrigger's own parsers. A target must not panic on any input, and returns whether the
//! input was accepted.

use std::sync::LazyLock;

use futures::FutureExt;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use outrigger_catalog::{
    Catalog,
    manifest::{Bundle, Connection},
};
use outrigger_formats::document;
use outrigger_import::wsdl;
use outrigger_jq::{Expression, InProcess};
use outrigger_rest::{Content, Reply, Shaping};
use serde_json::{Value, json};

pub type Target = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Target); 8] = [
    ("answer", answer),
    ("call", call),
    ("expression", expression),
    ("json", json_text),
    ("manifest", manifest),
    ("openapi", openapi),
    ("soap", soap),
    ("wsdl", wsdl),
];

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let documents = document::parse(include_bytes!("../seeds/manifest/connection.yaml")).expect("it is YAML");
    Connection::read(&documents[0]).catalog().expect("it is valid")
});

static WSDL: LazyLock<Catalog> = LazyLock::new(|| {
    let spec =
        json!({"upstream": {"url": "http://127.0.0.1:1"}, "wsdl": {"path": "/?wsdl", "include": [{}]}});
    Connection::read(&json!({"metadata": {"name": "soap"}, "spec": spec})).catalog().expect("it is valid")
});

fn manifest(bytes: &[u8]) -> bool {
    let documents = document::parse(bytes).unwrap_or_default();
    let bundle = Bundle::new(&documents);
    bundle.connections().iter().any(|(_, object)| {
        let connection = Connection::read(object);
        bundle.mounts(&connection.namespace, &connection.references());
        connection.check().is_empty()
    })
}

fn openapi(bytes: &[u8]) -> bool {
    CATALOG.with_document(bytes.to_vec().into()).inspect(check_schemas).is_ok()
}

fn wsdl(bytes: &[u8]) -> bool {
    let mut bundle = wsdl::bundle::Bundle::new("http://127.0.0.1:1/?wsdl".parse().expect("it is a URL"));
    if bundle.add(Some(bytes)).is_ok() {
        assert!(bundle.wanted().is_none_or(|url| url.as_str().starts_with("http://127.0.0.1:1/")));
    }
    let Ok(catalog) = WSDL.with_document(bytes.to_vec().into()) else { return false };
    check_schemas(&catalog);
    let samples = [json!({"buyer": {"name": "a"}}), json!({"shelf": null, "items": [{"count": 1}]})];
    let requests = catalog.tools.values().flat_map(|tool| {
        let (input, exchange) = (&tool.operation.input, tool.operation.plan.main());
        let valid = samples.iter().filter_map(|given| input.validate(given.as_object()?.clone()).ok());
        valid.filter_map(|arguments| {
            exchange.request.build(input, &arguments, &InProcess).now_or_never()?.ok()
        })
    });
    requests.count() > 0
}

/// Fuzzes SOAP response decoding. The input is a content type on the first line, and then the body.
fn soap(bytes: &[u8]) -> bool {
    static TYPED: LazyLock<Catalog> = LazyLock::new(|| {
        WSDL.with_document(include_str!("../seeds/wsdl/encoded.wsdl").into()).expect("it is WSDL")
    });
    shape(&TYPED.tools[0].operation.plan.main().shaping, bytes)
}

fn check_schemas(catalog: &Catalog) {
    for tool in catalog.tools.values() {
        for (name, schema) in tool.definition()["inputSchema"]["properties"].as_object().into_iter().flatten()
        {
            let schema = outrigger_schema::Schema::new(schema, false);
            assert_eq!(schema.check(), Ok(()), "{}: {name}", tool.name);
        }
    }
}

fn expression(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|source| Expression::compile(source).is_ok())
}

fn json_text(bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    assert!(outrigger_formats::json::implementations_agree(text));
    true
}

/// Fuzzes response decoding. The input is a content type on the first line, and then the body.
fn answer(bytes: &[u8]) -> bool {
    shape(&Shaping::default(), bytes)
}

fn shape(shaping: &Shaping, bytes: &[u8]) -> bool {
    let Some(end) = bytes.iter().position(|byte| *byte == b'\n') else { return false };
    let (content_type, body) = (&bytes[..end], &bytes[end + 1..]);
    let headers =
        HeaderMap::from_iter(HeaderValue::from_bytes(content_type).map(|it| (header::CONTENT_TYPE, it)));
    let reply = Reply { status: StatusCode::OK, headers, body: body.to_vec().into(), ..Reply::default() };
    let outcome = shaping.shape(&reply, &Default::default(), &InProcess).now_or_never().expect("no I/O");
    if let Content::Text { text, mime } = &outcome.content
        && mime == "application/json"
    {
        let made = serde_json::from_str::<Value>(text);
        // Parsing into a `Value` has a lower depth limit than the text path, so allow recursion errors.
        assert!(made.as_ref().err().is_none_or(|error| error.to_string().contains("recursion")), "{text}");
        if let (b"application/json", Ok(sent)) = (content_type, serde_json::from_slice::<Value>(body)) {
            assert_eq!(made.ok(), Some(sent));
        }
    }
    !outcome.cut(256).is_error()
}

/// Fuzzes request building. The input is a tool's JSON arguments, or a resource's URI.
fn call(bytes: &[u8]) -> bool {
    let Ok(given) = serde_json::from_slice::<serde_json::Map<_, _>>(bytes) else {
        return str::from_utf8(bytes).is_ok_and(|uri| CATALOG.resource(uri).is_some());
    };
    let requests = CATALOG.tools.values().filter_map(|tool| {
        let operation = &tool.operation;
        let arguments = operation.input.validate(given.clone()).ok()?;
        operation
            .plan
            .main()
            .request
            .build(&operation.input, &arguments, &InProcess)
            .now_or_never()
            .expect("no I/O")
            .ok()
    });
    let checked = requests.inspect(|request| {
        let uri: http::Uri = request.target.parse().expect("the target is valid");
        assert!(
            matches!(uri.path().split('/').collect::<Vec<_>>()[..], ["", "api", id, "end"] if id != "..")
        );
    });
    checked.count() > 0
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    /// A seed that is rejected immediately would give the fuzzer little coverage to start from.
    #[test]
    fn every_seed_is_accepted() {
        for (name, target) in super::TARGETS {
            for seed in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name)).unwrap()
            {
                let path = seed.unwrap().path();
                assert!(target(&fs::read(&path).unwrap()), "{}", path.display());
            }
        }
    }
}
