//! Reads a body into memory and decompresses it, within a limit and the memory budget.

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use http::{HeaderMap, header};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use super::cause::root_cause;
use crate::memory::{self, Reservation};

const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the body is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Memory(#[from] memory::Error),
    #[error("the body broke off: {0}")]
    Broken(String),
    #[error("the body cannot be decompressed: {0}")]
    Encoding(String),
}

/// The most that a body may have, both raw and decompressed.
#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: usize,
    /// Whether a query reads it a slice at a time, which has a memory budget of its own.
    pub is_export: bool,
}

impl From<usize> for Limit {
    fn from(bytes: usize) -> Self {
        Self { bytes, is_export: false }
    }
}

/// Reads and decompresses all of `body`.
pub async fn read(mut body: Incoming, headers: &HeaderMap, limit: impl Into<Limit>) -> Result<Bytes, Error> {
    let limit = limit.into();
    let declared = usize::try_from(body.size_hint().lower()).ok().filter(|declared| *declared <= limit.bytes);
    let mut buffer = Buffer::new(limit, declared.ok_or(Error::TooLarge(limit.bytes))?)?;
    while let Some(frame) = body.frame().await {
        if let Some(chunk) = frame.map_err(|error| Error::Broken(root_cause(&error)))?.data_ref() {
            buffer.push(chunk)?;
        }
    }
    decode(Bytes::from_owner(buffer), headers, limit)
}

/// Undoes the `Content-Encoding` of a body that has been read.
pub fn decode(sent: Bytes, headers: &HeaderMap, limit: impl Into<Limit>) -> Result<Bytes, Error> {
    let encoding = headers.get(header::CONTENT_ENCODING).filter(|_| !sent.is_empty());
    let decoded = encoding.map(|name| decompress(name.as_bytes(), &sent, limit.into())).transpose()?;
    Ok(decoded.flatten().map_or(sent, Bytes::from_owner))
}

fn decompress(encoding: &[u8], mut bytes: &[u8], limit: Limit) -> Result<Option<Buffer>, Error> {
    let mut decoded = Buffer::new(limit, 0)?;
    match &encoding.to_ascii_lowercase()[..] {
        // Gzip may have several members. Trailing bytes, such as PHP's final newline, are dropped.
        b"gzip" | b"x-gzip" => loop {
            decoded.fill(GzDecoder::new(&mut bytes))?;
            if !bytes.starts_with(&GZIP_MAGIC) {
                break;
            }
        },
        b"deflate" if has_zlib_header(bytes) => decoded.fill(ZlibDecoder::new(bytes))?,
        // IIS and others leave the zlib wrapper out.
        b"deflate" => decoded.fill(DeflateDecoder::new(bytes))?,
        name @ (b"br" | b"zstd" | b"compress") => {
            return Err(Error::Encoding(format!("{} is not supported", name.escape_ascii())));
        }
        // Old servers put a charset here, which browsers ignore.
        _ => return Ok(None),
    }
    Ok(Some(decoded))
}

/// RFC 1950: the compression method is 8, and the first two bytes, as a number, are a multiple of 31.
fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..] if method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

struct Buffer {
    bytes: Vec<u8>,
    share: Reservation,
    declared: usize,
    limit: usize,
}

impl Buffer {
    /// Reserves the declared length from the memory budget up front. Otherwise many concurrent bodies would
    /// each be partly read and then all be refused, which fragments the heap.
    fn new(limit: Limit, declared: usize) -> Result<Self, Error> {
        let mut share = Reservation::of_upstream(limit.is_export);
        share.resize(declared)?;
        Ok(Self { bytes: Vec::with_capacity(declared), share, declared, limit: limit.bytes })
    }

    fn push(&mut self, chunk: &[u8]) -> Result<(), Error> {
        let length = self.bytes.len() + chunk.len();
        if length > self.limit {
            return Err(Error::TooLarge(self.limit));
        }
        self.share.resize(length.max(self.declared))?;
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    fn fill(&mut self, mut decoder: impl Read) -> Result<(), Error> {
        let mut chunk = [0; 8192];
        loop {
            match decoder.read(&mut chunk).map_err(|error| Error::Encoding(error.to_string()))? {
                0 => return Ok(()),
                length => self.push(&chunk[..length])?,
            }
        }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use flate2::{
        Compression,
        bufread::{DeflateEncoder, GzEncoder, ZlibEncoder},
    };

    use super::*;

    const TEXT: &[u8] = br#"{"orders":[1,2,3,4,5,6,7,8,9]}"#;

    fn all(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn reads_each_form_whole_and_refuses_it_cut_short_or_too_large() {
        let gzip = |text| all(GzEncoder::new(text, Compression::fast()));
        for (encoding, bytes) in [
            ("GZIP", gzip(TEXT)),
            ("gzip", [gzip(&TEXT[..9]), gzip(&TEXT[9..])].concat()),
            ("deflate", all(ZlibEncoder::new(TEXT, Compression::fast()))),
            ("deflate", all(DeflateEncoder::new(TEXT, Compression::fast()))),
        ] {
            let read = |bytes: &[u8], limit: usize| {
                decompress(encoding.as_bytes(), bytes, limit.into()).map(|it| it.unwrap().bytes)
            };
            for after in [&b""[..], b"\r\n", b"\0\0\0\0", b"<!-- served in 2 ms -->"] {
                assert_eq!(read(&[&bytes, after].concat(), 100).unwrap(), TEXT, "{encoding}");
            }
            assert!(matches!(read(&bytes[..bytes.len() - 10], 100), Err(Error::Encoding(_))), "{encoding}");
            assert!(matches!(read(&bytes, 25), Err(Error::TooLarge(25))), "{encoding}");
        }
    }
}
