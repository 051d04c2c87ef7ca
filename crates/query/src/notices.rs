//! Gathers the notices of a query's calls, so that a value never hides what the calls had to say.

use outrigger_rest::Notice;

/// A query may call one tool a thousand times, each with a notice of its own.
const MAX_PER_TOOL: usize = 3;
const MAX_NOTICES: usize = 12;
const LEFT_OUT: &str = "Further calls had notices too, so their results may be incomplete.";

#[derive(Default)]
pub struct Notices {
    by_tool: Vec<(String, String)>,
    has_more: bool,
}

impl Notices {
    pub fn add(&mut self, tool: &str, notices: Vec<Notice>) {
        for Notice { text, .. } in notices {
            let of_tool = || self.by_tool.iter().filter(|(name, _)| name == tool);
            if of_tool().any(|(_, known)| *known == text) {
                continue;
            }
            match of_tool().count() < MAX_PER_TOOL && self.by_tool.len() < MAX_NOTICES {
                true => self.by_tool.push((tool.into(), text)),
                false => self.has_more = true,
            }
        }
    }

    /// They come before the value, which would mislead without them.
    pub fn into_leading(self) -> impl Iterator<Item = Notice> {
        let texts = self.by_tool.into_iter().map(|(tool, text)| format!("From {tool}: {text}"));
        texts.chain(self.has_more.then(|| LEFT_OUT.into())).map(|text| Notice { leads: true, ..text.into() })
    }
}
