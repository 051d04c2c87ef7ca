//! Writes a starting manifest. Text from the API document is quoted, so that it cannot inject YAML.

use std::io;

use bytes::Bytes;
use outrigger_formats::excerpt;
use outrigger_import::{
    draft::unaccented,
    openapi::{Credential, Outline},
};
use outrigger_spec::{http_url, secure_url};
use url::{Position, Url};

use crate::{config_map, yaml};

/// Leaves room for the suffixes of the objects that are named after a connection.
const MAX_NAME_CHARS: usize = 40;
const TAGS_SHOWN: usize = 8;
/// Past this many, tools crowd a model's context.
const MANY_TOOLS: usize = 50;

/// Where the document came from, and its bytes if they go into the manifest.
pub struct Origin<'a> {
    pub url: Option<&'a Url>,
    pub embedded: Option<&'a Bytes>,
}

pub fn write(outline: &Outline, origin: &Origin<'_>) -> io::Result<String> {
    let frame = Frame::new(outline.title.as_deref());
    frame.importing("openapi", origin, &selection(outline), &outline.server, outline.credential.as_ref())
}

/// The parts that all starting manifests share.
pub struct Frame<'a> {
    pub name: String,
    title: Option<&'a str>,
}

impl<'a> Frame<'a> {
    pub fn new(title: Option<&'a str>) -> Self {
        Self { name: object_name(title.unwrap_or_default()), title }
    }

    /// Renders a manifest whose spec field `key` imports a document, and the ConfigMap if it is embedded.
    pub fn importing(
        &self,
        key: &str,
        origin: &Origin<'_>,
        settings: &str,
        server: &str,
        credential: Option<&Credential>,
    ) -> io::Result<String> {
        let tools = format!("  {key}:\n{}{settings}", source(&self.name, key, origin));
        let embed = |document: &Bytes| {
            let data = config_map::gzipped(key, document)?;
            io::Result::Ok(format!("---\n{}{data}", config_map::head(&format!("{}-{key}", self.name))))
        };
        let config_map = origin.embedded.map(embed).transpose()?;
        Ok(self.around(&upstream(server, origin.url), credential, &tools) + &config_map.unwrap_or_default())
    }

    /// Renders the manifest around `upstream` and `tools`, which are whole lines, already indented.
    pub fn around(&self, upstream: &str, credential: Option<&Credential>, tools: &str) -> String {
        let name = &self.name;
        let instructions =
            self.title.map(|title| format!("  instructions: {}\n", quoted(title))).unwrap_or_default();
        let auth = credential.map(|credential| auth(name, credential)).unwrap_or_default();
        format!(
            "\
apiVersion: mcp.outrigger.dev/v1alpha1
kind: McpConnection
metadata:
  name: {name}
spec:
  # The workload that gets the sidecar. Without it, the proxy gets a Deployment of its own.
  # targetRef: {{kind: Deployment, name: {name}}}
{instructions}  upstream:
{upstream}{auth}{tools}  # Lists run_query, with which a model counts, sums and joins what read tools give.
  query: true
  access:
    # Nobody may call until this Secret holds a key, which the agent sends as a bearer token.
    clients:
      - {{name: agent, apiKeyRef: {{name: {name}-keys, key: agent}}, tools: [\"*\"]}}
"
        )
    }
}

/// Writes the upstream's URL. A document often names its author's server, so only loopback is trusted.
fn upstream(server: &str, fetched_from: Option<&Url>) -> String {
    let declared = http_url(server).ok();
    let on_loopback = declared.as_ref().filter(|url| url.scheme() == "http" && is_secure(url));
    let Some(url) = fetched_from.or(on_loopback) else {
        let hint =
            declared.map(|url| format!(" The document says {}.", quoted(&url[..Position::BeforePath])));
        let hint = hint.unwrap_or_default();
        return format!("    # Where the service listens.{hint}\n    url: http://127.0.0.1:8080\n");
    };
    url_lines(url)
}

fn is_secure(url: &Url) -> bool {
    secure_url(url.as_str(), false, "").is_ok()
}

pub fn url_lines(url: &Url) -> String {
    let plaintext =
        "    # Calls and credentials cross the network unencrypted.\n    tls: {allowPlaintext: true}\n";
    let tls = if is_secure(url) { "" } else { plaintext };
    format!("    url: {}\n{tls}", quoted(&url[..Position::BeforePath]))
}

fn auth(name: &str, credential: &Credential) -> String {
    let secret = |key| format!("{{name: {name}-api, key: {key}}}");
    let api_key = |place, name| {
        format!("apiKey: {{in: {place}, name: {}, secretRef: {}}}", quoted(name), secret("key"))
    };
    let setting = match credential {
        Credential::Bearer | Credential::UserToken => format!("bearer: {{secretRef: {}}}", secret("token")),
        Credential::Basic => format!("basic: {{username: outrigger, passwordRef: {}}}", secret("password")),
        Credential::Header(header) => api_key("header", header),
        Credential::Query(parameter) => api_key("query", parameter),
        Credential::ClientCredentials { token_url } => {
            let (url, secret) = (quoted(token_url), secret("client-secret"));
            format!("oauth2: {{tokenUrl: {url}, clientId: outrigger, clientSecretRef: {secret}}}")
        }
    };
    format!(
        "    # The service asks for this credential. The Secret holds its whole value.\n    # auth:\n    #   {setting}\n"
    )
}

fn source(name: &str, key: &str, origin: &Origin<'_>) -> String {
    let reference = format!("    configMapRef: {{name: {name}-{key}, key: {key}}}\n");
    match origin {
        Origin { embedded: Some(_), .. } => reference,
        Origin { url: Some(url), .. } => format!("    path: {}\n", quoted(&url[Position::BeforePath..])),
        Origin { url: None, .. } => format!(
            "    # `init --embed` appends this ConfigMap. If the service serves its document, set `path` instead.\n{reference}"
        ),
    }
}

fn selection(Outline { operations, gets, tags, .. }: &Outline) -> String {
    let mut text =
        format!("    # {gets} of its {operations} operations are GETs. `include: [{{}}]` takes them all.\n");
    if !tags.is_empty() {
        let shown = tags.iter().take(TAGS_SHOWN).map(|(tag, count)| format!("{} ({count})", quoted(tag)));
        let more = if tags.len() > TAGS_SHOWN { ", …" } else { "" };
        text +=
            &format!("    # A filter can also name tags: {}{more}\n", shown.collect::<Vec<_>>().join(", "));
    }
    text += "    include:\n      - methods: [GET]\n";
    if *gets > MANY_TOOLS {
        text += "    # So many tools fill a model's context. Select fewer, or let it search:\n    # discovery: search\n";
    }
    text
}

/// A Service is named after the connection, so the name starts with a letter. It also must not be a word
/// that kubectl's YAML reads as a boolean or null.
fn object_name(title: &str) -> String {
    let title = unaccented(title).to_ascii_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
    let words: Vec<_> =
        words.filter(|word| !["the", "api", "rest", "openapi", "swagger"].contains(word)).collect();
    match format!("{:.MAX_NAME_CHARS$}", words.join("-")).trim_end_matches('-') {
        name if name.is_empty() || yaml::is_keyword(name) => "api".into(),
        name => name.into(),
    }
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(one_line(text)).to_string()
}

pub fn one_line(text: &str) -> String {
    let is_unprintable =
        |c: char| c.is_control() || c.is_whitespace() || matches!(c, '\u{fffe}' | '\u{ffff}');
    excerpt(text, 2000).replace(is_unprintable, " ")
}
