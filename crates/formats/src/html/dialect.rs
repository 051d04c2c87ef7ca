//! Rewrites a selector in standard CSS syntax. Ours may also have an unquoted `:contains()`, as in jQuery,
//! and an id, a class or an unquoted value that starts with a digit, as the pages of old applications often
//! need.

pub(super) fn to_css(selector: &str) -> String {
    let (mut css, mut rest) = (String::new(), selector);
    while let Some(first) = rest.chars().next() {
        let before = rest;
        rest = &rest[first.len_utf8()..];
        if let Some((needle, after)) = contains(before) {
            css += ":contains(";
            cssparser::serialize_string(&needle, &mut css).expect("a String accepts every write");
            css += ")";
            rest = after;
        } else if let ('=', Some((quote, value, after))) = (first, value(rest)) {
            css += &format!("={quote}{value}{quote}");
            rest = after;
        } else if let ('#' | '.', [digit @ b'0'..=b'9', ..]) = (first, rest.as_bytes()) {
            css += &format!(r"{first}\{digit:x} ");
            rest = &rest[1..];
        } else {
            let escaped = rest.chars().next().filter(|_| first == '\\');
            css.extend([first].into_iter().chain(escaped));
            rest = &rest[escaped.map_or(0, char::len_utf8)..];
        }
    }
    css
}

/// The unescaped argument of a `:contains()` at the start of `text`, and what follows.
fn contains(text: &str) -> Option<(String, &str)> {
    const START: &str = ":contains(";
    let (_, rest) = text.split_at_checked(START.len()).filter(|(it, _)| it.eq_ignore_ascii_case(START))?;
    let (_, value, rest) = value(rest)?;
    let needle = Vec::from_iter(value.split(r"\\").map(|part| part.replace('\\', ""))).join(r"\");
    Some((needle, rest.trim_start().strip_prefix(')')?))
}

/// The string or word at the start of `text`: a quote that suits it, its content, and what follows.
fn value(text: &str) -> Option<(char, &str, &str)> {
    let text = text.trim_start();
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''));
    let (text, mut is_escaped) = (&text[usize::from(quote.is_some())..], false);
    let end = text.find(|c: char| {
        let is_end = quote.map_or(!(c.is_alphanumeric() || "-_\\".contains(c)), |quote| c == quote);
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        is_end && !was_escaped
    })?;
    match quote {
        Some(quote) => Some((quote, &text[..end], &text[end + 1..])),
        None => (end > 0).then(|| ('"', &text[..end], &text[end..])),
    }
}
