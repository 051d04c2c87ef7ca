//! Splits text into commands and words, as a shell would.
//!
//! Existing crates support neither `$'…'` nor cmd's `^` escapes, which browsers write in "Copy as cURL".

use std::{iter::Peekable, str::Chars};

/// Returns the words of each command, with `$NAME` rewritten to `{{NAME}}`, or `None` if a quote is unclosed.
pub(super) fn commands(text: &str) -> Option<Vec<Vec<String>>> {
    let text = text.replace("\r\n", "\n").replace("`\n", " ");
    let text = if text.contains("^\"") || text.contains("^\n") { without_carets(&text) } else { text };
    let mut chars = text.chars().peekable();
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), None::<String>);
    while let Some(c) = chars.next() {
        match c {
            '#' if word.is_none() => while chars.next_if(|c| *c != '\n').is_some() {},
            '\\' if chars.next_if_eq(&'\n').is_some() => {}
            // People leave `&` unquoted in URLs, so inside a word it does not end the command.
            '&' if word.is_some() && chars.peek().is_some_and(|c| c.is_alphanumeric()) => {
                word.as_mut()?.push(c)
            }
            '\n' | ';' | '|' | '&' => {
                words.extend(word.take());
                commands.extend(Some(std::mem::take(&mut words)).filter(|words| !words.is_empty()));
            }
            _ if c.is_whitespace() => words.extend(word.take()),
            _ => push(c, &mut chars, word.get_or_insert_default())?,
        }
    }
    words.extend(word);
    commands.push(words);
    Some(commands)
}

/// Appends `first` to `word`. If `first` starts a quote, an escape or a variable, appends that instead.
fn push(first: char, chars: &mut Peekable<Chars<'_>>, word: &mut String) -> Option<()> {
    match first {
        '\\' => word.extend(chars.next()),
        '\'' => loop {
            match chars.next()? {
                '\'' => break,
                c => word.push(c),
            }
        },
        '"' => loop {
            match chars.next()? {
                '"' => break,
                '\\' if chars.next_if_eq(&'\n').is_some() => {}
                '\\' => word.push(chars.next_if(|c| "\"\\$`".contains(*c)).unwrap_or('\\')),
                '$' => push_variable(chars, word),
                c => word.push(c),
            }
        },
        '$' if chars.next_if_eq(&'\'').is_some() => loop {
            match chars.next()? {
                '\'' => break,
                '\\' => word.push(escaped(chars)?),
                c => word.push(c),
            }
        },
        '$' => push_variable(chars, word),
        c => word.push(c),
    }
    Some(())
}

fn push_variable(chars: &mut Peekable<Chars<'_>>, word: &mut String) {
    let name: String = if chars.next_if_eq(&'{').is_some() {
        // Keep only the name: the rest, as in `${KEY:-default}`, may be a credential.
        let inside: String = chars.by_ref().take_while(|c| *c != '}').collect();
        inside.chars().take_while(is_in_name).collect()
    } else {
        std::iter::from_fn(|| chars.next_if(is_in_name)).collect()
    };
    if name.is_empty() { word.push('$') } else { word.extend(["{{", &name, "}}"]) }
}

fn is_in_name(c: &char) -> bool {
    c.is_ascii_alphanumeric() || *c == '_'
}

fn escaped(chars: &mut Peekable<Chars<'_>>) -> Option<char> {
    let digits = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        c => return Some(c),
    };
    let hex: String = std::iter::from_fn(|| chars.next_if(char::is_ascii_hexdigit)).take(digits).collect();
    Some(u32::from_str_radix(&hex, 16).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn without_carets(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        plain.extend(if c == '^' { chars.next().filter(|c| *c != '\n') } else { Some(c) });
    }
    plain
}
