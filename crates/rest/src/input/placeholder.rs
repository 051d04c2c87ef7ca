//! Finds the `{name}`s in a header's value.

/// Each name in braces, with the offset of its opening brace. Other braces, as in JSON, are literal text.
pub fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?;
        (end > 0 && rest[end..].starts_with('}')).then(|| (start, &rest[..end]))
    })
}
