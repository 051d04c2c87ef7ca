//! Parses a search query, which may be a few keywords or a task of several steps.

use indexmap::IndexSet;

use super::words::{pieces, word};

const MAX_WORDS: usize = 128;
const MAX_CLAUSES: usize = 16;
/// A longer query is taken to be a sentence.
const MAX_KEYWORDS: usize = 3;

/// Stop words that are dropped only from sentences. Among keywords they may matter, as in "get about".
const GRAMMAR: &str = "about also any are as at be been can could did do does give had has have if into it its \
    me please some such tell than their them then there these they this those was were what when where which \
    while who whose will would you your";

#[derive(Debug)]
pub(super) struct Query {
    pub words: IndexSet<String>,
    /// The words of each step, as positions in `words`.
    pub clauses: Vec<IndexSet<usize>>,
    /// Whether the query seems to contain a proper name: a quotation, or a capital in mid-sentence.
    pub has_name: bool,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let is_sentence = text.split_whitespace().nth(MAX_KEYWORDS).is_some();
        let is_grammar = |piece: &str| GRAMMAR.split(' ').any(|it| it.eq_ignore_ascii_case(piece));
        let (mut words, mut clauses, mut has_name) = (IndexSet::new(), Vec::new(), false);
        let (mut clause, mut starts_sentence) = (IndexSet::new(), true);
        for token in text.split_whitespace() {
            let is_capitalized = token.starts_with(char::is_uppercase) && token.contains(char::is_lowercase);
            has_name |= token.starts_with(['"', '\'', '“', '‘']) || (is_capitalized && !starts_sentence);
            starts_sentence = token.ends_with(['.', '?', '!']);
            for word in pieces(token).filter(|piece| !(is_sentence && is_grammar(piece))).filter_map(word) {
                if words.len() < MAX_WORDS {
                    clause.insert(words.insert_full(word).0);
                }
            }
            let ends_clause =
                starts_sentence || token.ends_with([',', ';']) || matches!(token, "and" | "then");
            // A single word is more likely a list item than a step, so it joins the next clause.
            if ends_clause && clause.len() > 1 && clauses.len() + 1 < MAX_CLAUSES {
                clauses.push(std::mem::take(&mut clause));
            }
        }
        clauses.extend((clause.len() > 1).then_some(clause));
        Self { words, clauses, has_name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clauses(text: &str) -> Vec<String> {
        let query = Query::parse(text);
        let text =
            |clause: &IndexSet<usize>| Vec::from_iter(clause.iter().map(|&at| &*query.words[at])).join(" ");
        query.clauses.iter().map(text).collect()
    }

    #[test]
    fn splits_a_task_into_steps() {
        assert_eq!(
            clauses("Please show me my orders, then pack and ship them all. Who paid invoice 7?"),
            ["get me order", "pack ship all", "paid invoice 7"]
        );
        assert_eq!(clauses("get about"), ["get about"]);
    }

    #[test]
    fn notices_a_name() {
        for text in ["orders of Ada", "cancel 'blue chair'"] {
            assert!(Query::parse(text).has_name, "{text}");
        }
        for text in ["List orders. Then pay", "order by ID", "the user's listOrders"] {
            assert!(!Query::parse(text).has_name, "{text}");
        }
    }

    #[test]
    fn reads_only_so_much() {
        let query = Query::parse(&Vec::from_iter((0..500).map(|n| format!("a{n} b{n},"))).join(" "));
        assert_eq!((query.words.len(), query.clauses.len()), (MAX_WORDS, MAX_CLAUSES));
    }
}
