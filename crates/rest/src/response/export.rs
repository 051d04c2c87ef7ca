//! Reads a large response as slices, each of which is then decoded and filtered as a response of its own.

use std::borrow::Cow;

use bytes::Bytes;
use outrigger_crds::Format;
use outrigger_formats::slices::LongList;

use super::{
    Notice, Reply, Shaping,
    decode::{Decoder, media_type},
};
use crate::binding::Binding;

/// A response up to this size is read whole.
const LARGE_BYTES: usize = 256 << 10;
/// Small enough that the JSON made from a slice of CSV is rarely over the size that a small worker takes.
const SLICE_BYTES: usize = 64 << 10;
/// It tells the decoder that the text is UTF-8 now, whatever the response and the spec say.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text of a large response.
pub(crate) struct Export {
    /// UTF-8.
    text: Bytes,
    is_copy: bool,
    format: Option<Format>,
    decoder: Decoder,
    usual_delimiter: u8,
}

impl Shaping {
    /// Whether the result of a slice is a slice of the result. A transform or a schema needs the whole.
    pub(crate) fn takes_slices(&self) -> bool {
        !self.needs_value() && self.binding.as_ref().and_then(Binding::answer).is_none()
    }

    /// The text of `reply`, if it is large data. Its body becomes that text, so that only one copy is held.
    pub(crate) fn export(&self, reply: &mut Reply, notices: &mut Vec<Notice>) -> Option<Export> {
        if reply.body.len() <= LARGE_BYTES || !reply.status.is_success() || !self.takes_slices() {
            return None;
        }
        let (decoder, media) = (self.decoder, media_type(reply));
        let format = decoder.format_of(media.as_ref(), &reply.body);
        if !matches!(format, None | Some(Format::Json | Format::Xml | Format::Csv)) {
            return None;
        }
        let (text, is_copy) = match decoder.text(media.as_ref(), &reply.body, notices) {
            Cow::Borrowed(text) => (reply.body.slice_ref(text.as_bytes()), false),
            Cow::Owned(mut text) => {
                text.insert_str(0, BYTE_ORDER_MARK);
                text.shrink_to_fit();
                reply.body = text.into();
                (reply.body.slice(BYTE_ORDER_MARK.len()..), true)
            }
        };
        Some(Export {
            text,
            is_copy,
            format,
            decoder,
            usual_delimiter: Decoder::usual_delimiter(media.as_ref()),
        })
    }
}

impl Export {
    /// The memory that it takes in place of the body as it came.
    pub fn copied_bytes(&self) -> usize {
        if self.is_copy { self.text.len() } else { 0 }
    }

    /// Its longest list, unless the text around that is too much to repeat in slices of up to `max_bytes`.
    pub fn list(&self, max_bytes: usize) -> Option<LongList<'_>> {
        let (text, Decoder { delimiter, skip_rows, .. }) = (str::from_utf8(&self.text).ok()?, self.decoder);
        let list = match self.format {
            Some(Format::Xml) => LongList::of_xml(text),
            Some(Format::Csv) => {
                LongList::of_csv(text, delimiter, self.usual_delimiter, skip_rows.unwrap_or(0))
            }
            _ => LongList::of_json(text),
        };
        list.filter(|list| list.envelope_bytes() <= max_bytes.min(text.len()) / 2)
    }

    pub fn slices(list: LongList<'_>) -> impl Iterator<Item = String> + Send {
        list.slices(SLICE_BYTES).map(|slice| [BYTE_ORDER_MARK, &slice].concat())
    }
}
