//! Renders a page as readable text: a line for each block, and ` | ` between the cells of a row.

use html5ever::{LocalName, local_name};

use super::{
    Document,
    tree::{Edge, Element},
};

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
        let named = |name: LocalName| self.tree.root().descendants().find(|it| *it.name() == name);
        let heading = named(local_name!("title")).or_else(|| named(local_name!("h1")))?;
        Some(heading.text()).filter(|title| !title.is_empty())
    }

    /// The text of an error page.
    pub fn message(&self) -> String {
        write(self.tree.root(), Style::Brief)
    }

    /// The text of the page, with its links.
    pub fn text(&self) -> String {
        write(self.tree.root(), Style::Linked)
    }
}

impl Element<'_> {
    pub fn text(&self) -> String {
        write(*self, Style::Plain)
    }
}

fn write(top: Element<'_>, style: Style) -> String {
    let (mut writer, mut walk) = (Writer::default(), top.walk());
    while let Some(edge) = walk.next() {
        match edge {
            Edge::Open(element) if element.id() == top.id() || is_shown(element, style) => {
                writer.open(element, style);
            }
            Edge::Open(element) => walk.skip_element(element),
            Edge::Text(text) => writer.text(text),
            Edge::Close(element) => writer.close(element, style),
        }
    }
    writer.output.truncate(writer.output.trim_end().len());
    writer.output
}

#[rustfmt::skip]
fn is_block(name: &LocalName) -> bool {
    matches!(
        *name,
        any_name!(
            "address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt",
            "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header",
            "hr", "legend", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table",
            "textarea", "title", "tr", "ul"
        )
    )
}

fn is_shown(element: Element<'_>, style: Style) -> bool {
    let is_menu = || {
        matches!(*element.name(), any_name!("nav", "select"))
            || element.attribute(local_name!("role")) == Some("navigation")
    };
    match *element.name() {
        any_name!("script", "style", "template", "noscript", "datalist") => false,
        any_name!("svg", "iframe", "object", "canvas") => false,
        _ => !(element.has(local_name!("hidden")) || (style == Style::Brief && is_menu())),
    }
}

fn link(anchor: Element<'_>, style: Style) -> Option<&str> {
    let target = anchor.attribute(local_name!("href")).filter(|_| style == Style::Linked);
    target.filter(|target| !["#", "javascript:", "data:"].iter().any(|start| target.starts_with(start)))
}

#[derive(Default)]
struct Writer {
    output: String,
    /// The separator to write before the next word.
    gap: Option<char>,
    /// The number of open elements that preserve white space, such as `<pre>`.
    verbatim: usize,
    /// The number of cells so far in each open table row.
    cells: Vec<usize>,
}

impl Writer {
    fn open(&mut self, element: Element<'_>, style: Style) {
        self.break_line(element);
        match *element.name() {
            any_name!("pre", "textarea", "script") => self.verbatim += 1,
            local_name!("tr") => self.cells.push(0),
            any_name!("td", "th") if let Some(cells) = self.cells.last_mut() => {
                *cells += 1;
                if *cells > 1 {
                    self.text(" | ");
                }
            }
            // Old applications show yes and no as icons, so the alt text is data.
            local_name!("img") if style != Style::Brief => {
                self.text(element.attribute(local_name!("alt")).unwrap_or_default());
            }
            local_name!("a") if link(element, style).is_some() => self.word("["),
            _ => {}
        }
    }

    fn close(&mut self, element: Element<'_>, style: Style) {
        match *element.name() {
            any_name!("pre", "textarea", "script") => self.verbatim -= 1,
            local_name!("tr") => _ = self.cells.pop(),
            any_name!("td", "th") if self.gap == Some('\n') && self.cells.last() > Some(&0) => {
                self.gap = Some(' ');
            }
            local_name!("a") if let Some(target) = link(element, style) => {
                self.output.extend(["](", target, ")"]);
            }
            _ => {}
        }
        self.break_line(element);
    }

    fn break_line(&mut self, element: Element<'_>) {
        if is_block(element.name()) && !self.output.ends_with(" |") || element.is(local_name!("tr")) {
            self.gap = Some('\n');
        }
    }

    fn text(&mut self, text: &str) {
        if self.verbatim > 0 {
            return self.word(text);
        }
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap.get_or_insert(' ');
            }
            self.word(word);
        }
    }

    fn word(&mut self, word: &str) {
        if word.is_empty() {
            return;
        }
        if let Some(gap) = self.gap.take().filter(|_| !self.output.is_empty()) {
            self.output.push(gap);
        }
        self.output.push_str(word);
    }
}
