//! Reads and writes files that may be gzipped, as a large document is to fit in a ConfigMap.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use flate2::{
    Compression,
    read::{GzEncoder, MultiGzDecoder},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not valid gzip: {0}")]
    Malformed(#[from] io::Error),
    #[error("larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
}

fn is_gzipped(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// The content of `file`, gzipped or not, if that has at most `limit` bytes.
pub fn inflate(file: &[u8], limit: usize) -> Result<Cow<'_, [u8]>, Error> {
    if !is_gzipped(file) {
        return if file.len() > limit { Err(Error::TooLarge(limit)) } else { Ok(file.into()) };
    }
    let inflated = || MultiGzDecoder::new(file).take(limit as u64 + 1);
    // Measuring the size first rejects a gzip bomb without buffering it.
    let size = io::copy(&mut inflated(), &mut io::sink())? as usize;
    if size > limit {
        return Err(Error::TooLarge(limit));
    }
    let mut content = Vec::with_capacity(size);
    inflated().read_to_end(&mut content)?;
    Ok(content.into())
}

/// `file` gzipped, unless it is already.
pub fn deflate(file: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    if is_gzipped(file) {
        return Ok(file.into());
    }
    let mut gzipped = Vec::new();
    GzEncoder::new(file, Compression::best()).read_to_end(&mut gzipped)?;
    Ok(gzipped.into())
}
