//! Finds masked field names in keys and in text, in any letter case, escaping or data format.

use outrigger_formats::{
    case::{self, fold},
    escapes,
};
use serde::{Deserialize, Serialize};

/// The wildcard for all fields. A rule's `mask` cannot contain it.
const ALL: &str = "*";
const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct FieldNames(Vec<String>);

impl From<Vec<String>> for FieldNames {
    fn from(names: Vec<String>) -> Self {
        Self::from_iter(names)
    }
}

impl<S: AsRef<str>> FromIterator<S> for FieldNames {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut names = Vec::from_iter(names.into_iter().map(|name| fold(name.as_ref()).into_owned()));
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        names.dedup();
        Self(names)
    }
}

impl FieldNames {
    pub fn all() -> Self {
        Self(vec![ALL.into()])
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_all(&self) -> bool {
        self.iter().any(|name| name == ALL)
    }

    pub(super) fn has(&self, text: &str) -> bool {
        self.iter().any(|name| case::eq(name, text))
    }

    /// A fast path for most strings: true if `text` is ASCII with no escapes and contains none of the names.
    pub(super) fn is_absent_from(&self, text: &str) -> bool {
        let has = |name: &[u8]| {
            // Names are folded, and testing the first letter alone rules out most positions cheaply.
            let is_name = |it: &[u8]| it[0].to_ascii_lowercase() == name[0] && it.eq_ignore_ascii_case(name);
            text.as_bytes().windows(name.len()).any(is_name)
        };
        text.bytes().all(|byte| byte.is_ascii() && !matches!(byte, b'%' | b'\\' | b'&'))
            && !self.iter().any(|name| has(name.as_bytes()))
    }

    /// Whether `text` could be a CSV header line that contains one of the names, such as `id;ssn`.
    pub(super) fn is_header_line(&self, text: &str) -> bool {
        text.contains(DELIMITERS)
            && text.split(DELIMITERS).any(|cell| self.has(cell.trim_matches([' ', '"'])))
    }

    /// Whether `key` is one of the names, in any format. XML gives a field as `@ssn` or `hr:ssn`. CSV keeps
    /// the quotes of `"ssn"` after a space, and gives `ssn_3` for a repeated column.
    pub(super) fn names_key(&self, key: &str) -> bool {
        self.has(key)
            || self.any_mention(&fold(key), |before, after| {
                let numbers = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit());
                let rest = after.strip_prefix('_').filter(numbers);
                let after =
                    rest.map_or(after, |it| it.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_'));
                !before.trim_end().ends_with(is_word) && !after.trim_start().starts_with(is_word)
            })
    }

    /// Whether `text` uses a name as a label, as in `<ssn>`, `ssn=` or `'ssn':`, and not in a sentence.
    pub(super) fn labels_a_value_in(&self, text: &str) -> bool {
        let is_label = |text: &str| {
            let folded =
                if self.iter().all(str::is_ascii) { text.to_ascii_lowercase() } else { fold(text).into() };
            let is_one_line = !text.contains(['\n', '\r']);
            self.any_mention(&folded, |before, after| {
                !before.ends_with(is_word)
                    && !after.starts_with(is_word)
                    && !is_prose(before, after, is_one_line)
            })
        };
        if memchr::memchr3(b'%', b'\\', b'&', text.as_bytes()).is_none() {
            return is_label(text);
        }
        is_label(&String::from_utf8_lossy(&escapes::decode(&escapes::decode(text.as_bytes()))))
    }

    /// Whether `test` accepts the text before and after any occurrence of a name in `folded`.
    fn any_mention(&self, folded: &str, test: impl Fn(&str, &str) -> bool) -> bool {
        self.iter().filter(|name| folded.contains(name)).any(|name| {
            folded.match_indices(name).any(|(at, _)| test(&folded[..at], &folded[at + name.len()..]))
        })
    }
}

/// Whether a name with this text around it is a word in a sentence. In multi-line text, a comma or a line
/// break after the name is no proof of that, since it may be part of a CSV header.
fn is_prose(before: &str, after: &str, is_one_line: bool) -> bool {
    let word = after.trim_start_matches(['"', '\'']);
    let is_quoted = word.len() < after.len();
    let next = word.trim_start_matches(|c| ".!?)".contains(c) || (c == ',' && is_one_line && !is_quoted));
    let has_stop = next.len() < word.len();
    let starts_a_word =
        before.trim_end_matches(['"', '\'']).chars().next_back().is_none_or(|c| " (\n".contains(c));
    starts_a_word
        && match next.chars().next() {
            None => true,
            Some('\n' | '\r') => has_stop,
            Some(' ') => has_stop || next.trim_start().starts_with(char::is_alphabetic),
            Some(_) => false,
        }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_names_a_field_in_any_format() {
        let names = FieldNames::from_iter(["SSN", "größe"]);
        for key in
            ["sSn", "@ssn", "hr:ssn", "\"ssn\"", " ssn ", "ssn_3", "ssn_3_4", "id;ssn", "user[ssn]", "GRÖSSE"]
        {
            assert!(names.names_key(key), "{key}");
        }
        for key in ["has_ssn", "ssn_checked", "ssn_4th", "lessn", "no ssn", "ssn-id"] {
            assert!(!names.names_key(key), "{key}");
        }
    }

    #[test]
    fn a_label_is_told_from_a_word_of_a_sentence() {
        let names = FieldNames::from_iter(["ssn"]);
        let labels = "<ssn>1|<a:SSN x='y'>1|<p ssn='1'/>|{'ssn': 1|[\"ssn\", 1|ssn = 1|SSN 1|a=2&ssn=1|id, ssn, x\n1, 2, 3|\
            id, ssn\n1, 2|&lt;ssn&gt;1|%22ssn%22%3A1|{\"\\u0073sn\":1,|<input name=\"ssn\" value=1>|s:3:\"ssn\";i:1";
        labels.split('|').for_each(|text| assert!(names.labels_a_value_in(text), "{text}"));
        for text in [
            "ssn",
            "Ask for the SSN.",
            "No ssn, no entry",
            "[INFO] \"ssn\" was read",
            "has_ssn=1",
            "Lessn: 1",
        ] {
            assert!(!names.labels_a_value_in(text), "{text}");
        }
    }
}
