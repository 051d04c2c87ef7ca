//! Lets a command trace the requests to an upstream, or answer them from a mock. `serve` does not use it.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{Empty, Full};
use hyper::{body::Incoming, client, server, service::service_fn};
use hyper_util::rt::TokioIo;
use outrigger_rest::{Decoded, Outgoing};

use super::{RedactedRequest, Trace, Upstream};
use crate::{
    client::{Error::Broken, SetUpError},
    outbound::Sent,
};

#[derive(Default)]
pub struct Interceptor {
    pub trace: Trace,
    /// A mock upstream. If set, nothing is contacted, not even for a login, a token or the rate limit store.
    pub mock: Option<Arc<dyn MockUpstream>>,
    pub observer: Option<Arc<dyn Observer>>,
}

/// Sees the responses of a call as its expressions read them, with credentials redacted.
pub trait Observer: Send + Sync {
    fn begin_step(&self, name: &str);

    fn observe(&self, response: Decoded);
}

pub trait MockUpstream: Send + Sync {
    fn answer(&self, request: &RedactedRequest) -> Option<Response<Bytes>>;
}

impl Interceptor {
    pub fn is_offline(&self) -> bool {
        self.mock.is_some()
    }
}

impl Upstream {
    pub fn is_offline(&self) -> bool {
        self.interceptor.as_ref().is_some_and(|it| it.is_offline())
    }

    pub fn observer(&self) -> Option<&dyn Observer> {
        self.interceptor.as_ref()?.observer.as_deref()
    }

    pub(super) async fn send_on(&self, interceptor: &Interceptor, request: &Outgoing, is_read: bool) -> Sent {
        let shown = self.show(request);
        let hop = interceptor.trace.begin_hop(self, request, shown.clone());
        let mut answer = match &interceptor.mock {
            Some(mock) => match mock.answer(&shown) {
                Some(answer) => receive(answer).await.map_err(|error| Broken(error.to_string()).into()),
                None => Err(SetUpError::Unreachable("no recorded answer matches the request".into()).into()),
            },
            None => self.send_on_link(request, is_read).await,
        };
        hop.inspect(|hop| hop.end(&mut answer));
        answer
    }
}

/// Passes `answer` through an in-memory HTTP connection, so that it is read like a real response.
async fn receive(answer: Response<Bytes>) -> hyper::Result<Response<Incoming>> {
    let (near, far) = tokio::io::duplex(64 << 10);
    let service = service_fn(move |_| std::future::ready(Ok::<_, Infallible>(answer.clone().map(Full::new))));
    let mut builder = server::conn::http1::Builder::new();
    tokio::spawn(builder.auto_date_header(false).serve_connection(TokioIo::new(far), service));
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(near)).await?;
    tokio::spawn(connection);
    sender.send_request(Request::new(Empty::<Bytes>::new())).await
}
