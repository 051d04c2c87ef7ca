//! What a person would read on a page: a line for each block, and ` | ` between the cells of a row.

use super::tree::{Document, Id, Kind, Node, ROOT};

const UNSEEN: &str = "script style template noscript svg iframe object canvas datalist";
const BLOCKS: &str = "address article aside blockquote br caption dd details div dl dt fieldset figcaption figure \
                      footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section summary \
                      table textarea title tr ul";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    /// Without menus, which would push an error's message past the cut.
    Brief,
    /// With the target of each link, for a reader who may want to follow it.
    Linked,
}

impl Document {
    pub fn title(&self) -> Option<String> {
        let named = |name| self.descendants(ROOT).find(|id| self.nodes[*id].name() == Some(name));
        Some(self.text_of(named("title").or_else(|| named("h1"))?)).filter(|title| !title.is_empty())
    }

    /// The text of an error page.
    pub fn message(&self) -> String {
        self.write(ROOT, Style::Brief)
    }

    /// The text of the page, with its links.
    pub fn text(&self) -> String {
        self.write(ROOT, Style::Linked)
    }

    pub(super) fn text_of(&self, element: Id) -> String {
        self.write(element, Style::Plain)
    }

    fn write(&self, top: Id, style: Style) -> String {
        let mut writer = Writer::default();
        let mut pending = vec![(top, true)];
        while let Some((id, opens)) = pending.pop() {
            let node = &self.nodes[id];
            if let Kind::Text(text) = &node.kind {
                writer.text(text);
            } else if !opens {
                writer.close(node, style);
            } else if id == top || is_shown(node, style) {
                writer.open(node, style);
                pending.push((id, false));
                pending.extend(node.children.iter().rev().map(|child| (*child, true)));
            }
        }
        writer.output.trim_end().to_owned()
    }
}

fn is_among(names: &str, node: &Node) -> bool {
    node.name().is_some_and(|name| names.split(' ').any(|known| known == name))
}

fn is_shown(node: &Node, style: Style) -> bool {
    let is_menu = || is_among("nav select", node) || node.attribute("role") == Some("navigation");
    !(is_among(UNSEEN, node) || node.attribute("hidden").is_some() || (style == Style::Brief && is_menu()))
}

fn link(node: &Node, style: Style) -> Option<&str> {
    let target = node.attribute("href").filter(|_| style == Style::Linked && node.name() == Some("a"));
    target.filter(|target| !["#", "javascript:", "data:"].iter().any(|start| target.starts_with(start)))
}

#[derive(Default)]
struct Writer {
    output: String,
    /// What goes ahead of the next word.
    gap: &'static str,
    /// How many open elements keep their white space.
    verbatim: usize,
    /// The cells so far in each open row.
    cells: Vec<usize>,
}

impl Writer {
    fn open(&mut self, node: &Node, style: Style) {
        self.edge(node);
        match (node.name(), self.cells.last_mut()) {
            (Some("pre" | "textarea" | "script"), _) => self.verbatim += 1,
            (Some("tr"), _) => self.cells.push(0),
            (Some("td" | "th"), Some(cells)) => {
                *cells += 1;
                if *cells > 1 {
                    self.text(" | ");
                }
            }
            // Old applications show a yes or a no as an icon.
            (Some("img"), _) if style != Style::Brief => self.text(node.attribute("alt").unwrap_or_default()),
            _ if link(node, style).is_some() => self.word("["),
            _ => {}
        }
    }

    fn close(&mut self, node: &Node, style: Style) {
        match node.name() {
            Some("pre" | "textarea" | "script") => self.verbatim -= 1,
            Some("tr") => _ = self.cells.pop(),
            Some("td" | "th") if self.gap == "\n" && self.cells.last() > Some(&0) => self.gap = " ",
            _ => self.output.extend(link(node, style).into_iter().flat_map(|target| ["](", target, ")"])),
        }
        self.edge(node);
    }

    fn edge(&mut self, node: &Node) {
        if is_among(BLOCKS, node) && !self.output.ends_with(" |") || node.name() == Some("tr") {
            self.gap = "\n";
        }
    }

    fn text(&mut self, text: &str) {
        if self.verbatim > 0 {
            return self.word(text);
        }
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 && self.gap.is_empty() {
                self.gap = " ";
            }
            self.word(word);
        }
    }

    fn word(&mut self, word: &str) {
        if !word.is_empty() {
            let gap = std::mem::take(&mut self.gap);
            self.output.extend([if self.output.is_empty() { "" } else { gap }, word]);
        }
    }
}
