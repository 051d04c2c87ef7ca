use html5ever::{ParseOpts, tendril::TendrilSink};
use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*, sample::select};

use super::{
    super::tree::{Edge, Tree},
    *,
};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "a", "A", "b", "body", "br", "button", "caption", "col", "div", "font", "form", "frameset", "h1", "head",
    "html", "i", "img", "input", "li", "math", "meta", "my-Élément", "nobr", "noscript", "object", "option",
    "p", "plaintext", "pre", "script", "select", "span", "style", "svg", "table", "tbody", "td", "template",
    "textarea", "th", "thead", "title", "tr", "ul",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "<", ">", "/", "=", "'", "\"", " ", "\t", "\n", "\r", "\r\n", "\x0c", "\x0b", "x", "Y", "é", "1", "-",
    "--", "!", "&", ";", "#", "&amp;", "&amp", "&copy=", "&notit;", "&nbsp;", "&NewLine;", "&nGt;", "&#10;",
    "&#10", "&#x41;", "&#X20ac;", "&#0;", "&#128;", "&#xd800;", "&#xffff;", "&#99999999999;", "&#65=", "<!--",
    "-->", "--!>", "<!-- c -->", "<!doctype html>", "<![CDATA[", "]]>", "<?", "</", "<a ", " href=", " id=\"",
    " type=hidden",
];

fn text() -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..4).prop_map(|pieces| pieces.concat())
}

fn tag_soup() -> impl Strategy<Value = String> {
    let part = prop_oneof![
        30 => text(),
        30 => select(NAMES).prop_map(|name| format!("<{name}>")),
        20 => select(NAMES).prop_map(|name| format!("</{name}>")),
        20 => (select(NAMES), select(&["", "'", "\""][..]), text(), text())
            .prop_map(|(name, quote, value, rest)| format!("<{name} Id={quote}{value}{quote} {rest}>")),
        1 => Just("\0".to_owned()),
    ];
    vec(part, 0..24).prop_map(|parts| parts.concat())
}

/// A table in any surroundings. Most rows are plain, and the others have one kind of mistake or another.
fn table() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        20 => select(&["x", " ", "&amp;", "<br>", "<img alt=y>", "<input type=hidden>", "<!-- c -->"][..])
            .prop_map(String::from),
        1 => select(NAMES).prop_map(|name| format!("<{name}>")),
        1 => select(NAMES).prop_map(|name| format!("</{name}>")),
    ];
    let content = leaf.prop_recursive(5, 12, 2, |inner| {
        (select(&["a", "b", "div", "font", "p", "span"][..]), vec(inner, 0..3))
            .prop_map(|(name, inner)| format!("<{name} id=1>{}</{name}>", inner.concat()))
    });
    let cell =
        (select(&["<td>", "<th>", "\n<td>"][..]), content, select(&["", "</td>", "</th>", "</td>x"][..]))
            .prop_map(|(start, content, end)| format!("{start}{content}{end}"));
    let row = (vec(cell, 0..3), select(&["", "</tr>"][..]))
        .prop_map(|(cells, end)| format!("<tr>{}{end}", cells.concat()));
    let before = select(
        &["<table>", "<p><a><b><table>", "<table><i>", "<template>", "<svg>", "<table><tr></table>"][..],
    );
    (before, vec(row, 1..4), tag_soup())
        .prop_map(|(before, rows, after)| format!("{before}{}{after}", rows.concat()))
}

/// Lists every node, since markup would hide where a text ends and what an element's namespace is.
fn outline(tree: &Tree) -> (usize, Vec<String>) {
    let lines = tree.root().walk().map(|edge| match edge {
        Edge::Open(it) => {
            let attributes = it.qualified_attributes().iter().map(|it| (&it.name, &*it.value));
            format!("{it:?} {} {:?}", it.namespace(), Vec::from_iter(attributes))
        }
        Edge::Text(text) => format!("{text:?}"),
        Edge::Close(_) => "end".to_owned(),
    });
    (tree.len(), lines.collect())
}

fn agrees_with_html5ever(cases: u32, pages: impl Strategy<Value = String>) {
    let pages = pages.prop_filter("needs a context", |page| table_context(first_tag(page)).is_none());
    let agrees = |page: String| {
        let expected = html5ever::parse_document(Sink::new(&page), ParseOpts::default()).one(&*page);
        prop_assert_eq!(outline(&Document::parse(&page).tree), outline(&expected));
        Ok(())
    };
    seeded(cases).run(&pages, agrees).unwrap();
}

#[test]
fn reads_tag_soup_as_html5ever_does() {
    agrees_with_html5ever(5000, tag_soup());
}

#[test]
fn builds_rows_as_html5ever_does() {
    agrees_with_html5ever(3000, table());
}

#[test]
fn has_the_same_limits_in_a_row() {
    let attributes = String::from_iter((0..30).map(|n| format!(" a{n}")));
    for excess in ["<b>".repeat(300), "<br>".repeat(110_000), format!("<br{attributes}>").repeat(20_000)] {
        let page = Document::parse(&format!("<table><tr><td>Start{excess}end</tr>"));
        assert_eq!((page.is_whole, &*page.text()), (false, "Start"));
    }
}

#[test]
fn reads_a_page_that_ends_anywhere() {
    let page = "<table><tr><td a = 'é&amp;' b=c>d&#233;\r\n<!-- e --></td></tr>";
    agrees_with_html5ever(
        500,
        (0..=page.len()).prop_map(|end| page[..page.floor_char_boundary(end)].to_owned()),
    );
}
