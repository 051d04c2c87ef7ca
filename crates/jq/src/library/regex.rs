//! jq's regular expression functions. Their dialect is Oniguruma's Perl syntax.

use std::{cell::RefCell, collections::BTreeSet, ops::Range, rc::Rc};

use fancy_regex::{Regex, RegexBuilder};

use crate::value::{Error, Result, Value};

/// A small cache is enough, since a transform applies the same few patterns to every item of a list.
const MAX_CACHED: usize = 8;

/// Oniguruma's named classes cover all of Unicode, and Rust's only ASCII.
const CLASSES: [(&str, &str); 8] = [
    ("[:alpha:]", r"\p{Alphabetic}"),
    ("[:alnum:]", r"\p{Alphabetic}\d"),
    ("[:upper:]", r"\p{Uppercase}"),
    ("[:lower:]", r"\p{Lowercase}"),
    ("[:punct:]", r"\p{P}\p{S}"),
    ("[:digit:]", r"\d"),
    ("[:space:]", r"\s"),
    ("[:word:]", r"\w"),
];

thread_local! {
    static CACHE: RefCell<Vec<(Source, Rc<Regex>)>> = RefCell::default();
    static WORD: Regex = Regex::new(r"\w").expect("the pattern is valid");
}

/// All that a compiled pattern depends on, which includes two facts about the text to search.
#[derive(PartialEq)]
struct Source {
    pattern: Value,
    flags: Value,
    ends_in_newline: bool,
    word_class: Option<String>,
}

struct Search<'a> {
    text: &'a str,
    regex: Rc<Regex>,
    is_global: bool,
}

/// The byte range of the whole match, and of each group that took part.
type Groups = Vec<Option<Range<usize>>>;

impl<'a> Search<'a> {
    fn new(text: &'a Value, pattern: &Value, flags: &Value) -> Result<Self> {
        let letters = if *flags == Value::Null { "" } else { flags.text()? };
        let (text, written) = (text.text()?, pattern.text()?);
        let source = Source {
            pattern: pattern.clone(),
            flags: flags.clone(),
            ends_in_newline: text.ends_with('\n'),
            word_class: (written.contains('{') && written.contains(r"\w")).then(|| word_class(text)),
        };
        let regex = CACHE.with_borrow_mut(|cache| -> Result<_> {
            if let Some((_, regex)) = cache.iter().find(|(cached, _)| *cached == source) {
                return Ok(regex.clone());
            }
            if cache.len() == MAX_CACHED {
                cache.clear();
            }
            let word = source.word_class.as_deref().unwrap_or(r"\w");
            let regex = Rc::new(compile(&translate(written, word, source.ends_in_newline), letters)?);
            cache.push((source, regex.clone()));
            Ok(regex)
        })?;
        Ok(Self { text, regex, is_global: letters.contains('g') })
    }

    /// Visits each match. Unlike Rust's own iterator, it accepts an empty match right after another match.
    fn each(&self, mut take: impl FnMut(Range<usize>, Groups)) -> Result<()> {
        let mut start = Some(0);
        while let Some(from) = start.filter(|from| *from <= self.text.len()) {
            let Some(found) = self.regex.captures_from_pos(self.text, from).map_err(Error::str)? else {
                break;
            };
            let mut groups = found.iter().map(|group| group.map(|group| group.range()));
            let whole = groups.next().flatten().unwrap_or(from..from);
            let next = || self.text[whole.end..].chars().next().map_or(1, char::len_utf8);
            start = self.is_global.then(|| whole.end + if whole.is_empty() { next() } else { 0 });
            // For an empty match, jq discards what lookaround groups captured.
            let kept = |group| if whole.is_empty() { whole.clone() } else { group };
            take(whole.clone(), groups.map(|group| group.map(kept)).collect());
        }
        Ok(())
    }
}

fn compile(pattern: &str, flags: &str) -> Result<Regex> {
    if let Some(flag) = flags.chars().find(|flag| !"gixnsmp".contains(*flag)) {
        return Err(Error::str(format_args!("the regular expression flag {flag} is not available")));
    }
    RegexBuilder::new(pattern)
        .case_insensitive(flags.contains('i'))
        .ignore_whitespace(flags.contains('x'))
        .dot_matches_new_line(flags.contains(['m', 'p']))
        .find_not_empty(flags.contains('n'))
        // The worker's deadline already bounds backtracking.
        .backtrack_limit(usize::MAX)
        .build()
        .map_err(|error| Error::str(format_args!("invalid regular expression: {error}")))
}

/// A small character class that equals `\w` on `text`. The full Unicode class is large and is copied for each
/// repetition, so a pattern such as `\w{1,255}` would exceed a worker's memory.
fn word_class(text: &str) -> String {
    let others: BTreeSet<char> = text.chars().filter(|c| !c.is_ascii()).collect();
    let is_word = |c: &char| WORD.with(|word| word.is_match(&*c.to_string()).unwrap_or(false));
    format!("[0-9A-Za-z_{}]", others.into_iter().filter(is_word).collect::<String>())
}

/// Translates an Oniguruma pattern to fancy-regex syntax, with `word` for `\w`.
fn translate(pattern: &str, word: &str, ends_in_newline: bool) -> String {
    let has_flag_m = |group: &str| group.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'm');
    let is_multi_line = pattern.split("(?").skip(1).any(has_flag_m);
    let (mut output, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(first) = rest.chars().next() {
        let same = |length: usize| (length, &rest[..length]);
        let second = rest[first.len_utf8()..].chars().next();
        let (length, spelling) = match (first, second) {
            ('\\', Some('<' | '>' | 'h' | 'H')) => (2, &rest[1..2]),
            ('\\', Some('w')) => (2, word),
            ('\\', Some(escaped)) => same(1 + escaped.len_utf8()),
            ('[', _) if !in_class => {
                in_class = true;
                // A `]` at the start of a class is a literal.
                let start = ["[^]", "[]"].into_iter().find(|start| rest.starts_with(start));
                same(start.map_or(1, str::len))
            }
            ('[', Some(':')) if let Some(end) = rest.find(":]") => {
                let known = CLASSES.iter().find(|(name, _)| rest.starts_with(name));
                known.map_or(same(end + 2), |(name, class)| (name.len(), class))
            }
            ('[', _) => (1, r"\["),
            ('&', _) if in_class => (1, r"\x26"),
            ('~', _) if in_class => (1, r"\x7e"),
            (' ', _) if in_class => (1, r"\x20"),
            (']', _) => {
                in_class = false;
                same(1)
            }
            // `$` also matches ahead of a final line break.
            ('$', _) if !in_class && ends_in_newline && !is_multi_line => (1, r"(?=\n?\z)"),
            _ => same(first.len_utf8()),
        };
        output.push_str(spelling);
        rest = &rest[length..];
    }
    output
}

pub(super) fn test(text: &Value, pattern: &Value, flags: &Value) -> Result {
    let Search { text, regex, .. } = Search::new(text, pattern, flags)?;
    regex.is_match(text).map(Value::from).map_err(Error::str)
}

/// The outputs of jq's `match`, as an array. Offsets and lengths count characters.
pub(super) fn matches(text: &Value, pattern: &Value, flags: &Value) -> Result {
    let search = Search::new(text, pattern, flags)?;
    let count = |range: Range<usize>| search.text[range].chars().count();
    let (mut all, mut byte, mut character) = (Vec::new(), 0, 0);
    let mut describe = |range: Range<usize>| {
        character = character + count(byte..range.start.max(byte)) - count(range.start.min(byte)..byte);
        byte = range.start;
        [character.into(), count(range.clone()).into(), Value::from(&search.text[range])]
    };
    search.each(|whole, groups| {
        let [offset, length, string] = describe(whole);
        let captures = groups.into_iter().zip(search.regex.capture_names().skip(1)).map(|(group, name)| {
            let name = ("name", name.map(Value::from).unwrap_or_default());
            let is_empty = group.as_ref().is_none_or(Range::is_empty);
            let [offset, length, string] =
                group.map_or([(-1isize).into(), 0usize.into(), Value::Null], &mut describe);
            let (offset, length, string) = (("offset", offset), ("length", length), ("string", string));
            Value::object(if is_empty {
                [offset, string, length, name]
            } else {
                [offset, length, string, name]
            })
        });
        let captures = ("captures", captures.collect());
        all.push(Value::object([("offset", offset), ("length", length), ("string", string), captures]));
    })?;
    Ok(all.into_iter().collect())
}

/// The text before each match, and after the last.
pub(super) fn gaps(text: &Value, pattern: &Value, flags: &Value) -> Result {
    let search = Search::new(text, pattern, flags)?;
    let (mut all, mut from) = (Vec::new(), 0);
    search.each(|whole, _| {
        all.push(&search.text[from..whole.start.max(from)]);
        from = whole.end;
    })?;
    Ok(all.into_iter().chain([&search.text[from..]]).map(Value::from).collect())
}
