//! Bundles a WSDL document with its imports. It does no I/O: the caller asks a [`Bundle`] what to read next.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;
use outrigger_formats::{
    excerpt, gzip, json,
    xml::{declared_charset, tree, tree::Element},
};
use outrigger_rest::soap::{ENCODING, XSD};
use serde::{Deserialize, Serialize};
use url::{Origin, Url};

use super::Error;

pub const MAX_BYTES: usize = 32 << 20;
pub const MAX_FILES: usize = 500;
/// The limit on elements and attributes, in all files together.
pub(super) const MAX_NODES: usize = 1_000_000;

/// The extensions to try when looking for the saved file of an import location.
pub const ENDINGS: [&str; 3] = ["", ".xsd", ".wsdl"];

#[derive(Default, Serialize, Deserialize)]
struct File {
    /// Empty if the file could not be read.
    text: String,
    /// Maps each import location in this file to the index of the imported file.
    links: BTreeMap<String, usize>,
}

pub struct Bundle {
    files: Vec<File>,
    urls: IndexSet<Url>,
    /// The document's origin, and the origins of the service addresses that it declares.
    origins: HashSet<Origin>,
    bytes: usize,
}

impl Bundle {
    /// `url` is the document's location. Use a `file:` URL for any source that is not a server.
    pub fn new(url: Url) -> Self {
        Self { files: Vec::new(), origins: [url.origin()].into(), urls: [url].into(), bytes: 0 }
    }

    /// The file to [`add`](Self::add) next, starting with the document itself. For a document from a server,
    /// the URL is always at the document's origin.
    pub fn wanted(&self) -> Option<&Url> {
        self.urls.get_index(self.files.len())
    }

    /// Adds the content of the wanted file, or `None` if it could not be read.
    pub fn add(&mut self, bytes: Option<&[u8]>) -> Result<(), Error> {
        let (Some(url), text) = (self.wanted().cloned(), decode(bytes.unwrap_or_default())?) else {
            return Ok(());
        };
        self.bytes += text.len();
        let mut file = File::default();
        let root =
            tree::parse(&text, MAX_NODES).ok().filter(|root| root.is("definitions") || root.is("schema"));
        if let Some(root) = &root {
            let ports = root.all("service").flat_map(|service| service.all("port"));
            let addresses = ports.filter_map(|port| Url::parse(port.child("address")?.get("location")?).ok());
            self.origins.extend(addresses.map(|address| address.origin()));
            for location in locations(root) {
                let target = self.resolve(&url, location);
                file.links.extend(target.map(|target| (location.into(), self.urls.insert_full(target).0)));
            }
        }
        // The root document is kept even if invalid, so that importing it reports what is wrong.
        if root.is_some() || self.files.is_empty() {
            file.text = text;
        }
        self.files.push(file);
        if self.bytes > MAX_BYTES || self.urls.len() > MAX_FILES { Err(Error::TooLarge) } else { Ok(()) }
    }

    /// Resolves an import. A service often advertises another host, so the document's own origin is used.
    fn resolve(&self, base: &Url, location: &str) -> Option<Url> {
        let (named, mut url) = (base.join(location).ok()?, base.clone());
        if base.scheme() == "file" {
            // A URL or an absolute path refers to a copy that was saved next to the document.
            let is_relative = Url::parse(location).is_err() && !location.starts_with(['/', '\\']);
            // The file name may be in the query, as in `Service?xsd=types.xsd` and `Service.svc?xsd=xsd0`.
            let name = named.query().unwrap_or(named.path()).rsplit(['/', '=']).next()?;
            let is_as_named = is_relative && named.query().is_none();
            return if is_as_named { Some(named) } else { base.join(&format!("./{name}")).ok() };
        }
        url.set_path(named.path());
        url.set_query(named.query());
        (named.origin().is_tuple() && self.origins.contains(&named.origin())).then_some(url)
    }

    /// All the files as one document, which is the first file itself if it has no imports.
    pub fn finish(mut self) -> Vec<u8> {
        if self.files.iter().skip(1).all(|file| file.text.is_empty()) {
            let text = self.files.drain(..).next().unwrap_or_default().text;
            // The text is now UTF-8, and a byte order mark overrides its original encoding declaration.
            return if text.starts_with('[') { text.into() } else { format!("\u{feff}{text}").into() };
        }
        serde_json::to_vec(&self.files).unwrap_or_default()
    }
}

/// Bundles the document in `key` of a ConfigMap with the other keys that it imports.
pub(crate) fn from_config_map<'m>(
    key: &str,
    value: impl Fn(&str) -> Option<&'m [u8]>,
) -> Result<Vec<u8>, Error> {
    let mut bundle = Bundle::new(Url::parse(&format!("file:///{key}")).map_err(|_| Error::NotWsdl)?);
    while let Some(url) = bundle.wanted() {
        let name = url.path().rsplit('/').next().unwrap_or_default();
        let found = ENDINGS.iter().find_map(|ending| value(&format!("{name}{ending}")));
        bundle.add(found)?;
    }
    Ok(bundle.finish())
}

fn decode(bytes: &[u8]) -> Result<String, Error> {
    let bytes = &*gzip::inflate(bytes, MAX_BYTES)?;
    Ok(declared_charset(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes).0.into_owned())
}

pub(super) fn schemas(root: &Element) -> impl Iterator<Item = &Element> {
    root.all("types").flat_map(|types| types.all("schema")).chain(root.is("schema").then_some(root))
}

/// The import locations in a file, except for the namespaces that are built in, such as SOAP encoding.
fn locations(root: &Element) -> impl Iterator<Item = &str> {
    let known = [ENCODING, tree::XML, XSD, "http://schemas.xmlsoap.org/wsdl/"];
    let links = schemas(root).flat_map(|schema| &schema.children).chain(root.all("import"));
    let links = links.filter(move |link| link.get("namespace").is_none_or(|it| !known.contains(&it)));
    links.filter_map(|link| link.get("schemaLocation").or(link.get("location")))
}

/// The parsed files of a bundle, the document first.
pub(super) struct Files(Vec<(Option<Element>, BTreeMap<String, usize>)>);

impl Files {
    pub fn read(document: &[u8]) -> Result<Self, Error> {
        let text = decode(document)?;
        let files: Vec<File> = match text.trim_start().chars().next() {
            Some('<') => vec![File { text, ..File::default() }],
            _ => json::parse(&text).map_err(|_| Error::NotWsdl)?,
        };
        if files.len() > MAX_FILES {
            return Err(Error::TooLarge);
        }
        let mut nodes = 0;
        let parse = |file: File| match &*file.text {
            "" => Ok((None, file.links)),
            text if outrigger_formats::html::is_document(text) => Err(Error::NotWsdl),
            text => {
                let root = tree::parse(text, MAX_NODES).map_err(Error::Unreadable)?;
                nodes += root.size();
                if nodes > MAX_NODES { Err(Error::TooLarge) } else { Ok((Some(root), file.links)) }
            }
        };
        let files = Self(files.into_iter().map(parse).collect::<Result<_, _>>()?);
        match files.0.first().and_then(|(root, _)| Some(&*root.as_ref()?.name.local)) {
            Some("definitions") => Ok(files),
            Some("description") => Err(Error::Version),
            _ => Err(Error::NotWsdl),
        }
    }

    /// Each file's index and root element.
    pub fn roots(&self) -> impl Iterator<Item = (usize, &Element)> {
        self.0.iter().enumerate().filter_map(|(file, (root, _))| Some((file, root.as_ref()?)))
    }

    pub fn linked(&self, from: usize, location: &str) -> Option<(usize, &Element)> {
        let file = *self.0[from].1.get(location)?;
        Some((file, self.0.get(file)?.0.as_ref()?))
    }

    /// The import locations for which no file was read.
    pub fn unread(&self) -> impl Iterator<Item = String> {
        let all = self.roots().flat_map(|(file, root)| locations(root).map(move |location| (file, location)));
        let unread = all.filter(|(file, location)| self.linked(*file, location).is_none());
        IndexSet::<String>::from_iter(unread.map(|(_, location)| excerpt(location, 200).into())).into_iter()
    }
}
