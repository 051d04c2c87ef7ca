//! Reads the controls of a form, and the values that a browser would submit for them.

use dom_query::NodeRef;

use super::select::Element;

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
        let (mut controls, mut pending) = (Vec::new(), vec![self.0]);
        while let Some(node) = pending.pop() {
            if !node.has_attr("disabled") && !node.has_name("template") {
                controls.extend(control(node));
                pending.extend(node.children_it(true));
            }
        }
        controls
    }
}

fn control(node: NodeRef<'_>) -> Option<Control> {
    let name = node.attr("name").filter(|name| !name.is_empty())?.to_string();
    let value = |default: &str| vec![node.attr_or("value", default).to_string()];
    let if_checked = || if node.has_attr("checked") { value("on") } else { Vec::new() };
    let (kind, values) = match (&*node.node_name()?, &*node.attr_or("type", "").to_ascii_lowercase()) {
        ("button", _) | ("input", "submit" | "image" | "button" | "reset") => {
            (ControlKind::Button, value(""))
        }
        ("input", "hidden") => (ControlKind::Hidden, value("")),
        ("input", "password") => (ControlKind::Password, value("")),
        ("input", "file") => (ControlKind::File, Vec::new()),
        ("input", "checkbox") => (ControlKind::Checkbox, if_checked()),
        ("input", "radio") => (ControlKind::Other, if_checked()),
        ("input", _) => (ControlKind::Other, value("")),
        ("textarea", _) => (ControlKind::Other, vec![node.text().replace('\n', "\r\n")]),
        ("select", _) if node.has_attr("multiple") => (ControlKind::Multiple, selected(node)),
        ("select", _) => (ControlKind::Other, selected(node)),
        _ => return None,
    };
    Some(Control { name, kind, values })
}

fn selected(select: NodeRef<'_>) -> Vec<String> {
    let options = Vec::from_iter(select.descendants_it().filter(|node| node.has_name("option")));
    let is_enabled = |option: &&NodeRef<'_>| !option.has_attr("disabled");
    let mut chosen = Vec::from_iter(options.iter().filter(|option| option.has_attr("selected")));
    if !select.has_attr("multiple") {
        chosen = Vec::from_iter(chosen.pop().or_else(|| options.iter().find(is_enabled)));
    }
    let value = |option: &NodeRef<'_>| match option.attr("value") {
        Some(value) => value.to_string(),
        None => Vec::from_iter(option.text().split_ascii_whitespace()).join(" "),
    };
    chosen.into_iter().filter(is_enabled).map(value).collect()
}
