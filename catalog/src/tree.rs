//! What JSON text would cost as a tree, found without building one.

/// The most values that are parsed from one answer of an upstream.
pub const MAX_ANSWER_VALUES: usize = 250_000;

/// About what a parsed value takes, however short its text.
const BYTES_PER_VALUE: usize = 128;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub depth: usize,
    pub values: usize,
}

impl Size {
    pub fn of(json: &[u8]) -> Self {
        let (mut size, mut depth, mut in_string) = (Self::default(), 0_usize, false);
        let mut bytes = json.iter();
        while let Some(byte) = bytes.next() {
            match (byte, in_string) {
                (b'"', _) => in_string = !in_string,
                (b'\\', true) => drop(bytes.next()),
                (b'[' | b'{', false) => {
                    depth += 1;
                    size = Self { depth: size.depth.max(depth), values: size.values + 1 };
                }
                (b']' | b'}', false) => depth = depth.saturating_sub(1),
                (b',', false) => size.values += 1,
                _ => {}
            }
        }
        size
    }

    /// The tree's memory, less that of its strings.
    pub fn bytes(&self) -> usize {
        self.values * BYTES_PER_VALUE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_nothing_within_a_string() {
        assert_eq!(Size::of(br#"{"a":[1,2],"[,\",":"{,\\","b":[[3]]}"#), Size { depth: 3, values: 7 });
    }
}
