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
    "html", "i", "img", "input", "li", "math", "meta", "my-Élément", "nobr", "noscript", "object", "option", "p",
    "plaintext", "pre", "script", "select", "span", "style", "svg", "table", "tbody", "td", "template",
    "textarea", "th", "thead", "title", "tr", "ul",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "<", ">", "/", "=", "'", "\"", " ", "\t", "\n", "\r", "\r\n", "\x0c", "\x0b", "x", "Y", "é", "1", "-", "--", "!",
    "&", ";", "#", "&amp;", "&amp", "&copy=", "&notit;", "&nbsp;", "&NewLine;", "&nGt;", "&#10;", "&#10", "&#x41;",
    "&#X20ac;", "&#0;", "&#128;", "&#xd800;", "&#xffff;", "&#99999999999;", "&#65=", "<!--", "-->", "--!>",
    "<!-- c -->", "<!doctype html>", "<![CDATA[", "]]>", "<?", "</", "<a ", " href=", " id=\"", " type=hidden",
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

/// Lists every node, since markup would hide where a text ends and what an element's namespace is.
fn outline(tree: &Tree) -> (usize, Vec<String>) {
    let lines = tree.root().walk().map(|edge| match edge {
        Edge::Open(it) => format!("{it:?} {} {:?}", it.namespace(), Vec::from_iter(it.attributes())),
        Edge::Text(text) => format!("{text:?}"),
        Edge::Close(_) => "end".to_owned(),
    });
    (tree.len(), lines.collect())
}

fn agrees_with_html5ever(pages: impl Strategy<Value = String>) {
    let pages = pages.prop_filter("needs a context", |page| table_context(first_tag(page)).is_none());
    let agrees = |page: String| {
        let expected = html5ever::parse_document(Sink::new(&page), ParseOpts::default()).one(&*page);
        prop_assert_eq!(outline(&Document::parse(&page).tree), outline(&expected));
        Ok(())
    };
    seeded(5000).run(&pages, agrees).unwrap();
}

#[test]
fn reads_tag_soup_as_html5ever_does() {
    agrees_with_html5ever(tag_soup());
}
