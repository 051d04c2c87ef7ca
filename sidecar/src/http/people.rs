//! The routes for people: a gateway's OAuth endpoints and pages, a member's route for accounts, and the admin
//! port's removal of a person.

use std::sync::Arc;

use http::{Method, Request, StatusCode, Uri};
use hyper::body::Incoming;
use outrigger_formats::json;
use outrigger_people::{Error, Route};

use super::{
    body,
    response::{self, Response},
};
use crate::{
    pipeline::{self, Inbound, Refusal, StoredCalls},
    protocol::Server,
    registry::Snapshot,
};

pub async fn on_gateway(
    inbound: &Arc<Inbound>,
    route: Route<'_>,
    (method, uri): (&Method, &Uri),
    body: Incoming,
) -> Result<Response, Refusal> {
    let service = inbound.pipeline.service.as_ref();
    let gateway = service.and_then(|service| service.gateway.as_ref()).ok_or(Refusal::NoSuchPath)?;
    let people = inbound
        .pipeline
        .enabled
        .then(|| inbound.pipeline.authenticator.people())
        .ok_or(Refusal::Disabled)??;
    let mut request = Request::new(body::small(body).await?.into());
    (*request.method_mut(), *request.uri_mut()) = (method.clone(), uri.clone());
    request.headers_mut().clone_from(&inbound.headers);
    Ok(response::whole(people.handle(route, &request, gateway, Arc::new(StoredCalls(inbound.clone()))).await))
}

pub async fn on_member(server: &Server, inbound: &Arc<Inbound>, body: Incoming) -> Result<Response, Refusal> {
    let admitted = pipeline::admit(inbound).await?;
    let _slot = server.call_slot(&admitted)?;
    // The parser's own message may quote a password.
    let request = json::parse(&body::small(body).await?);
    let request =
        request.map_err(|_| Refusal::Invalid("the body is not a request about an account".into()))?;
    Ok(response::json(StatusCode::OK, &pipeline::connect::answer(&admitted, request).await))
}

/// `query` has the person's `name`, and the `gateway` if the process serves several.
pub async fn remove(snapshot: &Snapshot, query: &str) -> Response {
    let parameter =
        |wanted| form_urlencoded::parse(query.as_bytes()).find(|it| it.0 == wanted).map(|it| it.1);
    let is_chosen =
        |id: &str| parameter("gateway").is_none_or(|name| id == name || id.rsplit('/').next() == Some(&name));
    let chosen = snapshot.connections.iter().map(|it| &it.pipeline).filter(|it| is_chosen(&it.id));
    let (status, text) =
        match (&Vec::from_iter(chosen.flat_map(|it| &it.authenticator.people))[..], parameter("name")) {
            ([people], Some(name)) if !name.is_empty() => match people.remove(&name).await {
                Ok(removed) => (StatusCode::OK, removed),
                Err(Error::Invalid(why)) => (StatusCode::NOT_FOUND, why),
                Err(error) => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
            },
            ([_], _) => (StatusCode::BAD_REQUEST, "name a person".into()),
            ([], _) => (StatusCode::NOT_FOUND, "no such gateway with signIn is served here".into()),
            _ => (StatusCode::BAD_REQUEST, "several gateways have signIn here; name one".into()),
        };
    response::with_body(status, "text/plain; charset=utf-8", text + "\n")
}
