use std::{
    borrow::Cow,
    collections::BTreeSet,
    fmt,
    str::FromStr,
    sync::{Mutex, PoisonError},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MAX_LENGTH: usize = 24;
const MAX_CUSTOM_NAMES: usize = 10_000;

/// The methods beyond the usual seven that are registered as safe (read-only).
const SAFE: [&str; 4] = ["PROPFIND", "QUERY", "REPORT", "SEARCH"];
const OTHERS: [&str; 10] =
    ["COPY", "LINK", "LOCK", "MKCALENDAR", "MKCOL", "MOVE", "PROPPATCH", "PURGE", "UNLINK", "UNLOCK"];

/// An HTTP method, which is read without regard to letter case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Method {
    #[default]
    Get,
    Head,
    Options,
    Post,
    Put,
    Patch,
    Delete,
    /// Any other, in upper case.
    Other(&'static str),
}

impl Method {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Options => "OPTIONS",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
            Self::Other(name) => name,
        }
    }

    /// Whether the method is known to be safe (read-only).
    pub fn is_safe(self) -> bool {
        matches!(self, Self::Get | Self::Head | Self::Options) || SAFE.contains(&self.as_str())
    }

    /// Parses a nonstandard method. Its name is interned and never freed, so that `Method` can be `Copy`.
    fn custom(word: &str) -> Result<Self, String> {
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let name = word.to_ascii_uppercase();
        let is_token = name.bytes().all(|byte| byte.is_ascii_uppercase() || matches!(byte, b'-' | b'_'));
        if !is_token || !name.starts_with(char::is_alphabetic) || name.len() > MAX_LENGTH {
            return Err(format!("{word:?} is not an HTTP method such as GET, POST or PROPFIND"));
        }
        if matches!(&*name, "TRACE" | "TRACK" | "CONNECT") {
            return Err(format!("{name} is never sent, since it echoes credentials or opens a tunnel"));
        }
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        if !names.contains(&*name) && names.len() < MAX_CUSTOM_NAMES {
            names.insert(name.clone().leak());
        }
        let kept = names.get(&*name).copied().map(Self::Other);
        kept.ok_or_else(|| format!("there are more than {MAX_CUSTOM_NAMES} different methods"))
    }
}

/// Parses only the well-known methods. Deserializing a manifest also accepts custom methods.
impl FromStr for Method {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let usual = [Self::Get, Self::Head, Self::Options, Self::Post, Self::Put, Self::Patch, Self::Delete];
        let mut known = usual.into_iter().chain(SAFE.into_iter().chain(OTHERS).map(Self::Other));
        let found = known.find(|known| known.as_str().eq_ignore_ascii_case(word));
        found.ok_or_else(|| format!("{word:?} is not a well-known HTTP method, such as GET or POST"))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Method {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Method {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?;
        word.parse().or_else(|_| Self::custom(&word)).map_err(de::Error::custom)
    }
}

impl JsonSchema for Method {
    fn schema_name() -> Cow<'static, str> {
        "Method".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[A-Za-z][A-Za-z_-]*$", "maxLength": MAX_LENGTH})
    }
}
