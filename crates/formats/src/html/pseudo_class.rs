//! The pseudo-classes that depend on what an element means. The selectors crate has the structural ones.

use std::{collections::HashMap, fmt, sync::Arc};

use cssparser::{ToCss, match_ignore_ascii_case};
use html5ever::{local_name, ns};
use selectors::parser::NonTSPseudoClass;

use super::tree::{Edge, Element, NodeId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PseudoClass {
    Link,
    Checked,
    Enabled,
    Disabled,
    /// A state that only a user can cause, such as `:hover`. No element has it.
    Interactive,
    /// The only child is a text that is not blank.
    OnlyText,
    /// Searches the readable text.
    Contains(Arc<str>),
    /// Searches each text as the markup has it.
    HasText(Arc<str>),
}

/// The results of `:contains()` so far. `table:contains(x) td` asks about the table once for each cell.
#[derive(Default)]
pub struct Searches(HashMap<(NodeId, Arc<str>), bool>);

impl PseudoClass {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match_ignore_ascii_case! { name,
            "link" | "any-link" => Self::Link,
            "checked" => Self::Checked,
            "enabled" => Self::Enabled,
            "disabled" => Self::Disabled,
            "only-text" => Self::OnlyText,
            "active" | "focus" | "hover" | "indeterminate" | "visited" => Self::Interactive,
            _ => return None,
        })
    }

    pub(super) fn with_argument(name: &str, argument: &str) -> Option<Self> {
        Some(match_ignore_ascii_case! { name,
            "contains" => Self::Contains(argument.into()),
            "has-text" => Self::HasText(argument.into()),
            _ => return None,
        })
    }

    pub(super) fn matches(&self, element: Element<'_>, searches: &mut Searches) -> bool {
        let is_html = *element.namespace() == ns!(html);
        match self {
            Self::Link => {
                matches!(*element.name(), any_name!("a", "area", "link")) && element.has(local_name!("href"))
            }
            Self::Checked => is_html && is_checked(element),
            Self::Enabled => is_html && is_disabled(element) == Some(false),
            Self::Disabled => is_html && is_disabled(element) == Some(true),
            Self::Interactive => false,
            Self::OnlyText => {
                let has_one_child = element.node().first_child == element.node().last_child;
                has_one_child
                    && matches!(element.walk().nth(1), Some(Edge::Text(text)) if !text.trim().is_empty())
            }
            Self::HasText(needle) => element.texts().any(|text| text.contains(&**needle)),
            Self::Contains(needle) => {
                let search = searches.0.entry((element.id(), needle.clone()));
                *search.or_insert_with(|| element.text().contains(&**needle))
            }
        }
    }
}

fn is_checked(element: Element<'_>) -> bool {
    let is_toggle = |kind: &str| kind.eq_ignore_ascii_case("checkbox") || kind.eq_ignore_ascii_case("radio");
    match *element.name() {
        local_name!("option") => element.has(local_name!("selected")),
        local_name!("input") => {
            element.has(local_name!("checked"))
                && element.attribute(local_name!("type")).is_some_and(is_toggle)
        }
        _ => false,
    }
}

/// `None` for an element that is neither enabled nor disabled, since it is not a control.
fn is_disabled(element: Element<'_>) -> Option<bool> {
    let is_inherited = match *element.name() {
        any_name!("option", "optgroup") => {
            let list = element.ancestors().find(|it| matches!(*it.name(), any_name!("optgroup", "select")));
            list.filter(|list| list.name() != element.name()).and_then(is_disabled) == Some(true)
        }
        any_name!("button", "fieldset", "input", "select", "textarea") => {
            std::iter::once(element).chain(element.ancestors()).any(is_disabled_by_parent)
        }
        _ => return None,
    };
    Some(is_inherited || element.has(local_name!("disabled")))
}

/// A disabled `<fieldset>` disables all its children but the first `<legend>`.
fn is_disabled_by_parent(child: Element<'_>) -> bool {
    let is_legend = |element: Element<'_>| element.is(local_name!("legend"));
    child.parent().is_some_and(|it| it.is(local_name!("fieldset")) && it.has(local_name!("disabled")))
        && (!is_legend(child) || child.preceding().any(is_legend))
}

impl NonTSPseudoClass for PseudoClass {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

/// The selectors crate requires this, but no selector is ever printed.
impl ToCss for PseudoClass {
    fn to_css<W: fmt::Write>(&self, output: &mut W) -> fmt::Result {
        write!(output, ":{self:?}")
    }
}
