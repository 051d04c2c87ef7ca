//! Parses an OpenAPI document, finds its version and server URL, and resolves its `$ref`s.

use outrigger_formats::{
    document::{self, Node, Slips},
    excerpt, gzip,
};
use percent_encoding::percent_decode_str;

use super::{Error, SkipReason};

const MAX_REFERENCE_HOPS: usize = 32;
/// The root key that lists the bundled files, each as `{name: content}`.
pub(super) const BUNDLED: &str = "x-outrigger-files";

pub(super) struct Description {
    pub root: Node,
    misencoded: bool,
}

impl Description {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let (root, misencoded) = parse(bytes)?;
        match ["openapi", "swagger", "swaggerVersion"].iter().find_map(|key| root.get(key).text()) {
            Some(version) if !version.starts_with(['2', '3']) => {
                Err(Error::Version(excerpt(version, 20).into()))
            }
            None if !root.get("paths").is_map() => Err(Error::NotOpenApi),
            _ => Ok(Self { root, misencoded }),
        }
    }

    pub fn is_swagger(&self) -> bool {
        !self.root.has("openapi")
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let mut warnings = Vec::new();
        if self.misencoded {
            warnings.push("the document is not UTF-8, so some of its characters were replaced".into());
        }
        if self.root.get("webhooks").members().len() > 0 {
            warnings
                .push("the document's webhooks are no tools, since it is the service that sends them".into());
        }
        if self.root.get("x-ms-paths").members().len() > 0 {
            warnings.push("the operations under x-ms-paths are not read; move them into paths".into());
        }
        warnings.into_iter()
    }

    /// The first server's address, which may be a path alone.
    pub fn server(&self) -> String {
        server_url(&self.root).unwrap_or_else(|| {
            let base = excerpt(self.root.get("basePath").text().unwrap_or_default(), 2000);
            let base = base.trim_start_matches('/');
            let scheme = self.root.get("schemes").one_or_many().first().and_then(Node::text);
            match self.root.get("host").text().map(|host| excerpt(host, 2000)) {
                Some(host) => format!("{}://{host}/{base}", scheme.unwrap_or("http")),
                None => format!("/{base}"),
            }
        })
    }

    /// The path of the first server in `owners`, or else of the document's server. The error is a warning.
    pub fn base_path(&self, owners: [&Node; 3]) -> Result<String, String> {
        let path = path_of(&owners.into_iter().find_map(server_url).unwrap_or_else(|| self.server()));
        if path.contains(['{', '}']) {
            let path = excerpt(&path, 200);
            return Err(format!(
                "the server's path {path:?} is left out, since a variable has no default; put it in upstream.url"
            ));
        }
        Ok(path)
    }

    /// The members of the object that `reference` leads to, if any.
    pub fn members_at(&self, reference: &str) -> impl Iterator<Item = (&str, &Node)> + use<'_> {
        self.target(reference).and_then(|node| self.resolve(node)).unwrap_or(&Node::Null).members()
    }

    /// Every node that may be a named schema. A bundled file may be one schema or hold several.
    pub fn named_schemas(&self) -> impl Iterator<Item = (&str, &Node)> {
        let own = ["#/components/schemas", "#/definitions"].into_iter().flat_map(|it| self.members_at(it));
        let files = self.root.get(BUNDLED).items().iter().flat_map(Node::members);
        let inside = files.clone().flat_map(|(_, file)| {
            [file.get("components").get("schemas"), file.get("definitions"), file]
                .into_iter()
                .flat_map(Node::members)
        });
        own.chain(files).chain(inside).filter(|(_, schema)| schema.is_map())
    }

    /// Follows `$ref`s from `node` to the final target. A node without `$ref` is returned as it is.
    pub fn resolve<'d>(&'d self, mut node: &'d Node) -> Result<&'d Node, SkipReason> {
        for _ in 0..MAX_REFERENCE_HOPS {
            let Some(reference) = node.get("$ref").text() else { return Ok(node) };
            node = self.target(reference)?;
        }
        Err(SkipReason::CircularReference(excerpt(node.get("$ref").text().unwrap_or_default(), 200).into()))
    }

    pub fn target(&self, reference: &str) -> Result<&Node, SkipReason> {
        let own_address = self.root.get("$self").text().unwrap_or_default();
        let relative = reference.strip_prefix(own_address).unwrap_or(reference);
        let (local, found) = match relative.strip_prefix('#') {
            // Generators disagree on whether a name such as `Page«Order»` is percent-encoded.
            Some(pointer) => {
                let decoded = || self.through(&percent_decode_str(pointer).decode_utf8_lossy());
                (true, self.through(pointer).or_else(decoded))
            }
            // Early Swagger 2.0 tools refer to a definition by its bare name.
            None => (false, Some(self.root.get("definitions").get(reference)).filter(|node| node.is_map())),
        };
        let reason = if local { SkipReason::DanglingReference } else { SkipReason::ExternalReference };
        found.ok_or_else(|| reason(excerpt(reference, 200).into()))
    }

    /// Looks up a JSON pointer, following `$ref`s on the way: a multi-file document uses them for sections.
    fn through(&self, pointer: &str) -> Option<&Node> {
        pointer.strip_prefix('/')?.split('/').try_fold(&self.root, |node, token| {
            let referred = || self.root.pointer(node.get("$ref").text()?.strip_prefix('#')?);
            node.child(token).or_else(|| referred()?.child(token))
        })
    }
}

/// Parses a file, which may be gzipped. Returns its single root value, and whether it had invalid UTF-8.
pub(super) fn parse(bytes: &[u8]) -> Result<(Node, bool), Error> {
    let bytes = gzip::inflate(bytes, document::MAX_BYTES)?;
    let (text, _, misencoded) = encoding_rs::UTF_8.decode(&bytes);
    if text.trim_start().starts_with('<') && text.trim_end().ends_with('>') {
        return Err(Error::WebPage);
    }
    match &document::read(&text, Slips::Forgive)?[..] {
        [] => Err(Error::NotOpenApi),
        [root] => Ok((root.clone(), misencoded)),
        several => Err(Error::SeveralDocuments(several.len())),
    }
}

/// The first of `owner`'s servers, with its variables at their defaults.
fn server_url(owner: &Node) -> Option<String> {
    let server = owner.get("servers").one_or_many().first()?;
    let template = excerpt(server.get("url").text()?, 2000);
    let fill = |piece: &str| {
        let (name, rest) = piece.split_once('}')?;
        Some(excerpt(server.get("variables").get(name).get("default").text()?, 2000).into_owned() + rest)
    };
    let mut pieces = template.trim().split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    Some(pieces.fold(start, |url, piece| url + &fill(piece).unwrap_or_else(|| format!("{{{piece}"))))
}

/// The path of a server's address, which is empty for the root.
fn path_of(server: &str) -> String {
    let server = server.split(['?', '#']).next().unwrap_or_default();
    let (has_host, rest) = match server.split_once("://").map(|(_, rest)| rest).or(server.strip_prefix("//"))
    {
        Some(rest) => (true, rest),
        // People leave the scheme out, as in `localhost:8080/api`.
        None => (server.split('/').next().is_some_and(looks_like_host), server),
    };
    let segments =
        rest.split('/').skip(has_host.into()).filter(|segment| !matches!(*segment, "" | "." | ".."));
    segments.flat_map(|segment| ["/", segment]).collect()
}

fn looks_like_host(segment: &str) -> bool {
    let has_domain = segment.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    has_domain || segment == "localhost" || segment.contains([':', '{'])
}
