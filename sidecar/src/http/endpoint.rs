//! Handles the MCP port's requests, implementing MCP's Streamable HTTP transport.

use std::{
    net::IpAddr,
    sync::{Arc, atomic::Ordering},
};

use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use hyper::body::Incoming;
use outrigger_catalog::mcp::{Era, McpRequest, SESSION_ID};
use serde_json::{Value, json};

use super::{
    body, cors, oauth, people,
    replicas::{self, Holder},
    response::{self, Response},
    route::{self, Route},
    stream::{self, Part, Running},
};
use crate::{
    memory::Reservation,
    pipeline::{self, Admitted, Inbound, Refusal, Transport},
    protocol::{Answer, Event, Exchange, Server, Session},
    telemetry::REQUEST_ID,
};

/// A refusal that has been recorded, and the id of its request if that was read.
struct Refused(Refusal, Option<Value>);

pub async fn handle(server: &Arc<Server>, request: http::Request<Incoming>, address: IpAddr) -> Response {
    let (head, body) = request.into_parts();
    let (inbound, route, scheme, holder) = {
        let snapshot = server.registry.snapshot();
        let (connection, route) = route::find(&snapshot, head.uri.path());
        let proxies = &connection.pipeline.authenticator.policy.proxies;
        let address = replicas::caller_address(connection, address, &head.headers)
            .unwrap_or_else(|| proxies.caller_address(address, &head.headers));
        let holder = replicas::holder(connection, &head.headers);
        let inbound = Inbound::new(connection.pipeline.clone(), Transport::Http(address), head.headers);
        (inbound, route, snapshot.tls().scheme(), holder)
    };
    // A page checks the origin of its own forms, and no other origin's script may read it.
    let is_page = matches!(route, Ok(Route::People(route)) if route.is_page());
    let origin = if is_page { Ok(None) } else { cors::allowed_origin(&inbound) };
    let served = match origin.clone().and(route) {
        Err(refusal) => Err(refuse(&inbound, None, refusal)),
        Ok(_) if head.method == Method::OPTIONS => Ok(cors::preflight(&inbound.headers)),
        Ok(Route::Metadata(path)) => {
            let metadata = oauth::metadata(&inbound, &oauth::endpoint_url(&inbound, scheme, path));
            Ok(response::json(StatusCode::OK, &metadata))
        }
        Ok(Route::Keys) => {
            let keys = inbound.pipeline.service.as_ref().map(|it| it.upstreams.public_keys());
            Ok(response::json(StatusCode::OK, &json!({"keys": keys.unwrap_or_default()})))
        }
        Ok(Route::People(route)) => {
            Box::pin(people::on_gateway(&inbound, route, (&head.method, &head.uri), body))
                .await
                .map_err(|it| refuse(&inbound, None, it))
        }
        Ok(Route::Accounts) => {
            Box::pin(people::on_member(server, &inbound, body)).await.map_err(|it| refuse(&inbound, None, it))
        }
        Ok(Route::Mcp) if oauth::lacks_demanded_login(&head.uri, &inbound.headers) => {
            Err(refuse(&inbound, None, Refusal::NoCredential))
        }
        Ok(Route::Mcp) if head.method == Method::POST => post(server, &inbound, body, holder).await,
        Ok(Route::Mcp) => Box::pin(manage_session(server, &inbound, &head.method, holder))
            .await
            .map_err(|it| refuse(&inbound, None, it)),
    };
    let mut response = served.unwrap_or_else(|Refused(refusal, id)| {
        let mut response = stream::plain(Some(Answer::refusal(&refusal, id.as_ref())));
        let challenge =
            oauth::challenge(&inbound, &refusal, &oauth::endpoint_url(&inbound, scheme, head.uri.path()));
        let headers = response.headers_mut();
        headers.extend(challenge.map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
        headers.extend(refusal.retry_after_seconds().map(|seconds| (header::RETRY_AFTER, seconds.into())));
        headers.extend(
            (refusal == Refusal::OnlyPost).then(|| (header::ALLOW, HeaderValue::from_static("POST"))),
        );
        response
    });
    response.headers_mut().insert(REQUEST_ID, inbound.request_id.clone());
    if server.is_lame_duck.load(Ordering::Relaxed) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    if let Ok(Some(origin)) = origin {
        cors::allow(origin, response.headers_mut());
    }
    response
}

fn refuse(inbound: &Inbound, request: Option<&McpRequest>, refusal: Refusal) -> Refused {
    inbound.record_refusal(request, &refusal);
    Refused(refusal, request.and_then(McpRequest::id).cloned())
}

async fn post(
    server: &Arc<Server>,
    inbound: &Arc<Inbound>,
    body: Incoming,
    holder: Option<Holder>,
) -> Result<Response, Refused> {
    let admitted = match pipeline::admit(inbound).await {
        Ok(admitted) => admitted,
        Err(refusal) => {
            let reservation = &mut Reservation::of_caller("");
            let request =
                Box::pin(body::message(body, &inbound.headers, body::UNADMITTED_LIMITS, reservation)).await;
            return Err(refuse(inbound, request.ok().as_ref(), refusal));
        }
    };
    let mut reservation = Reservation::of_caller(admitted.caller.id());
    let request = body::message(body, &inbound.headers, body::ADMITTED_LIMITS, &mut reservation).await;
    let request = request.map_err(|refusal| refuse(inbound, None, refusal))?;
    if let Some(holder) = holder.filter(|_| request.method() != "initialize") {
        let refused = |refusal| refuse(inbound, Some(&request), refusal);
        let (slot, body) =
            (server.slot(&admitted, Some(&request)).map_err(refused)?, request.as_value().to_string());
        if let Some(answer) =
            Box::pin(replicas::forward_to_holder(holder, inbound, (&Method::POST, body.into()), slot)).await
        {
            return answer.map_err(refused);
        }
    }
    let prepare = || {
        let era = Era::of(&request, Some(&inbound.headers)).map_err(Refusal::Protocol)?;
        // A client that initializes again may still send the id of the session that it lost.
        let is_apart = era == Era::Modern || request.method() == "initialize";
        let session = if is_apart { None } else { session(server, &admitted)? };
        Ok((era, session, server.slot(&admitted, Some(&request))?))
    };
    let (era, session, slot) = prepare().map_err(|refusal| refuse(inbound, Some(&request), refusal))?;

    let id = request.id().cloned();
    let streams = match request.method() {
        "subscriptions/listen" => true,
        // Never streamed, since the response needs the new session's id in a header.
        "initialize" => false,
        _ => takes_streams(&inbound.headers),
    };
    let mut running = Running::new(|events| {
        let exchange =
            Exchange::new(server.clone(), admitted.clone(), era, session, streams.then_some(events));
        Box::pin(exchange.answer(request, (slot, reservation)))
    });
    match running.next().await {
        Part::Event(first) => Ok(running.into_stream(first, id)),
        Part::End(Err(refusal)) => Err(Refused(refusal, id)),
        Part::End(Ok(mut answer)) => {
            let opened = answer.as_mut().and_then(|answer| answer.session.take());
            let mut response = stream::plain(answer);
            if let Some(session) = opened {
                server.sessions.insert(&session, &admitted);
                response.headers_mut().extend(session.id.parse().map(|id| (SESSION_ID, id)));
            }
            Ok(response)
        }
    }
}

/// GET opens a session's standalone stream, and DELETE closes the session.
async fn manage_session(
    server: &Arc<Server>,
    inbound: &Arc<Inbound>,
    method: &Method,
    holder: Option<Holder>,
) -> Result<Response, Refusal> {
    let admitted = pipeline::admit(inbound).await?;
    if let Some(holder) = holder {
        let (request, slot) = ((method, Default::default()), server.slot(&admitted, None)?);
        if let Some(answer) = replicas::forward_to_holder(holder, inbound, request, slot).await {
            return answer;
        }
    }
    match (method, session(server, &admitted)?) {
        (&Method::GET, Some(session)) => {
            let slot = server.slot(&admitted, None)?;
            let mut running = Running::new(|events| {
                let exchange =
                    Exchange::new(server.clone(), admitted, Era::Legacy, Some(session), Some(events));
                Box::pin(async move { (exchange.stream().await, drop(slot)).0 })
            });
            Ok(match running.next().await {
                Part::Event(first) => running.into_stream(first, None),
                Part::End(_) => {
                    Running::new(|_| Box::pin(async { Ok(None) })).into_stream(Event::Begin, None)
                }
            })
        }
        (&Method::DELETE, Some(session)) => {
            server.sessions.close(&session, &admitted);
            Ok(response::empty(StatusCode::OK))
        }
        _ => Err(Refusal::OnlyPost),
    }
}

fn session(server: &Server, admitted: &Admitted) -> Result<Option<Arc<Session>>, Refusal> {
    let id = admitted.inbound.headers.get(SESSION_ID);
    id.map(|id| server.sessions.enter(id.to_str().unwrap_or_default(), admitted)).transpose()
}

fn takes_streams(headers: &HeaderMap) -> bool {
    let accepted = headers.get_all(header::ACCEPT).iter().filter_map(|accept| accept.to_str().ok());
    accepted.map(str::to_ascii_lowercase).any(|accept| accept.contains("text/event-stream"))
}
