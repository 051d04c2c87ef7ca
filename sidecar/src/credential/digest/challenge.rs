//! Parses a Digest challenge, and computes the `Authorization` header that answers it.
//!
//! Only the parser comes from http-auth. Its `DigestClient` (0.1.10) fails four of this file's five tests:
//!
//! - `answers_each_variant`: `auth-int` answers are wrong, since it uses the body where RFC 7616 asks for the
//!   body's hash. It also rejects algorithm names in another letter case, such as `md5-sess`.
//! - `takes_the_first_challenge_that_it_can_and_repeats_its_bytes`: it handles only ASCII challenges, and
//!   drops an empty `opaque`.
//! - `says_what_it_cannot_answer` and `hashes_the_name_when_asked_to`: only wording and field order differ.
//!
//! It also lacks SHA-512, and accepts a client nonce only in a method meant for tests. Redaction relies on
//! choosing the client nonce.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, header::WWW_AUTHENTICATE};
use http_auth::{ChallengeParser, ChallengeRef};
use outrigger_formats::excerpt;
use outrigger_spec::Secret;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use crate::credential::{hash::Hash, target};

/// http-auth parses only ASCII, but a realm may be in any charset. So other bytes are percent-encoded before
/// parsing, and decoded afterwards.
const ESCAPED: &AsciiSet = &CONTROLS.remove(b'\t').add(b'%');

pub struct User {
    pub name: String,
    pub password: Secret,
}

pub struct Challenge {
    pub nonce: Vec<u8>,
    pub is_stale: bool,
    realm: Vec<u8>,
    opaque: Option<Vec<u8>>,
    /// The algorithm's name, which is sent back exactly as the server wrote it.
    algorithm: Option<String>,
    hash: Hash,
    is_session: bool,
    /// The chosen quality of protection. `None` for an RFC 2069 challenge.
    qop: Option<&'static str>,
    hashes_user: bool,
}

pub struct Answer {
    pub header: HeaderValue,
    /// The `response` hash, if it was computed without a client nonce. It must then be redacted, since
    /// passwords could be guessed against it offline.
    pub unsalted: Option<Secret>,
}

impl Challenge {
    /// The first supported challenge, since a server lists them in order of preference. If none is supported,
    /// the error lists what the server offered.
    pub fn first_usable(headers: &HeaderMap) -> Result<Option<Self>, String> {
        let mut offered = Vec::new();
        for line in headers.get_all(WWW_AUTHENTICATE) {
            let line = percent_encode(line.as_bytes(), ESCAPED).to_string();
            for challenge in ChallengeParser::new(&line) {
                match challenge.map_err(|_| "a challenge that cannot be read".into()).and_then(Self::read) {
                    Ok(usable) => return Ok(Some(usable)),
                    Err(other) => offered.push(other),
                }
            }
        }
        if offered.is_empty() { Ok(None) } else { Err(excerpt(&offered.join(", or "), 200).to_string()) }
    }

    fn read(challenge: ChallengeRef<'_>) -> Result<Self, String> {
        if !challenge.scheme.eq_ignore_ascii_case("Digest") {
            return Err(challenge.scheme.into());
        }
        let text = |name: &str| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let bytes = |name: &str| text(name).map(|value| Vec::from_iter(percent_decode_str(&value)));
        let is_true = |name: &str| text(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let algorithm = text("algorithm");
        let name = algorithm.as_deref().unwrap_or("MD5").to_ascii_uppercase();
        let hash = match name.trim_end_matches("-SESS") {
            "MD5" => Hash::Md5,
            "SHA-256" => Hash::Sha256,
            "SHA-512" => Hash::Sha512,
            "SHA-512-256" => Hash::Sha512_256,
            _ => return Err(format!("Digest with the algorithm {name}")),
        };
        // Many servers that offer `auth-int` beside `auth` do not implement it.
        let qop = text("qop").filter(|offered| !offered.is_empty()).map(|offered| {
            let is_offered = |qop: &&str| offered.split(',').any(|it| it.trim().eq_ignore_ascii_case(qop));
            ["auth", "auth-int"].into_iter().find(is_offered).ok_or(format!("Digest with the qop {offered}"))
        });
        Ok(Self {
            nonce: bytes("nonce").ok_or("Digest without a nonce")?,
            is_stale: is_true("stale"),
            realm: bytes("realm").unwrap_or_default(),
            opaque: bytes("opaque"),
            algorithm,
            hash,
            is_session: name.ends_with("-SESS"),
            qop: qop.transpose()?,
            hashes_user: is_true("userhash"),
        })
    }

    /// Builds the `Authorization` header for `request`. `count` is the nonce count (`nc`), which starts at 1.
    pub fn answer(
        &self,
        user: &User,
        request: &Request<Bytes>,
        cnonce: &str,
        count: u32,
    ) -> Result<Answer, http::Error> {
        let count = format!("{count:08x}");
        let response = self.response(user, request, cnonce.as_bytes(), count.as_bytes());
        let name = user.name.as_bytes();
        let name = if self.hashes_user { self.hash(&[name, &self.realm]) } else { name.into() };
        let is_salted = self.qop.is_some() || self.is_session;
        let mut fields = vec![
            quoted("Digest username", &name),
            quoted("realm", &self.realm),
            quoted("nonce", &self.nonce),
            quoted("uri", target(request).as_bytes()),
            quoted("response", &response),
        ];
        fields.extend(self.opaque.as_ref().map(|opaque| quoted("opaque", opaque)));
        fields.extend(self.algorithm.as_ref().map(|name| format!("algorithm={name}").into_bytes()));
        fields.extend(self.qop.map(|qop| format!("qop={qop}, nc={count}").into_bytes()));
        fields.extend(is_salted.then(|| quoted("cnonce", cnonce.as_bytes())));
        fields.extend(self.hashes_user.then(|| b"userhash=true".to_vec()));
        let mut header = HeaderValue::try_from(fields.join(&b", "[..]))?;
        header.set_sensitive(true);
        Ok(Answer { header, unsalted: (!is_salted).then(|| Secret::new(response)) })
    }

    /// Computes the `response` hash (RFC 7616, sections 3.4.1 to 3.4.3).
    fn response(&self, user: &User, request: &Request<Bytes>, cnonce: &[u8], count: &[u8]) -> Vec<u8> {
        let mut a1 = self.hash(&[user.name.as_bytes(), &self.realm, user.password.expose()]);
        if self.is_session {
            a1 = self.hash(&[&a1, &self.nonce, cnonce]);
        }
        let (method, uri) = (request.method().as_str().as_bytes(), target(request).as_bytes());
        let a2 = match self.qop {
            Some("auth-int") => self.hash(&[method, uri, self.hash.of(request.body()).as_bytes()]),
            _ => self.hash(&[method, uri]),
        };
        match self.qop {
            Some(qop) => self.hash(&[&a1, &self.nonce, count, cnonce, qop.as_bytes(), &a2]),
            None => self.hash(&[&a1, &self.nonce, &a2]),
        }
    }

    fn hash(&self, parts: &[&[u8]]) -> Vec<u8> {
        self.hash.of(&parts.join(&b':')).into_bytes()
    }
}

fn quoted(name: &str, value: &[u8]) -> Vec<u8> {
    let escape = |byte: &u8| matches!(*byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([*byte]);
    name.bytes().chain(*b"=\"").chain(value.iter().flat_map(escape)).chain([b'"']).collect()
}

#[cfg(test)]
mod tests;
