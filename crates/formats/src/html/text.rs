//! Renders a page as readable text: a line for each block, and ` | ` between the cells of a row.

use dom_query::{Element, NodeData, NodeRef, local_name};

use super::Document;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    /// Without menus, which could fill a truncated error before its message begins.
    Brief,
    /// With the target of each link, for a reader who may want to follow it.
    Linked,
}

impl Document {
    pub fn title(&self) -> Option<String> {
        let named = |name| self.dom.root().descendants_it().find(|node| node.has_name(name));
        Some(of_element(named("title").or_else(|| named("h1"))?)).filter(|title| !title.is_empty())
    }

    /// The text of an error page.
    pub fn message(&self) -> String {
        write(self.dom.root(), Style::Brief)
    }

    /// The text of the page, with its links.
    pub fn text(&self) -> String {
        write(self.dom.root(), Style::Linked)
    }
}

pub(super) fn of_element(element: NodeRef<'_>) -> String {
    write(element, Style::Plain)
}

/// Walks the tree without recursion, visiting each element when it opens and when it closes.
fn write(top: NodeRef<'_>, style: Style) -> String {
    let mut writer = Writer::default();
    let mut pending = vec![(top, true)];
    while let Some((node, opens)) = pending.pop() {
        node.query(|it| match &it.data {
            NodeData::Text { contents } => writer.text(contents),
            NodeData::Element(element) if !opens => writer.close(element, style),
            NodeData::Element(element) if node.id == top.id || is_shown(element, style) => {
                writer.open(element, style);
                pending.push((node, false));
                pending.extend(node.children_it(true).map(|child| (child, true)));
            }
            NodeData::Document => pending.extend(node.children_it(true).map(|child| (child, true))),
            _ => {}
        });
    }
    writer.output.trim_end().to_owned()
}

#[rustfmt::skip]
fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "br" | "caption" | "dd" | "details" | "div" | "dl"
            | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4"
            | "h5" | "h6" | "header" | "hr" | "legend" | "li" | "main" | "nav" | "ol" | "option" | "p" | "pre"
            | "section" | "summary" | "table" | "textarea" | "title" | "tr" | "ul"
    )
}

fn is_shown(element: &Element, style: Style) -> bool {
    let is_menu = match &*element.name.local {
        "script" | "style" | "template" | "noscript" | "svg" | "iframe" | "object" | "canvas"
        | "datalist" => return false,
        "nav" | "select" => true,
        _ => element.attr_ref(local_name!("role")) == Some("navigation"),
    };
    !(element.has_attr("hidden") || (style == Style::Brief && is_menu))
}

fn link(element: &Element, style: Style) -> Option<&str> {
    let is_wanted = style == Style::Linked && &element.name.local == "a";
    let target = element.attr_ref(local_name!("href")).filter(|_| is_wanted);
    target.filter(|target| !["#", "javascript:", "data:"].iter().any(|start| target.starts_with(start)))
}

#[derive(Default)]
struct Writer {
    output: String,
    /// The separator to write before the next word.
    gap: &'static str,
    /// The number of open elements that preserve white space, such as `<pre>`.
    verbatim: usize,
    /// The number of cells so far in each open table row.
    cells: Vec<usize>,
}

impl Writer {
    fn open(&mut self, element: &Element, style: Style) {
        self.break_line(element);
        match (&*element.name.local, self.cells.last_mut()) {
            ("pre" | "textarea" | "script", _) => self.verbatim += 1,
            ("tr", _) => self.cells.push(0),
            ("td" | "th", Some(cells)) => {
                *cells += 1;
                if *cells > 1 {
                    self.text(" | ");
                }
            }
            // Old applications show yes and no as icons, so the alt text is data.
            ("img", _) if style != Style::Brief => {
                self.text(element.attr_ref(local_name!("alt")).unwrap_or_default())
            }
            _ if link(element, style).is_some() => self.word("["),
            _ => {}
        }
    }

    fn close(&mut self, element: &Element, style: Style) {
        match &*element.name.local {
            "pre" | "textarea" | "script" => self.verbatim -= 1,
            "tr" => _ = self.cells.pop(),
            "td" | "th" if self.gap == "\n" && self.cells.last() > Some(&0) => self.gap = " ",
            _ => self.output.extend(link(element, style).into_iter().flat_map(|target| ["](", target, ")"])),
        }
        self.break_line(element);
    }

    fn break_line(&mut self, element: &Element) {
        if is_block(&element.name.local) && !self.output.ends_with(" |") || &element.name.local == "tr" {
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
