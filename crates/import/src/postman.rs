//! Reads a Postman collection of version 2.0 or 2.1.

use outrigger_formats::document::Node;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{
    openapi::Credential,
    recording::{self, Body, Error, MAX_REQUESTS, Pair, Recording, Request, essence, root, text},
};

pub(super) fn read(bytes: &[u8]) -> Result<Recording, Error> {
    let root = root(bytes)?;
    // Postman's own API wraps the collection in a `collection` key.
    let collection = if root.has("collection") { root.get("collection") } else { &root };
    if !matches!(collection.get("item"), Node::List(_)) {
        return Err(Error::NotPostman);
    }
    let title = collection.get("info").get("name").text().map(String::from);
    let mut recording = Recording { title, ..Recording::default() };
    add(collection, &mut recording)?;
    Ok(recording)
}

/// Adds a collection, a folder or a request.
fn add(item: &Node, recording: &mut Recording) -> Result<(), Error> {
    for variable in item.get("variable").items() {
        let Pair { name, value, is_disabled, .. } = pair(variable);
        if text(variable, "type") == "secret" {
            recording.secrets.push(value.clone());
        }
        if !is_disabled && !value.is_empty() {
            recording.variables.entry(name).or_insert(value);
        }
    }
    for auth in [item.get("auth"), item.get("request").get("auth")] {
        add_credential(auth, recording);
    }
    let has_script = |event: &Node| {
        let mut lines = event.get("script").get("exec").one_or_many().iter().filter_map(Node::text);
        text(event, "listen") == "prerequest" && lines.any(|line| !line.trim().is_empty())
    };
    if item.get("event").items().iter().any(has_script) {
        recording.notes.push("The collection runs scripts before its requests. These tools do not.".into());
    }
    if item.has("request") {
        recording.requests.push(request(item));
    }
    if recording.requests.len() > MAX_REQUESTS {
        return Err(Error::TooManyRequests);
    }
    item.get("item").items().iter().try_for_each(|item| add(item, recording))
}

fn add_credential(auth: &Node, recording: &mut Recording) {
    let kind = text(auth, "type");
    // Version 2.1 has a list of pairs where 2.0 has an object.
    let listed = auth.get(kind).items().iter().map(pair);
    let named =
        auth.get(kind).members().map(|(name, value)| Pair::new(name, value.text().unwrap_or_default()));
    let settings: Vec<Pair> = listed.chain(named).collect();
    let setting = |name: &str| settings.iter().find(|it| it.name == name).map(|it| it.value.clone());
    let secrets =
        ["value", "token", "password", "accessToken", "clientSecret", "secretKey", "consumerSecret"];
    recording.secrets.extend(secrets.into_iter().filter_map(setting));
    recording.credentials.push(match kind {
        "" | "noauth" | "inherit" => return,
        "bearer" | "jwt" => Credential::Bearer,
        "oauth2" => Credential::UserToken,
        "basic" => Credential::Basic,
        "apikey" if setting("in").as_deref() == Some("query") => {
            Credential::Query(setting("key").unwrap_or_default())
        }
        "apikey" => Credential::Header(setting("key").unwrap_or_else(|| "X-API-Key".into())),
        _ => {
            let note = format!("The collection signs in by {kind:.20}; set upstream.auth.");
            return recording.notes.push(note);
        }
    });
}

fn request(item: &Node) -> Request {
    let saved = item.get("request");
    let url = if saved.is_map() { saved.get("url") } else { saved };
    let mut request = Request::new(saved.get("method").text().unwrap_or("GET"), &address(url));
    let as_variable =
        |segment: &str| segment.strip_prefix(':').map_or(segment.into(), |it| format!("{{{{{it}}}}}"));
    request.url = request.url.split('/').map(as_variable).collect::<Vec<String>>().join("/");
    request.title = item.get("name").text().map(String::from);
    request.description = description(saved).or_else(|| description(item));
    request.path_variables = pairs(url.get("variable"));
    if url.has("query") {
        // Postman saves a parameter as it stands in the URL, with its escapes.
        let plain = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
        let parameter = |it: &Node| {
            let (saved, is_flag) = (pair(it), matches!(it.get("value"), Node::Null));
            Pair { name: plain(&saved.name), value: plain(&saved.value), is_flag, ..saved }
        };
        request.query = url.get("query").items().iter().map(parameter).collect();
    }
    request.headers = match saved.get("header").text() {
        Some(lines) => {
            lines.lines().filter_map(|it| it.split_once(':')).map(|(a, b)| Pair::new(a, b)).collect()
        }
        None => pairs(saved.get("header")),
    };
    add_body(saved.get("body"), &mut request);
    request
}

fn address(url: &Node) -> String {
    let joined = |key, separator| {
        let pieces = url.get(key).one_or_many().iter().map(|it| it.text().unwrap_or(text(it, "value")));
        pieces.collect::<Vec<_>>().join(separator)
    };
    url.text().or(url.get("raw").text()).map(String::from).unwrap_or_else(|| {
        let scheme = url.get("protocol").text().map(|it| format!("{it}://")).unwrap_or_default();
        let port = url.get("port").text().map(|it| format!(":{it}")).unwrap_or_default();
        format!("{scheme}{}{port}/{}", joined("host", "."), joined("path", "/").trim_start_matches('/'))
    })
}

fn add_body(body: &Node, request: &mut Request) {
    match text(body, "mode") {
        _ if body.get("disabled").is_true() => {}
        "urlencoded" => request.body = Body::Form(pairs(body.get("urlencoded"))),
        "formdata" => request.body = Body::Multipart(pairs(body.get("formdata"))),
        "file" => request.body = Body::File,
        "graphql" => {
            let saved = body.get("graphql");
            let variables = saved.get("variables");
            let variables =
                variables.text().and_then(recording::json).unwrap_or_else(|| variables.to_value());
            request.body = Body::Json(json!({"query": text(saved, "query"), "variables": variables}));
        }
        _ => {
            request.assume_media_type(match text(body.get("options").get("raw"), "language") {
                "json" => "application/json",
                "xml" => "application/xml",
                _ => "",
            });
            request.set_body(text(body, "raw"));
        }
    }
}

fn pairs(list: &Node) -> Vec<Pair> {
    list.items().iter().map(pair).collect()
}

fn pair(saved: &Node) -> Pair {
    Pair {
        description: description(saved),
        is_disabled: saved.get("disabled").is_true(),
        is_file: text(saved, "type") == "file",
        media_type: saved.get("contentType").text().map(essence),
        ..Pair::new(saved.get("key").text().unwrap_or(text(saved, "id")), text(saved, "value"))
    }
}

fn description(owner: &Node) -> Option<String> {
    let description = owner.get("description");
    description.text().or(description.get("content").text()).map(String::from)
}
