//! The values of the Secrets and ConfigMaps that a connection refers to.

use std::{collections::HashMap, sync::Arc};

use outrigger_crds::KeyRef;
use secrecy::{ExposeSecret, SecretSlice};

use crate::references::{Reference, ReferenceKind};

/// A mounted value. It prints as a placeholder, and is zeroed when dropped.
#[derive(Clone, Debug)]
pub struct Secret(Arc<SecretSlice<u8>>);

impl Secret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Arc::new(bytes.into().into()))
    }

    /// The value, without the byte order mark and line ending that an editor or `echo` adds.
    pub fn expose(&self) -> &[u8] {
        let mut bytes = self.0.expose_secret();
        bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        while let [rest @ .., b'\r' | b'\n'] = bytes {
            bytes = rest;
        }
        bytes
    }
}

/// Only for detecting a changed value. It is not constant-time, so never use it to check a credential.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.expose_secret() == other.0.expose_secret()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mounts(HashMap<(ReferenceKind, String, String), Secret>);

impl Mounts {
    /// Stores `bytes` unless they are blank, since an empty key must never match an empty credential.
    pub fn insert(&mut self, reference: &Reference, bytes: Vec<u8>) {
        let value = Secret::new(bytes);
        if !value.expose().trim_ascii().is_empty() {
            self.0.insert((reference.kind, reference.name.clone(), reference.key.clone()), value);
        }
    }

    pub fn has(&self, reference: &Reference) -> bool {
        self.get(reference.kind, &reference.name, &reference.key).is_some()
    }

    pub fn secret(&self, at: &KeyRef) -> Result<&Secret, Missing> {
        self.get(ReferenceKind::Secret, &at.name, &at.key).ok_or_else(|| Missing(at.clone()))
    }

    /// A ConfigMap's value, exactly as stored.
    pub fn config(&self, at: &KeyRef) -> Option<&[u8]> {
        self.get(ReferenceKind::ConfigMap, &at.name, &at.key).map(|value| value.0.expose_secret())
    }

    fn get(&self, kind: ReferenceKind, name: &str, key: &str) -> Option<&Secret> {
        self.0.get(&(kind, name.to_owned(), key.to_owned()))
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the key {} of Secret {} is missing or empty", .0.key, .0.name)]
pub struct Missing(KeyRef);
