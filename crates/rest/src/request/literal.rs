//! Finds the placeholders of a path template that are inside OData string literals, as in `Owners('{name}')`.

const ESCAPED_QUOTE: &str = "%27";

/// For each placeholder of `template`, in order, whether it is between single quotes.
pub(super) fn quoted_placeholders(template: &str) -> Vec<bool> {
    let template = template.replace(ESCAPED_QUOTE, "'").replace("%28", "(");
    let (path, query) = template.split_once('?').unwrap_or((&template, ""));
    let mut quoted = Vec::new();
    mark(path, false, &mut quoted);
    query.split('&').for_each(|parameter| mark(parameter, true, &mut quoted));
    quoted
}

pub(super) fn ends_with_quote(text: &str) -> bool {
    text.ends_with('\'') || text.ends_with(ESCAPED_QUOTE)
}

/// Adds the placeholders of a path or a query parameter to `quoted`. A quote after a letter is an apostrophe,
/// as in `/o'reilly`, unless it is in an expression, where the letters are a type: `(guid'{id}')`.
fn mark(text: &str, mut in_expression: bool, quoted: &mut Vec<bool>) {
    let (mut opened_at, mut previous) = (None, '/');
    for character in text.chars() {
        match (character, opened_at) {
            ('{', _) => quoted.push(false),
            ('(', _) => in_expression = true,
            ('\'', None) if in_expression || !previous.is_alphanumeric() => opened_at = Some(quoted.len()),
            ('\'', Some(first)) => {
                quoted[first..].fill(true);
                opened_at = None;
            }
            _ => {}
        }
        previous = character;
    }
}
