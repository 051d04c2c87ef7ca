//! A client's API key, given as a Secret reference or as a SHA-256 digest.

use outrigger_crds::KeyRef;

/// The SHA-256 digests of an empty string and an empty line, which an unset shell variable produces.
const EMPTY_KEY_DIGESTS: [&str; 2] = [
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "01ba4719c80b6fe911b091a7c05124b64eeece964e09c058ef8f9805daca546b",
];

const HOW: &str = r#"make it with printf %s "$KEY" | sha256sum"#;

#[derive(Clone, Debug, PartialEq)]
pub enum ApiKey {
    Mounted(KeyRef),
    Sha256([u8; 32]),
}

impl ApiKey {
    /// The error never repeats `text`, which may be the key itself.
    pub(super) fn from_hex(text: &str) -> Result<Self, String> {
        // `sha256sum` prints `-` after the digest when it reads standard input.
        let text = text.trim().trim_end_matches('-').trim_end();
        if EMPTY_KEY_DIGESTS.iter().any(|digest| digest.eq_ignore_ascii_case(text)) {
            return Err(format!("is the digest of an empty key; {HOW}"));
        }
        let digits: Option<Vec<u32>> = text.chars().map(|digit| digit.to_digit(16)).collect();
        match digits {
            Some(digits) if digits.len() == 64 => {
                Ok(Self::Sha256(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
            }
            Some(digits) => Err(format!("must be 64 hex digits, not {}; {HOW}", digits.len())),
            None => Err(format!("must be 64 hex digits and nothing else; {HOW}")),
        }
    }
}
