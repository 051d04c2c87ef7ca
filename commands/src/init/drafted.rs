//! Writes a manifest whose tools were drafted from recorded requests.

use outrigger_import::draft::Draft;

use super::manifest::{Frame, one_line, url_lines};
use crate::yaml;

pub fn write(draft: &Draft) -> String {
    let unknown =
        "    # Where the service listens. The recording does not say.\n    url: http://127.0.0.1:8080\n";
    let upstream = draft.origin.as_ref().map_or(unknown.into(), url_lines);
    let flow = |value| yaml::flow(value, string, string);
    let frame = Frame::new(draft.title.as_deref());
    let mut tools: String = draft.notes.iter().map(|note| format!("  # {}\n", one_line(note))).collect();
    tools += "  # Remove the tools that the model should not have, and describe the others.\n  tools:\n";
    for tool in &draft.tools {
        for (index, (key, value)) in tool.as_object().into_iter().flatten().enumerate() {
            tools += if index == 0 { "    - " } else { "      " };
            tools += &match value.as_array() {
                Some(items) => {
                    items.iter().fold(format!("{key}:\n"), |text, it| text + "        - " + &flow(it) + "\n")
                }
                None => format!("{key}: {}\n", flow(value)),
            };
        }
    }
    frame.around(&upstream, draft.credential.as_ref(), &tools)
}

/// Leaves a word or a path unquoted if YAML 1.1 and 1.2 both read it as a string.
fn string(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    if is_word && !yaml::is_keyword(text) { text.into() } else { yaml::quoted(text) }
}
