//! Extracts a page's items, and distinguishes an empty page from a wrong `pagination.items`: both give null.

use outrigger_jq::{Evaluate, Expression};

use crate::response::{Failure, Scope};

/// The inside of a compact JSON array, and how many items it has. Null is an empty list.
pub(super) fn split(list: &str) -> Option<(&str, usize)> {
    let items = serde_json::from_str::<Option<Vec<serde::de::IgnoredAny>>>(list).ok()?;
    let count = items.map_or(0, |items| items.len());
    Some((if count == 0 { "" } else { &list[1..list.len() - 1] }, count))
}

/// The names of the members of `page`, if it is an object.
pub(super) fn members(page: &str) -> Vec<String> {
    let members = serde_json::from_str::<std::collections::BTreeMap<String, serde::de::IgnoredAny>>(page);
    members.map(|members| members.into_keys().collect()).unwrap_or_default()
}

/// Fails unless the null that `items` gave on `page` stands for an empty list. `known` are the members
/// of an earlier page on which it found the items.
pub(super) async fn check_null(
    items: &Expression,
    page: &str,
    known: &[String],
    scope: &Scope<'_, impl Evaluate>,
) -> Result<(), Failure> {
    let members = members(page);
    // Many services omit an empty list. A new member, such as `error`, suggests a failure instead.
    if page.starts_with('{') && members.iter().all(|name| known.contains(name)) {
        return Ok(());
    }
    let is_there = items.within(
        "try (first(path(",
        ")) as $path | getpath($path[:-1]) | . != null and has($path[-1])) catch false",
    );
    if scope.run(None, &[&is_there], page).await? == ["true"] {
        return Ok(());
    }
    let found = match &members[..] {
        [] => String::new(),
        names => format!(", whose members are {}", names[..names.len().min(20)].join(", ")),
    };
    Err(scope.reply.unusable(format_args!(
        "pagination.items names nothing in the page{found}. If the service leaves out an empty list, end \
         the expression with `// []`."
    )))
}
