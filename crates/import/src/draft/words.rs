//! Compares recorded names by their words, whatever their case, accents and punctuation.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// The Latin letters that Unicode does not split into a plain letter and an accent.
const LIGATURES: [(char, &str); 16] = [
    ('ß', "ss"),
    ('æ', "ae"),
    ('Æ', "AE"),
    ('œ', "oe"),
    ('Œ', "OE"),
    ('ø', "o"),
    ('Ø', "O"),
    ('ł', "l"),
    ('Ł', "L"),
    ('đ', "d"),
    ('Đ', "D"),
    ('ð', "d"),
    ('Ð', "D"),
    ('þ', "th"),
    ('Þ', "Th"),
    ('ı', "i"),
];

/// Turns `dépôt` into `depot`.
pub fn unaccented(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.nfkd().filter(|it| !is_combining_mark(*it)) {
        match LIGATURES.iter().find(|(ligature, _)| *ligature == letter) {
            Some((_, letters)) => plain += letters,
            None => plain.push(letter),
        }
    }
    plain
}

/// Normalizes a name to lower-case ASCII letters and digits.
pub(super) fn folded(name: &str) -> String {
    unaccented(name).chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The words of `deleteOrder` or `delete-order`, in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in unaccented(text).chars() {
        spaced.extend((letter.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Whether `name` is one of the space-separated `names`, once it is folded.
pub(super) fn is_among(names: &str, name: &str) -> bool {
    let name = folded(name);
    names.split_whitespace().any(|it| it == name)
}

/// Whether `name` contains one of the space-separated `parts`, once it is folded.
pub(super) fn mentions(parts: &str, name: &str) -> bool {
    let name = folded(name);
    parts.split_whitespace().any(|it| name.contains(it))
}

pub(super) fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into()
}
