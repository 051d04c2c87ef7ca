//! Preserves the header case that the manifest uses, for upstreams that treat header names as case-sensitive.
//!
//! hyper takes the case of each name from a `HeaderCaseMap` in the request's extensions. As of hyper 1.13.1
//! that type is private, and the only supported alternative is Title-Case for all names. hyper's parser does
//! create the map, so this module has an in-memory server parse a dummy request with the wanted names.

use std::{collections::HashMap, convert::Infallible};

use bytes::Bytes;
use http::{Extensions, Request, Response};
use http_body_util::Empty;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use outrigger_spec::header::HeaderCase;
use parking_lot::Mutex;

/// Each tool needs one entry. The cache is cleared at this size, so that removed tools do not pile up.
const MAX_ENTRIES: usize = 8192;

pub struct HeaderCaseCache {
    /// The connection's own header names, which every request has.
    common: HeaderCase,
    entries: Mutex<HashMap<HeaderCase, Extensions>>,
}

impl HeaderCaseCache {
    pub fn new(common: HeaderCase) -> Self {
        Self { common, entries: Mutex::default() }
    }

    /// The extensions that make hyper preserve the case of the common names and of a request's `own` names.
    pub async fn extensions(&self, own: &HeaderCase) -> Extensions {
        if self.common.is_empty() && own.is_empty() {
            return Extensions::new();
        }
        if let Some(known) = self.entries.lock().get(own) {
            return known.clone();
        }
        let extensions = Box::pin(parse(own.iter().chain(self.common.iter()).collect())).await;
        let mut entries = self.entries.lock();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(own.clone(), extensions.clone());
        extensions
    }
}

async fn parse(names: Vec<&str>) -> Extensions {
    let text = format!("GET / HTTP/1.1\r\n{}: 0\r\n\r\n", names.join(": 0\r\n"));
    let parsed = Mutex::new(Extensions::new());
    let service = service_fn(|request: Request<Incoming>| {
        *parsed.lock() = request.into_parts().0.extensions;
        std::future::ready(Ok::<_, Infallible>(Response::new(Empty::<Bytes>::new())))
    });
    let mut server = http1::Builder::new();
    server.preserve_header_case(true).max_headers(names.len()).half_close(true).keep_alive(false);
    let stream = TokioIo::new(tokio::io::join(text.as_bytes(), tokio::io::sink()));
    server.serve_connection(stream, service).await.ok();
    parsed.into_inner()
}
