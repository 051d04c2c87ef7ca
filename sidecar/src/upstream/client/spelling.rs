//! Has header names sent in the letter case that the manifest gives them.
//!
//! hyper writes names as a request's extensions spell them, but only its own parser can make that
//! extension. So it is given a request to parse that has these names.

use std::{collections::HashMap, convert::Infallible};

use bytes::Bytes;
use http::{Extensions, Request, Response};
use http_body_util::Empty;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use outrigger_spec::header::HeaderCase;
use parking_lot::Mutex;

/// Each tool has one set of names. Those of tools long gone are dropped at this many.
const MAX_KEPT: usize = 8192;

pub struct Speller {
    /// The names that every request has.
    common: HeaderCase,
    made: Mutex<HashMap<HeaderCase, Extensions>>,
}

impl Speller {
    pub fn new(common: HeaderCase) -> Self {
        Self { common, made: Mutex::default() }
    }

    /// The extensions for a request that has its `own` names too.
    pub async fn extensions(&self, own: &HeaderCase) -> Extensions {
        if self.common.is_empty() && own.is_empty() {
            return Extensions::new();
        }
        if let Some(known) = self.made.lock().get(own) {
            return known.clone();
        }
        let extensions = Box::pin(parse(own.iter().chain(self.common.iter()).collect())).await;
        let mut made = self.made.lock();
        if made.len() >= MAX_KEPT {
            made.clear();
        }
        made.insert(own.clone(), extensions.clone());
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
