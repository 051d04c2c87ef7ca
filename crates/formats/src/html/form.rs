//! Reads the controls of a form, and the values that a browser would submit for them.

use html5ever::local_name;

use super::tree::{Edge, Element};

pub struct Control {
    pub name: String,
    pub kind: ControlKind,
    /// Empty if nothing is submitted, as for a checkbox that is not checked.
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlKind {
    Hidden,
    Password,
    /// Submitted only if it is the one that was pressed.
    Button,
    Checkbox,
    /// A list from which several options can be chosen.
    Multiple,
    File,
    Other,
}

impl Element<'_> {
    /// The controls inside this element that have a name and are not disabled.
    pub fn controls(&self) -> Vec<Control> {
        let (mut controls, mut walk) = (Vec::new(), self.walk());
        while let Some(edge) = walk.next() {
            match edge {
                Edge::Open(it) if it.has(local_name!("disabled")) || it.is(local_name!("template")) => {
                    walk.skip_element(it);
                }
                Edge::Open(element) => controls.extend(control(element)),
                Edge::Text(_) | Edge::Close(_) => {}
            }
        }
        controls
    }
}

fn control(element: Element<'_>) -> Option<Control> {
    let name = element.attribute(local_name!("name")).filter(|name| !name.is_empty())?.to_owned();
    let value = |default| vec![element.attribute(local_name!("value")).unwrap_or(default).to_owned()];
    let if_checked = || if element.has(local_name!("checked")) { value("on") } else { Vec::new() };
    let input_type = element.attribute(local_name!("type")).unwrap_or_default().to_ascii_lowercase();
    let (kind, values) = match (&**element.name(), &*input_type) {
        ("button", _) | ("input", "submit" | "image" | "button" | "reset") => {
            (ControlKind::Button, value(""))
        }
        ("input", "hidden") => (ControlKind::Hidden, value("")),
        ("input", "password") => (ControlKind::Password, value("")),
        ("input", "file") => (ControlKind::File, Vec::new()),
        ("input", "checkbox") => (ControlKind::Checkbox, if_checked()),
        ("input", "radio") => (ControlKind::Other, if_checked()),
        ("input", _) => (ControlKind::Other, value("")),
        ("textarea", _) => {
            (ControlKind::Other, vec![String::from_iter(element.texts()).replace('\n', "\r\n")])
        }
        ("select", _) if element.has(local_name!("multiple")) => (ControlKind::Multiple, selected(element)),
        ("select", _) => (ControlKind::Other, selected(element)),
        _ => return None,
    };
    Some(Control { name, kind, values })
}

fn selected(select: Element<'_>) -> Vec<String> {
    let options = Vec::from_iter(select.descendants().filter(|it| it.is(local_name!("option"))));
    let is_enabled = |option: &&Element<'_>| !option.has(local_name!("disabled"));
    let mut chosen = Vec::from_iter(options.iter().filter(|option| option.has(local_name!("selected"))));
    if !select.has(local_name!("multiple")) {
        chosen = Vec::from_iter(chosen.pop().or_else(|| options.iter().find(is_enabled)));
    }
    let value = |option: &Element<'_>| match option.attribute(local_name!("value")) {
        Some(value) => value.to_owned(),
        None => Vec::from_iter(String::from_iter(option.texts()).split_ascii_whitespace()).join(" "),
    };
    chosen.into_iter().filter(is_enabled).map(value).collect()
}
