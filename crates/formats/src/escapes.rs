//! Decodes percent-encoding, JSON escapes and XML entities at any position, without copying the text.

/// How many layers of escapes are decoded, as in `%252B` or JSON within a JSON string.
const MAX_DEPTH: u8 = 2;

/// How far `before` looks back: the length of the longest escape expected before a word, `\\u003e`.
const LOOK_BACK: usize = 7;

/// One decoded byte or character, and the offset at which its encoded form ends.
#[derive(Clone, Copy)]
pub struct Unit {
    bytes: [u8; 4],
    length: u8,
    pub end: usize,
}

impl Unit {
    fn byte(byte: u8, end: usize) -> Self {
        Self { bytes: [byte, 0, 0, 0], length: 1, end }
    }

    fn char(code: u32, end: usize) -> Option<Self> {
        let mut bytes = [0; 4];
        let length = char::from_u32(code)?.encode_utf8(&mut bytes).len() as u8;
        Some(Self { bytes, length, end })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    pub fn first(&self) -> u8 {
        self.bytes[0]
    }
}

/// The byte or character at `at`, after decoding up to `depth` layers of escapes.
pub fn read(text: &[u8], at: usize, depth: u8) -> Option<Unit> {
    let byte = *text.get(at)?;
    let mut unit = Unit::byte(byte, at + 1);
    for below in 0..depth {
        if !is_introducer(unit.first()) {
            break;
        }
        unit = Reader { text, at: unit.end, depth: below }.escape(unit.first()).unwrap_or(unit);
    }
    Some(unit)
}

/// Each escape in `text`, once per depth: its offset, the depth to continue at, and its decoded value.
pub fn all(text: &[u8]) -> impl Iterator<Item = (usize, u8, Unit)> {
    memchr::memchr3_iter(b'%', b'\\', b'&', text).flat_map(move |at| {
        let once = read(text, at, 1).filter(|unit| unit.end > at + 1);
        let twice = once.and_then(|once| match is_introducer(once.first()) {
            true => read(text, at, MAX_DEPTH),
            false => Some(once),
        });
        [(1, once), (MAX_DEPTH, twice)].into_iter().filter_map(move |(depth, unit)| Some((at, depth, unit?)))
    })
}

/// The first byte of the character right before `at`, decoded if it is an escape.
pub fn before(text: &[u8], at: usize) -> Option<u8> {
    let starts = at.saturating_sub(LOOK_BACK)..at;
    let mut readings =
        starts.flat_map(|start| [1, MAX_DEPTH, 0].map(|depth| read(text, start, depth))).flatten();
    readings.find(|unit| unit.end == at).map(|unit| unit.first())
}

/// `text` with one layer of escapes decoded.
pub fn decode(text: &[u8]) -> Vec<u8> {
    let (mut decoded, mut at) = (Vec::with_capacity(text.len()), 0);
    while let Some(unit) = read(text, at, 1) {
        decoded.extend_from_slice(unit.bytes());
        at = unit.end;
    }
    decoded
}

fn is_introducer(byte: u8) -> bool {
    matches!(byte, b'%' | b'\\' | b'&')
}

/// Reads the rest of an escape, whose own characters are escaped `depth` times.
struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    depth: u8,
}

impl Reader<'_> {
    fn next(&mut self) -> Option<u8> {
        let unit = read(self.text, self.at, self.depth)?;
        self.at = unit.end;
        Some(unit.first())
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        (0..digits).try_fold(0, |sum, _| Some(sum << 4 | char::from(self.next()?).to_digit(16)?))
    }

    fn escape(mut self, introducer: u8) -> Option<Unit> {
        let code = match introducer {
            b'%' => return self.hex(2).map(|byte| Unit::byte(byte as u8, self.at)),
            b'&' => self.entity()?,
            _ => self.after_backslash()?,
        };
        Unit::char(code, self.at)
    }

    fn after_backslash(&mut self) -> Option<u32> {
        Some(match self.next()? {
            b'u' => match self.hex(4)? {
                high @ 0xD800..0xDC00 if (self.next()?, self.next()?) == (b'\\', b'u') => {
                    0x10000 + ((high - 0xD800) << 10) + self.hex(4)?.checked_sub(0xDC00)?
                }
                code => code,
            },
            b'x' => self.hex(2)?,
            b'n' => 0x0A,
            b'r' => 0x0D,
            b't' => 0x09,
            b'b' => 0x08,
            b'f' => 0x0C,
            same @ (b'"' | b'\'' | b'/' | b'\\') => same.into(),
            _ => return None,
        })
    }

    fn entity(&mut self) -> Option<u32> {
        let (mut name, mut length) = ([0; 8], 0);
        loop {
            match self.next()? {
                b';' => break,
                byte if byte.is_ascii_alphanumeric() || byte == b'#' => *name.get_mut(length)? = byte,
                _ => return None,
            }
            length += 1;
        }
        let number = |digits, radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
        match &name[..length] {
            b"amp" => Some('&'.into()),
            b"lt" => Some('<'.into()),
            b"gt" => Some('>'.into()),
            b"quot" => Some('"'.into()),
            b"apos" => Some('\''.into()),
            [b'#', b'x' | b'X', digits @ ..] => number(digits, 16),
            [b'#', digits @ ..] => number(digits, 10),
            _ => None,
        }
    }
}
