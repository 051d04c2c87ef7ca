//! Resolves an unquoted YAML scalar to null, a boolean, a number or a string.

pub(super) enum Plain {
    Null,
    Bool(bool),
    /// In JSON's notation.
    Number(String),
    Text,
}

/// Follows YAML 1.2's core schema, so `no` and `on` are strings. So are `007` and `.inf`, which JSON
/// cannot write as numbers.
pub(super) fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
        "true" | "True" | "TRUE" => Plain::Bool(true),
        "false" | "False" | "FALSE" => Plain::Bool(false),
        _ => in_radix(text).or_else(|| decimal(text)).map_or(Plain::Text, Plain::Number),
    }
}

fn in_radix(text: &str) -> Option<String> {
    let radix = match text.get(..2)? {
        "0x" => 16,
        "0o" => 8,
        _ => return None,
    };
    let digits = Some(&text[2..]).filter(|digits| !digits.starts_with('+'))?;
    Some(u128::from_str_radix(digits, radix).ok()?.to_string())
}

fn decimal(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    // YAML also allows `+1`, `.5` and `5.`.
    let sign = if text.starts_with('-') { "-" } else { "" };
    let before = if whole.is_empty() { "0" } else { "" };
    let after = if mantissa.ends_with('.') { "0" } else { "" };
    let json = format!("{sign}{before}{mantissa}{after}{exponent}");
    json.parse::<serde_json::Number>().is_ok().then_some(json)
}
