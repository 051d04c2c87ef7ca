//! Finds the tools whose words are most like a query's, by BM25.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
};

const MAX_QUERY_WORDS: usize = 32;
const TITLE_WORDS: usize = 12;
/// A shorter word would be the start of too many others.
const MIN_PREFIX: usize = 3;
/// What `repo` is worth for `repository`, against an exact match.
const PREFIX_WEIGHT: f32 = 0.6;
/// BM25's usual `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;

const FILLERS: [&str; 17] = [
    "a", "an", "and", "by", "for", "from", "how", "i", "in", "is", "of", "on", "or", "that", "the", "to",
    "with",
];
/// Each row counts as its first word.
const SYNONYMS: [&[&str]; 4] = [
    &["get", "fetch", "retrieve", "show", "read"],
    &["create", "add", "new", "post"],
    &["update", "edit", "modify", "change", "patch", "put"],
    &["delete", "remove", "destroy"],
];

/// A text about an entry, and how much a match in it counts.
pub(super) type Weighted = (String, f32);

/// For each word, the entries that have it, and how strongly.
#[derive(Debug)]
pub(super) struct Index {
    /// The first words of each entry's name and of its summary.
    titles: Vec<[BTreeSet<String>; 2]>,
    postings: BTreeMap<String, Vec<(u32, f32)>>,
}

impl Index {
    /// An entry's first two texts are its name and its summary. Each text is measured against the same text of other entries, so that a long description does not
    /// weaken a match in the name.
    pub fn new<const TEXTS: usize>(entries: &[[Weighted; TEXTS]]) -> Self {
        let total = |text: usize| entries.iter().map(|entry| words(&entry[text].0).count()).sum::<usize>();
        let average: [f32; TEXTS] = std::array::from_fn(|text| total(text) as f32 / entries.len() as f32);
        let mut postings = BTreeMap::<String, Vec<(u32, f32)>>::new();
        for (entry, texts) in (0..).zip(entries) {
            let mut strengths = HashMap::<String, f32>::new();
            for ((text, weight), average) in texts.iter().zip(average) {
                let words: Vec<String> = words(text).collect();
                let dilution = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words.len() as f32 / average;
                words.into_iter().for_each(|word| *strengths.entry(word).or_default() += weight / dilution);
            }
            for (word, strength) in strengths {
                postings.entry(word).or_default().push((entry, strength / (strength + SATURATION)));
            }
        }
        let titles =
            |texts: &[Weighted; TEXTS]| [0, 1].map(|text| words(&texts[text].0).take(TITLE_WORDS).collect());
        Self { titles: entries.iter().map(titles).collect(), postings }
    }

    /// The entries that match, the best first. A query with no words matches all, in order.
    pub fn ranked(&self, query: &str) -> Vec<usize> {
        let query: Vec<String> = words(query).take(MAX_QUERY_WORDS).collect();
        let mut scores = vec![0.0; self.titles.len()];
        for word in &query {
            scores.iter_mut().zip(self.scores(word)).for_each(|(total, score)| *total += score);
        }
        // `createIssue` answers "create issue" better than `createIssueComment` does.
        let coverage = |title: &BTreeSet<String>| {
            title.iter().filter(|word| query.contains(word)).count() as f32 / title.len().max(1) as f32
        };
        for (score, [name, summary]) in scores.iter_mut().zip(&self.titles) {
            *score *= 1.0 + coverage(name).max(coverage(summary)).powi(2);
        }
        let mut found: Vec<usize> =
            (0..self.titles.len()).filter(|&it| query.is_empty() || scores[it] > 0.0).collect();
        found.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
        found
    }

    /// Each entry's score for one word, by its best match.
    fn scores(&self, word: &str) -> Vec<f32> {
        let after = self.postings.range::<str, _>((Bound::Excluded(word), Bound::Unbounded));
        let longer =
            after.take_while(|(it, _)| word.len() >= MIN_PREFIX && it.starts_with(word)).map(|(_, it)| it);
        let shorter = (MIN_PREFIX + 1..word.len()).filter_map(|end| self.postings.get(word.get(..end)?));
        let partial = longer.chain(shorter).map(|postings| (postings, PREFIX_WEIGHT));

        let mut scores = vec![0.0_f32; self.titles.len()];
        for (postings, weight) in partial.chain(self.postings.get(word).map(|postings| (postings, 1.0))) {
            for &(entry, strength) in postings {
                scores[entry as usize] = scores[entry as usize].max(weight * strength);
            }
        }
        let holders = scores.iter().filter(|score| **score > 0.0).count() as f32;
        let rarity = ((self.titles.len() as f32 - holders + 0.5) / (holders + 0.5)).ln_1p();
        scores.into_iter().map(|score| score * rarity).collect()
    }
}

/// The stems in `text`, which may be prose, a path or an identifier in any case style.
fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric()).flat_map(humps);
    pieces.map(str::to_lowercase).filter(|word| !FILLERS.contains(&word.as_str())).map(stem)
}

/// `listHTTPRoutes` is `list`, `HTTP` and `Routes`. In scripts with no spaces, each character is a word.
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

/// Makes an English plural and its singular the same, and likewise the verbs for one action.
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
            ("Removes the repositories of a user.", "delete repository user"),
            ("查询v2Users", "查 询 v2 user"),
        ] {
            assert_eq!(words(text).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn puts_the_best_match_first() {
        let entries = [
            ("issueCreateComment", "Add a comment to an issue"),
            ("issueCreateIssue", "Create an issue. Only the date of its deadline is taken into account."),
            ("issueListIssues", "List a repository's issues"),
            ("repoDelete", "Delete it"),
            ("issueCreateIssueAttachment", "Create an issue attachment"),
            ("getVersion", "The version of the server"),
        ];
        let index = Index::new(&entries.map(|(name, text)| [(name.into(), 1.0), (text.into(), 1.0)]));
        for (query, expected) in [
            ("new issue", "issueCreateIssue"),
            ("comment on issues", "issueCreateComment"),
            ("remove a repository", "repoDelete"),
            ("vers", "getVersion"),
            ("issueListIssues", "issueListIssues"),
        ] {
            assert_eq!(entries[index.ranked(query)[0]].0, expected, "{query}");
        }
        assert_eq!(index.ranked("weather"), [0; 0]);
        assert_eq!(index.ranked(" * "), [0, 1, 2, 3, 4, 5]);
    }
}
