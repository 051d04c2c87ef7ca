//! Scores entries by how well their words match a query.

use super::{
    index::{Index, Posting},
    query::Query,
};

/// The weight of a prefix match, such as `repo` for `repository`, relative to an exact match.
const PREFIX_WEIGHT: f32 = 0.6;
/// The share of a score that comes from the query's best-matching clause, rather than the whole query.
const CLAUSE_SHARE: f32 = 0.7;

pub(super) struct Matches {
    /// A score for each entry, from 0 for no match up to 1.
    pub scores: Vec<f32>,
    /// Whether the query seems to contain a proper name, which a tool must then look up.
    pub has_name: bool,
}

/// One entry's match with one query word, or the sum over several words.
#[derive(Clone, Copy, Default)]
struct Hit {
    score: f32,
    /// How many words of each of its titles are matched exactly.
    title_words: [u8; 2],
}

/// Scores every entry. An entry that is not `granted` scores 0, and does not count in word frequencies.
pub(super) fn matches(index: &Index, query: &Query, granted: &[bool]) -> Matches {
    let hits = Vec::from_iter(query.words.iter().map(|word| hits(index, word, granted)));
    let mut scores = total(index, hits.iter());
    if query.clauses.len() > 1 {
        let mut best = vec![0.0_f32; scores.len()];
        for clause in &query.clauses {
            let scores = total(index, clause.iter().map(|&word| &hits[word]));
            best.iter_mut().zip(scores).for_each(|(best, score)| *best = best.max(score));
        }
        scores.iter_mut().zip(best).for_each(|(score, best)| *score += CLAUSE_SHARE * (best - *score));
    }
    Matches { scores, has_name: query.has_name || hits.iter().any(Vec::is_empty) }
}

/// The entries that match `word`, each by its best match.
fn hits(index: &Index, word: &str, granted: &[bool]) -> Vec<(u32, Hit)> {
    let is_granted = |posting: &&Posting| granted[posting.entry as usize];
    let mut all = vec![Hit::default(); granted.len()];
    let mut is_known = false;
    for posting in index.exact(word).iter().filter(is_granted) {
        let title_words = [posting.titles & 1, posting.titles >> 1];
        all[posting.entry as usize] = Hit { score: posting.strength.into(), title_words };
        is_known = true;
    }
    for posting in index.similar(word, !is_known).flatten().filter(is_granted) {
        let score = &mut all[posting.entry as usize].score;
        *score = score.max(PREFIX_WEIGHT * f32::from(posting.strength));
    }
    let mut hits = Vec::from_iter((0..).zip(all).filter(|(_, hit)| hit.score > 0.0));

    // For IDF, a weak match counts fractionally, so a word stays rare even if many responses have that field.
    let (sum, best) =
        hits.iter().fold((0.0, 1.0_f32), |(sum, best), (_, it)| (sum + it.score, best.max(it.score)));
    let (holders, entries) = (sum / best, granted.iter().filter(|&&it| it).count() as f32);
    let rarity = (((entries - holders).max(0.0) + 0.5) / (holders + 0.5)).ln_1p();
    hits.iter_mut().for_each(|(_, hit)| hit.score *= rarity);
    hits
}

/// Each entry's score for all of `words`, normalized so that the best is 1.
fn total<'h>(index: &Index, words: impl Iterator<Item = &'h Vec<(u32, Hit)>>) -> Vec<f32> {
    let mut sums = vec![Hit::default(); index.title_lengths.len()];
    for (entry, hit) in words.flatten() {
        let sum = &mut sums[*entry as usize];
        sum.score += hit.score;
        sum.title_words = [0, 1].map(|title| sum.title_words[title] + hit.title_words[title]);
    }
    // `createIssue` answers "create issue" better than `createIssueComment` does.
    let score = |(sum, lengths): (&Hit, &[u8; 2])| {
        let coverage = |title: usize| f32::from(sum.title_words[title]) / f32::from(lengths[title].max(1));
        sum.score * (1.0 + coverage(0).max(coverage(1)).powi(2))
    };
    let mut scores = Vec::from_iter(sums.iter().zip(&index.title_lengths).map(score));
    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= best);
    scores
}

/// The entries that scored above 0, best first. Ties keep their order.
pub(super) fn best_first(scores: &[f32]) -> Vec<usize> {
    let mut found = Vec::from_iter((0..scores.len()).filter(|&entry| scores[entry] > 0.0));
    found.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
    found
}
