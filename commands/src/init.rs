//! `outrigger init`: a starting manifest for the service that a document or a recording describes.

mod drafted;
mod manifest;
mod wsdl;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use bytes::Bytes;
use clap::{ArgGroup, Args};
use outrigger_formats::document::MAX_BYTES;
use outrigger_import::{
    draft::{Format, draft},
    openapi,
    openapi::bundle::{Bundle, bundle},
};
use outrigger_sidecar::download;
use outrigger_spec::http_url;
use url::Url;

use self::manifest::Origin;
use super::{Failure, print};

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["openapi", "wsdl", "postman", "har", "curl"])))]
pub struct Init {
    /// A Swagger 2.0 or OpenAPI 3 document: a file, or the address at which the service serves it
    #[arg(long, value_name = "FILE|URL")]
    openapi: Option<String>,
    /// A WSDL 1.1 document: a file, or the address at which the service serves it
    #[arg(long, value_name = "FILE|URL")]
    wsdl: Option<String>,
    /// A Postman collection
    #[arg(long, value_name = "FILE")]
    postman: Option<String>,
    /// The requests that a browser saved as HAR
    #[arg(long, value_name = "FILE")]
    har: Option<String>,
    /// One or more curl commands, or a file of them; - reads standard input
    #[arg(long, value_name = "COMMAND|FILE")]
    curl: Option<String>,
    /// The host whose recorded requests become tools [default: the one with the most]
    #[arg(long, conflicts_with_all = ["openapi", "wsdl"])]
    host: Option<String>,
    /// Append a ConfigMap that holds the document, gzipped, with the local files that it refers to
    #[arg(long, conflicts_with_all = ["postman", "har", "curl"])]
    embed: bool,
}

impl Init {
    pub async fn run(self) -> Result<(), Failure> {
        if let Some(source) = &self.wsdl {
            let manifest = wsdl::write(source, self.embed).await;
            return print(manifest.map_err(|error| Failure::new(format!("--wsdl: {error}")))?.trim_end());
        }
        match (&self.openapi, &self.postman, &self.har, &self.curl) {
            (Some(source), ..) => self.print_imported(source).await,
            (_, Some(source), ..) => self.print_drafted(Format::Postman, "postman", source),
            (_, _, Some(source), _) => self.print_drafted(Format::Har, "har", source),
            (.., source) => self.print_drafted(Format::Curl, "curl", source.as_deref().unwrap_or_default()),
        }
    }

    fn print_drafted(&self, format: Format, flag: &str, source: &str) -> Result<(), Failure> {
        // A curl command may hold credentials, so an error must never echo an argument that may be one.
        let is_command = matches!(format, Format::Curl)
            && source.contains(char::is_whitespace)
            && !Path::new(source).exists();
        let recording = match source {
            _ if is_command => Ok(Bytes::copy_from_slice(source.as_bytes())),
            "-" => read_all(io::stdin()),
            _ => read(source),
        };
        let recording = recording.map_err(|error| Failure::new(format!("--{flag}: {source}: {error}")))?;
        let draft = draft(format, &recording, self.host.as_deref())
            .map_err(|error| Failure::new(format!("--{flag}: {error}")))?;
        print(drafted::write(&draft).trim_end())
    }

    async fn print_imported(&self, source: &str) -> Result<(), Failure> {
        let at = |error: String| Failure::new(format!("--openapi: {error}"));
        let source = Source::parse(source).map_err(at)?;
        let document = source.read().await.map_err(at)?;
        let location = source.location().map_err(at)?;
        let mut bundle =
            bundle(&document, &location, read_referred).map_err(|error| at(error.to_string()))?;
        self.report(&bundle);
        let document = bundle.document.take().map_or(document, Bytes::from);
        let outline = openapi::outline(&document).map_err(|error| at(error.to_string()))?;
        let origin = Origin { url: source.url.as_ref(), embedded: self.embed.then_some(&document) };
        print(manifest::write(&outline, &origin)?.trim_end())
    }

    fn report(&self, bundle: &Bundle) {
        for missing in &bundle.missing {
            eprintln!(
                "warning: {missing:?} is not bundled; only a local document's relative JSON and YAML files are"
            );
        }
        if self.embed {
            // The files end up in a ConfigMap, so whoever applies it should know which they are.
            for file in bundle.files.iter().filter_map(|file| file.to_file_path().ok()) {
                eprintln!("bundled {file:?}");
            }
        } else if !bundle.files.is_empty() {
            eprintln!(
                "warning: the document refers to other files, which a sidecar cannot read; --embed bundles them"
            );
        }
    }
}

/// The value of `--openapi` or `--wsdl`: a URL, or else the path of a file.
struct Source<'a> {
    text: &'a str,
    url: Option<Url>,
}

impl<'a> Source<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        Ok(Self { text, url: text.contains("://").then(|| http_url(text)).transpose()? })
    }

    async fn read(&self) -> Result<Bytes, String> {
        match &self.url {
            Some(url) => fetch(url).await.map_err(|error| format!("the document was not fetched: {error}")),
            None => read(self.text).map_err(|error| format!("{}: {error}", self.text)),
        }
    }

    /// The base URL for the document's relative references.
    fn location(&self) -> Result<Url, String> {
        let location = self.url.clone().map_or_else(|| file_url(self.text), Ok);
        location.map_err(|error| format!("{}: {error}", self.text))
    }
}

fn file_url(path: &str) -> io::Result<Url> {
    let path = std::path::absolute(path)?;
    // A pipe has no canonical path, and needs none.
    let path = path.canonicalize().unwrap_or(path);
    Url::from_file_path(path).map_err(|()| io::ErrorKind::InvalidInput.into())
}

fn read_referred(file: &Url) -> io::Result<Vec<u8>> {
    let path = file.to_file_path().map_err(|()| io::ErrorKind::InvalidInput)?;
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read(path).map(Vec::from)
}

fn read(path: impl AsRef<Path>) -> io::Result<Bytes> {
    read_all(File::open(path)?)
}

/// Reads up to one byte past the size limit, so that the parser can detect an oversized document.
fn read_all(source: impl Read) -> io::Result<Bytes> {
    let mut document = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut document)?;
    Ok(document.into())
}

async fn fetch(url: &Url) -> Result<Bytes, Box<dyn std::error::Error>> {
    let fetched = tokio::time::timeout(FETCH_TIMEOUT, download(url)).await;
    fetched.unwrap_or_else(|_| Err(format!("no answer within {FETCH_TIMEOUT:?}").into()))
}
