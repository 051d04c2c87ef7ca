//! AWS Signature Version 4, in the `Authorization` header.

mod canonical;

use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderValue, Request, header};
use outrigger_crds::{AwsSigV4Auth, KeyRef};
use outrigger_spec::{Mounts, Secret};
use ring::hmac;

use super::{
    Credential, Lease,
    hash::{Hash, hex},
    with_target,
};
use crate::{
    client::{self, SetUpError, header::sensitive},
    outbound::Error,
};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub struct SigV4 {
    region: String,
    service: String,
    key_id: HeaderValue,
    secret_key: Secret,
    session_token: Option<HeaderValue>,
}

impl SigV4 {
    pub fn new(spec: &AwsSigV4Auth, mounts: &Mounts) -> Result<Self, SetUpError> {
        let in_header = |at: &KeyRef| -> Result<HeaderValue, SetUpError> {
            sensitive("", mounts.secret(at)?).ok_or_else(|| SetUpError::NotAHeader(at.clone()))
        };
        Ok(Self {
            region: spec.region.clone(),
            service: spec.service.clone(),
            key_id: in_header(&spec.access_key_id_ref)?,
            secret_key: mounts.secret(&spec.secret_access_key_ref)?.clone(),
            session_token: spec.session_token_ref.as_ref().map(in_header).transpose()?,
        })
    }

    fn sign(&self, request: &mut Request<Bytes>, now: SystemTime) -> Result<(), client::Error> {
        let time = humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "");
        let is_s3 = matches!(&*self.service, "s3" | "s3-object-lambda" | "s3-outposts" | "s3express");
        let target = canonical::Target::new(request.uri(), is_s3);
        *request.uri_mut() = with_target(request.uri(), &target.sent)?;
        let payload = Hash::Sha256.of(request.body());
        let host = value(request.uri().authority().map_or("", |it| it.as_str()).as_bytes())?;
        let headers = request.headers_mut();
        headers.entry(header::HOST).or_insert(host);
        headers.insert("x-amz-date", value(time.as_bytes())?);
        if is_s3 || matches!(&*self.service, "aoss" | "glacier") {
            headers.insert("x-amz-content-sha256", value(payload.as_bytes())?);
        }
        if let Some(token) = &self.session_token {
            headers.insert("x-amz-security-token", token.clone());
        }

        let (names, lines) = canonical::headers(request.headers());
        let start = format!("{}\n{}\n{}\n", request.method(), target.path, target.query);
        let end = format!("\n{names}\n{payload}");
        let digest = Hash::Sha256.of(&[start.as_bytes(), &lines, end.as_bytes()].concat());
        let scope = [&time[..8], &self.region, &self.service, "aws4_request"];
        let path = scope.join("/");
        let signature = self.signature(scope, &format!("{ALGORITHM}\n{time}\n{path}\n{digest}"));
        let rest = format!("/{path}, SignedHeaders={names}, Signature={signature}");
        let parts = [ALGORITHM.as_bytes(), b" Credential=", self.key_id.as_bytes(), rest.as_bytes()];
        let mut authorization = value(&parts.concat())?;
        authorization.set_sensitive(true);
        request.headers_mut().insert(header::AUTHORIZATION, authorization);
        Ok(())
    }

    /// Each part of the scope derives a key from the one before, and the last key signs `text`.
    fn signature(&self, scope: [&str; 4], text: &str) -> String {
        let first = [b"AWS4", self.secret_key.expose()].concat();
        hex(&scope.into_iter().chain([text]).fold(first, |key, part| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        }))
    }
}

#[async_trait]
impl Credential for SigV4 {
    async fn apply(&self, request: &mut Request<Bytes>) -> Result<Lease, Error> {
        self.sign(request, SystemTime::now())?;
        Ok(Lease::default())
    }

    fn secrets(&self) -> Vec<Secret> {
        let sent = self.session_token.iter().chain([&self.key_id]);
        sent.map(|value| Secret::new(value.as_bytes())).chain([self.secret_key.clone()]).collect()
    }
}

fn value(bytes: &[u8]) -> Result<HeaderValue, http::Error> {
    Ok(HeaderValue::from_bytes(bytes)?)
}

#[cfg(test)]
mod tests;
