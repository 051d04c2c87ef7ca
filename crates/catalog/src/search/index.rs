//! The inverted index from words to weighted entries. This is the query-independent half of BM25F.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
};

use indexmap::IndexSet;

use super::{
    entry::Entry,
    words::{pieces, root, word},
};

/// The BM25F weight of each field that [`texts`] returns.
const WEIGHTS: [f32; 8] = [1.0, 1.0, 1.0, 1.0, 0.5, 0.3, 0.2, 0.2];
const NAME: usize = 0;
const SUMMARY: usize = 1;
const EXPOSED_NAME: usize = 2;
/// In the fields from this index on, a repeated word counts only once.
const FIRST_LIST: usize = 6;

const MAX_TEXT_WORDS: usize = 100;
const TITLE_WORDS: usize = 12;
/// BM25's usual `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;
/// The minimum length for prefix matching. A shorter prefix would match too many words.
const MIN_PREFIX: usize = 3;

/// One word's occurrence in one entry. Postings are most of the index, so the struct is packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Posting {
    pub entry: u32,
    /// The saturated term frequency, scaled to at most 255.
    pub strength: u8,
    /// Bit 0 is set if the word is in the first title, and bit 1 if it is in the second.
    pub titles: u8,
}

pub(super) struct Index {
    postings: BTreeMap<Box<str>, Box<[Posting]>>,
    /// How many words each entry's two titles have. They are the starts of its name and of its summary.
    pub title_lengths: Vec<[u8; 2]>,
}

#[derive(Default)]
pub(super) struct IndexBuilder {
    words: IndexSet<String>,
    /// Caches the index in `words` of each raw word, so that it is stemmed only once.
    pieces: HashMap<Box<str>, Option<u32>>,
    entries: Vec<[Box<[u32]>; WEIGHTS.len()]>,
}

impl IndexBuilder {
    pub fn add(&mut self, exposed_name: &str, entry: &Entry) {
        let mut texts = texts(exposed_name, entry).map(|text| {
            Vec::from_iter(pieces(&text).filter_map(|piece| self.number(piece)).take(MAX_TEXT_WORDS))
        });
        let name = texts[NAME].clone();
        texts[EXPOSED_NAME].retain(|word| !name.contains(word));
        for list in &mut texts[FIRST_LIST..] {
            list.sort_unstable();
            list.dedup();
        }
        self.entries.push(texts.map(Vec::into_boxed_slice));
    }

    fn number(&mut self, piece: &str) -> Option<u32> {
        if let Some(&number) = self.pieces.get(piece) {
            return number;
        }
        let number = word(piece).map(|word| self.words.insert_full(word).0 as u32);
        self.pieces.insert(piece.into(), number);
        number
    }

    /// Builds the index. Length is normalized per field, so that a long description does not weaken a match
    /// in the name.
    pub fn finish(self) -> Index {
        let averages: [f32; WEIGHTS.len()] = std::array::from_fn(|text| {
            let lengths = || self.entries.iter().map(|texts| texts[text].len()).filter(|&length| length > 0);
            lengths().sum::<usize>().max(1) as f32 / lengths().count().max(1) as f32
        });
        let mut postings = vec![Vec::new(); self.words.len()];
        let mut title_lengths = Vec::with_capacity(self.entries.len());
        // The strength and the title bits of each word in the current entry.
        let mut sums = vec![(0.0_f32, 0_u8); self.words.len()];
        for (entry, texts) in (0..).zip(self.entries) {
            for ((words, weight), average) in texts.iter().zip(WEIGHTS).zip(averages) {
                let dilution = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words.len() as f32 / average;
                words.iter().for_each(|&word| sums[word as usize].0 += weight / dilution);
            }
            let mut lengths = [0; 2];
            for title in [NAME, SUMMARY] {
                for &word in texts[title].iter().take(TITLE_WORDS) {
                    let bits = &mut sums[word as usize].1;
                    lengths[title] += u8::from(*bits & (1 << title) == 0);
                    *bits |= 1 << title;
                }
            }
            title_lengths.push(lengths);
            for &word in texts.iter().flatten() {
                let (sum, titles) = std::mem::take(&mut sums[word as usize]);
                if sum > 0.0 {
                    let strength = (255.0 * sum / (sum + SATURATION)).ceil() as u8;
                    postings[word as usize].push(Posting { entry, strength, titles });
                }
            }
        }
        let postings = self.words.into_iter().zip(postings).map(|(word, list)| (word.into(), list.into()));
        Index { postings: postings.collect(), title_lengths }
    }
}

impl Index {
    pub fn exact(&self, word: &str) -> &[Posting] {
        self.postings.get(word).map_or(&[], |postings| postings)
    }

    /// The postings of words that have `word` as a prefix, or are a prefix of it. With `by_root`, also those
    /// of other forms with the same root.
    pub fn similar<'i>(&'i self, word: &'i str, by_root: bool) -> impl Iterator<Item = &'i [Posting]> {
        let start = root(word).filter(|_| by_root).unwrap_or(word);
        let after = self.postings.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let longer = after.take_while(move |(it, _)| start.len() >= MIN_PREFIX && it.starts_with(start));
        let longer = longer.filter(move |(it, _)| ***it != *word).map(|(_, postings)| postings);
        let shorter = (MIN_PREFIX + 1..word.len()).filter_map(|end| self.postings.get(word.get(..end)?));
        longer.chain(shorter).map(|postings| &**postings)
    }
}

fn texts(exposed_name: &str, entry: &Entry) -> [String; WEIGHTS.len()] {
    let (method, path) = entry.method_and_path();
    let verb = if method == "GET" && path.ends_with('s') { "get list" } else { method };
    let object = entry.literal_segments().next_back().unwrap_or_default();
    [
        entry.name.clone(),
        entry.summary.clone(),
        exposed_name.into(),
        format!("{verb} {object}"),
        Vec::from_iter(entry.literal_segments()).join(" "),
        entry.details.clone(),
        entry.inputs.clone(),
        entry.outputs.clone(),
    ]
}
