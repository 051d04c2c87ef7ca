//! What the unit tests share.

use outrigger_formats::document;
use serde_json::{Value, json};

use crate::manifest::Connection;

/// A connection `retail/shop` whose spec is `yaml`, with a loopback upstream unless it has its own.
pub fn connection(yaml: &str) -> Connection {
    let mut spec = json!({"upstream": {"url": "http://127.0.0.1:8080/api"}});
    for document in document::parse(yaml.as_bytes()).unwrap() {
        let Value::Object(fields) = document else { panic!("a spec is a map") };
        spec.as_object_mut().unwrap().extend(fields);
    }
    Connection::read(&json!({"metadata": {"name": "shop", "namespace": "retail"}, "spec": spec}))
}
