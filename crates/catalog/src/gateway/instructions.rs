//! Joins the members' instructions into the gateway's, within limits that keep a model's context free.

use outrigger_formats::excerpt;
use serde_json::Value;

use super::names;

const MAX_MEMBER_CHARS: usize = 4000;
const MAX_CHARS: usize = 32_000;

/// The instructions in a member's `server/discover` result.
pub(super) fn of_member(discovered: &Value) -> Option<String> {
    let text = Some(discovered["instructions"].as_str()?.trim()).filter(|text| !text.is_empty())?;
    Some(excerpt(text, MAX_MEMBER_CHARS).into())
}

/// Puts each member's instructions under its prefix, since they use the member's own names.
pub fn join<'a>(members: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<String> {
    let (mut sections, mut room, mut left_out) = (Vec::new(), MAX_CHARS, 0);
    for (prefix, text) in members {
        let start = names::name(prefix, "");
        let section =
            format!("# {prefix}\nFor the tools and prompts whose names start with {start}:\n\n{text}");
        match room.checked_sub(section.chars().count()) {
            Some(rest) => {
                room = rest;
                sections.push(section);
            }
            None => left_out += 1,
        }
    }
    if left_out > 0 {
        sections.push(format!("The instructions of {left_out} more services are left out for their length."));
    }
    (!sections.is_empty()).then(|| sections.join("\n\n"))
}
