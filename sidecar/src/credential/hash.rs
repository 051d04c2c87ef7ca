//! Hashes in lower-case hex, as Digest and SigV4 write them.

use md5::{Digest, Md5};
use ring::digest::{SHA256, SHA512, SHA512_256, digest};

#[derive(Clone, Copy)]
pub enum Hash {
    Md5,
    Sha256,
    Sha512,
    Sha512_256,
}

impl Hash {
    pub fn of(self, bytes: &[u8]) -> String {
        match self {
            Self::Md5 => hex(&Md5::digest(bytes)),
            Self::Sha256 => hex(digest(&SHA256, bytes).as_ref()),
            Self::Sha512 => hex(digest(&SHA512, bytes).as_ref()),
            Self::Sha512_256 => hex(digest(&SHA512_256, bytes).as_ref()),
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
