//! Bundles an OpenAPI document and the files that it references into a single document.
//!
//! Each file is copied once, whole, into a list at the root, and references are rewritten to point there.
//! Nothing is inlined, so circular references between files are allowed.

use std::io;

use indexmap::{IndexMap, IndexSet};
use outrigger_formats::{document, excerpt};
use serde_json::{Value, json};
use url::Url;

use super::description::{self, BUNDLED, Description};

const MAX_FILES: usize = 5000;

#[derive(Debug, Default)]
pub struct Bundle {
    /// The bundled document as JSON. `None` if the document needs no other file.
    pub document: Option<Vec<u8>>,
    pub files: Vec<Url>,
    /// The referenced documents that were not bundled.
    pub missing: IndexSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Root(#[from] super::Error),
    #[error("{file} refers to {reference:?}: {cause}")]
    File { file: String, reference: String, cause: String },
    #[error("the document refers to more than {MAX_FILES} files")]
    TooManyFiles,
    #[error("the document and its files are larger than {} MiB together", document::MAX_BYTES >> 20)]
    TooLarge,
}

struct Bundler<R> {
    read: R,
    /// Each file and its content, which is taken out when the file is walked. The first file is the root.
    files: IndexMap<Url, Value>,
    bytes: usize,
    missing: IndexSet<String>,
}

/// Bundles `document`, which is at `location`. Only a local document's relative references to JSON and YAML
/// files are followed, and `read` is never called for any other file.
pub fn bundle(
    document: &[u8],
    location: &Url,
    read: impl FnMut(&Url) -> io::Result<Vec<u8>>,
) -> Result<Bundle, Error> {
    let root = Description::read(document)?.root.to_value();
    let files = IndexMap::from([(location.clone(), root)]);
    let mut bundler = Bundler { read, files, bytes: 0, missing: IndexSet::new() };
    let (mut contents, mut has_changed) = (Vec::new(), false);
    while let Some((_, content)) = bundler.files.get_index_mut(contents.len()) {
        let mut content = content.take();
        has_changed |= bundler.walk(&mut content, contents.len(), true)?;
        contents.push(content);
    }

    let Bundler { files, missing, .. } = bundler;
    let (mut root, files): (_, Vec<Url>) = (contents.remove(0), files.into_keys().skip(1).collect());
    if let Value::Object(root) = &mut root {
        let named = files.iter().zip(contents).map(|(file, content)| json!({stem(file): content}));
        root.insert(BUNDLED.into(), named.collect());
    }
    let document = has_changed.then(|| root.to_string().into_bytes());
    if document.as_ref().is_some_and(|document| document.len() > document::MAX_BYTES) {
        return Err(Error::TooLarge);
    }
    Ok(Bundle { document, files, missing })
}

impl<R: FnMut(&Url) -> io::Result<Vec<u8>>> Bundler<R> {
    /// Rewrites the references in `value`, a part of the file at `index`, to point into the bundle. Returns
    /// whether any changed. A file that only an example or a description needs may be missing.
    fn walk(&mut self, value: &mut Value, index: usize, is_needed: bool) -> Result<bool, Error> {
        let mut has_changed = false;
        if let Some(Value::String(reference)) = value.get_mut("$ref") {
            has_changed |= self.redirect(reference, index, is_needed)?;
        }
        if let Some(Value::Object(mapping)) = value.pointer_mut("/discriminator/mapping") {
            for target in mapping.values_mut() {
                if let Value::String(reference) = target {
                    has_changed |= self.redirect(reference, index, false)?;
                }
            }
        }
        match value {
            Value::Array(items) => {
                for item in items {
                    has_changed |= self.walk(item, index, is_needed)?;
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    let is_prose =
                        key.starts_with("x-") || ["description", "example", "examples"].contains(&&**key);
                    has_changed |= self.walk(member, index, is_needed && !is_prose)?;
                }
            }
            _ => {}
        }
        Ok(has_changed)
    }

    fn redirect(&mut self, reference: &mut String, index: usize, is_needed: bool) -> Result<bool, Error> {
        let (path, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let target = if path.is_empty() { Some(index) } else { self.load(path, index, is_needed)? };
        let pointer = pointer.trim_end_matches('/');
        let slash = if pointer.is_empty() || pointer.starts_with('/') { "" } else { "/" };
        *reference = match target.and_then(|target| Some((target, self.files.get_index(target)?.0))) {
            None => return Ok(false),
            Some((0, _)) if path.is_empty() => return Ok(false),
            Some((0, _)) => format!("#{slash}{pointer}"),
            Some((target, file)) => format!("#/{BUNDLED}/{}/{}{slash}{pointer}", target - 1, stem(file)),
        };
        Ok(true)
    }

    /// Loads the file at `path`, relative to the file at `index`, and returns its index in the bundle.
    fn load(&mut self, path: &str, index: usize, is_needed: bool) -> Result<Option<usize>, Error> {
        let Some((from, _)) = self.files.get_index(index) else { return Ok(None) };
        let is_document = [".json", ".yaml", ".yml"].iter().any(|it| path.to_ascii_lowercase().ends_with(it));
        let is_relative =
            from.scheme() == "file" && !path.trim_start().starts_with(['/', '\\']) && !path.contains(':');
        let Some(file) = from.join(path).ok().filter(|_| is_document && is_relative) else {
            // A bare name is not a missing file: early Swagger tools refer to definitions that way.
            if is_needed && (is_document || path.contains('/')) {
                self.missing.insert(excerpt(path, 200).into());
            }
            return Ok(None);
        };
        if let Some(known) = self.files.get_index_of(&file) {
            return Ok(Some(known));
        }
        let parsed = |bytes: Vec<u8>| description::parse(&bytes).map_err(|error| error.to_string());
        let content = match (self.read)(&file).map_err(|error| error.to_string()).and_then(parsed) {
            Ok((content, _)) => content.to_value(),
            Err(_) if !is_needed => return Ok(None),
            Err(cause) => {
                let file = from.path().rsplit('/').next().unwrap_or_default().into();
                return Err(Error::File { file, reference: excerpt(path, 200).into(), cause });
            }
        };
        self.bytes += content.to_string().len();
        match self.files.len() {
            _ if self.bytes > document::MAX_BYTES => Err(Error::TooLarge),
            count if count > MAX_FILES => Err(Error::TooManyFiles),
            _ => Ok(Some(self.files.insert_full(file, content).0)),
        }
    }
}

/// The file's name without its extension. A schema that is a whole file gets this name.
fn stem(file: &Url) -> String {
    let name = file.path().rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).replace(['~', '%'], "_")
}
