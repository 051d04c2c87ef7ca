//! Tokenizes and stems prose, paths and identifiers for search.

const MAX_WORD_BYTES: usize = 40;

const FILLERS: [&str; 17] = [
    "a", "an", "and", "by", "for", "from", "how", "i", "in", "is", "of", "on", "or", "that", "the", "to",
    "with",
];
/// Each word is normalized to the first word of its row.
const SYNONYMS: [&[&str]; 6] = [
    &["get", "fetch", "retrieve", "show", "read"],
    &["create", "add", "new", "post"],
    &["update", "edit", "modify", "change", "patch", "put"],
    &["delete", "remove", "destroy"],
    &["search", "find", "lookup"],
    &["me", "my", "mine"],
];

/// The stems in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    pieces(text).filter_map(word)
}

/// The words of `text` as they are written. It may be prose, a path or an identifier in any case style.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(humps)
}

/// The stem of one word, or `None` for a stop word or an overlong word. A lone `s` comes from a possessive.
pub(super) fn word(piece: &str) -> Option<String> {
    let word = piece.to_lowercase();
    (word.len() <= MAX_WORD_BYTES && word != "s" && !FILLERS.contains(&word.as_str())).then(|| stem(word))
}

/// The root that `word` shares with its other forms: `approv` for `approved`, which also starts `approval`.
pub(super) fn root(word: &str) -> Option<&str> {
    let root = ["ing", "ed", "ion", "or", "er", "ly", "e"].iter().find_map(|end| word.strip_suffix(end))?;
    let root = match root.as_bytes() {
        [.., one, other] if one == other && one.is_ascii() && root.len() > 4 => &root[..root.len() - 1],
        _ => root,
    };
    (root.len() >= 4).then_some(root)
}

/// Splits camel case: `listHTTPRoutes` is `list`, `HTTP` and `Routes`. Each CJK character is its own word.
fn humps(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let boundary = pairs.find(|&(before, (at, c))| {
            let ends_acronym =
                || rest[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
            is_ideograph(before)
                || is_ideograph(c)
                || (c.is_uppercase() && (!before.is_uppercase() || ends_acronym()))
        });
        let hump;
        (hump, rest) = rest.split_at(boundary.map_or(rest.len(), |(_, (at, _))| at));
        (!hump.is_empty()).then_some(hump)
    })
}

fn is_ideograph(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c)
}

/// Reduces an English plural to its singular, and synonymous verbs to one verb. A full Snowball stemmer
/// merges more words, and ranked labelled queries worse.
fn stem(mut word: String) -> String {
    if word.len() > 4 && word.ends_with("ies") {
        word.replace_range(word.len() - 3.., "y");
    } else if ["sses", "uses", "ches", "shes", "xes"].iter().any(|plural| word.ends_with(plural)) {
        word.truncate(word.len() - 2);
    } else if word.len() > 2 && word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us") {
        word.pop();
    }
    SYNONYMS.iter().find(|row| row.contains(&word.as_str())).map_or(word, |row| row[0].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_identifiers_paths_and_prose_alike() {
        for (text, expected) in [
            ("listHTTPRoutes", "list http route"),
            ("getUserIDs", "get user id"),
            ("/ip-addresses/{id}/statuses", "ip address id status"),
            ("Removes a user's repositories.", "delete user repository"),
            ("查询v2Users", "查 询 v2 user"),
        ] {
            assert_eq!(words(text).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn finds_a_root_only_if_enough_is_left() {
        let roots = ["approved", "starred", "calling", "user", "ééééing", "tag"].map(root);
        assert_eq!(roots, [Some("approv"), Some("star"), Some("call"), None, Some("éééé"), None]);
    }
}
