//! Reads HTTP bodies into memory, within a limit for each and a budget for all.

use std::{
    io::Read,
    sync::atomic::{AtomicUsize, Ordering},
};

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::{HeaderMap, header};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

/// The memory that large bodies may hold together. A sidecar that is killed makes its pod unready.
const BUDGET_BYTES: usize = 64 << 20;

/// The part of each body that is not counted, so that large calls cannot crowd out small ones.
pub const FREE_BYTES: usize = 32 << 10;

static HELD: AtomicUsize = AtomicUsize::new(0);

/// Whether answers that nobody is taking have piled up far past the budget.
pub fn is_swamped() -> bool {
    HELD.load(Ordering::Relaxed) > 2 * BUDGET_BYTES
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the body is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("too many large bodies are in memory; try again shortly")]
    OverBudget,
    #[error("the body broke off: {0}")]
    Broken(String),
    #[error("the body cannot be decompressed: {0}")]
    Encoding(String),
}

/// One body's part of the budget, until it is dropped.
#[derive(Default)]
pub struct Share(usize);

impl Share {
    pub fn resize(&mut self, length: usize) -> Result<(), Error> {
        let before = std::mem::replace(&mut self.0, length.saturating_sub(FREE_BYTES));
        if self.0 < before {
            HELD.fetch_sub(before - self.0, Ordering::Relaxed);
        }
        let more = self.0.saturating_sub(before);
        if more > 0 && HELD.fetch_add(more, Ordering::Relaxed) + more > BUDGET_BYTES {
            return Err(Error::OverBudget);
        }
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.resize(0).ok();
    }
}

struct Buffer {
    bytes: Vec<u8>,
    share: Share,
    declared: usize,
    limit: usize,
}

impl Buffer {
    /// A declared length counts at once. Otherwise a crowd of bodies would each fill a little and all be
    /// refused, and leave the heap full of holes.
    fn new(limit: usize, declared: usize) -> Result<Self, Error> {
        let mut share = Share::default();
        share.resize(declared)?;
        Ok(Self { bytes: Vec::with_capacity(declared), share, declared, limit })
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
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// The whole of `body`, decompressed. `limit` applies before and after that.
pub async fn read(mut body: Incoming, headers: &HeaderMap, limit: usize) -> Result<Bytes, Error> {
    let declared = usize::try_from(body.size_hint().lower()).ok().filter(|declared| *declared <= limit);
    let mut buffer = Buffer::new(limit, declared.ok_or(Error::TooLarge(limit))?)?;
    while let Some(frame) = body.frame().await {
        if let Some(chunk) =
            frame.map_err(|error| Error::Broken(crate::client::root_cause(&error)))?.data_ref()
        {
            buffer.push(chunk)?;
        }
    }
    let encoding = headers.get(header::CONTENT_ENCODING).filter(|_| !buffer.bytes.is_empty());
    match encoding.map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
        Some(b"gzip" | b"x-gzip") => inflate(MultiGzDecoder::new(buffer.as_ref()), limit),
        Some(b"deflate") => inflate(ZlibDecoder::new(buffer.as_ref()), limit),
        Some(name @ (b"br" | b"zstd" | b"compress")) => {
            Err(Error::Encoding(format!("{} is not supported", name.escape_ascii())))
        }
        // Old servers put a charset here, which browsers ignore.
        _ => Ok(Bytes::from_owner(buffer)),
    }
}

fn inflate(mut decoder: impl Read, limit: usize) -> Result<Bytes, Error> {
    let (mut buffer, mut chunk) = (Buffer::new(limit, 0)?, [0; 8192]);
    loop {
        match decoder.read(&mut chunk).map_err(|error| Error::Encoding(error.to_string()))? {
            0 => return Ok(Bytes::from_owner(buffer)),
            length => buffer.push(&chunk[..length])?,
        }
    }
}
