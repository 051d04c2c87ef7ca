//! The jq standard library: jaq's functions, with replacements for those that behave differently from jq's.

mod containers;
mod definitions;
mod delete;
mod html;
mod order;
mod paths;
mod project;
mod regex;
mod streams;
mod text;
mod time;

use jaq_core::{
    Bind, RunPtr, ValT as _,
    box_iter::box_once,
    data::JustLut,
    native::{self, Fun, bome, v},
};

pub(super) use self::{definitions::definitions_for, project::MAX_MEMBERS};
use super::value::{Result, Value};

pub(super) type Data = JustLut<Value>;

/// The denylist: functions with access to the process or its environment, and their helpers.
pub(super) const WITHHELD: [&str; 7] =
    ["env", "halt", "halt_error", "debug", "debug_empty", "stderr", "stderr_empty"];

/// Defines native functions, each of which maps an input and its argument values to one value.
macro_rules! table {
    ($($name:literal($input:pat $(, $argument:ident)*) => $body:expr,)+) => {
        [$(native::run::<Data>(($name, v(<[&str]>::len(&[$(stringify!($argument)),*])), |cv| {
            let function = |$input: Value, [$($argument),*]: [Value; _]| -> Result { $body };
            bome(function(cv.1, arguments(cv.0)))
        }))),+]
    };
}

fn arguments<const N: usize>(mut context: jaq_core::Ctx<'_, Data>) -> [Value; N] {
    let mut arguments = std::array::from_fn(|_| context.pop_var());
    arguments.reverse();
    arguments
}

fn own() -> impl Iterator<Item = Fun<Data>> {
    let values = table! {
        "null"(_) => Ok(Value::Null),
        "true"(_) => Ok(true.into()),
        "false"(_) => Ok(false.into()),
        "not"(it) => Ok((!it.as_bool()).into()),
        "isboolean"(it) => Ok(matches!(it, Value::Bool(_)).into()),
        "isnumber"(it) => Ok(matches!(it, Value::Number(_)).into()),
        "isstring"(it) => Ok(matches!(it, Value::String(_)).into()),
        "isarray"(it) => Ok(matches!(it, Value::Array(_)).into()),
        "isobject"(it) => Ok(matches!(it, Value::Object(_)).into()),
        "nan"(_) => Ok(f64::NAN.into()),
        "infinite"(_) => Ok(f64::INFINITY.into()),
        "type"(it) => Ok(containers::kind(&it).into()),
        "length"(it) => containers::length(it),
        "has"(it, key) => containers::has(it, key),
        "contains"(it, part) => containers::contains(it, part),
        "bsearch"(it, wanted) => containers::search(&it, &wanted),
        "indices"(it, part) => containers::indices(it, part),
        "to_entries"(it) => containers::entries(it),
        "from_entries"(it) => containers::from_entries(&it),
        "add"(it) => it.into_children()?.into_iter().try_fold(Value::Null, |sum, item| sum + item),
        "_sort_by"(it, keys) => order::sort(it, keys.items()?),
        "_group_by"(it, keys) => order::group(it, keys.items()?),
        "_unique_by"(it, keys) => order::unique(it, keys.items()?),
        "_min_by"(it, keys) => order::min(&it, keys.items()?),
        "_max_by"(it, keys) => order::max(&it, keys.items()?),
        "!map"(it, template) => project::each(&it, &template),
        "setpath"(it, path, new) => paths::set(it, path.items()?, new),
        "delpaths"(it, all) => paths::delete(it, all.items()?),
        "tostring"(it) => Ok(it.into_string()),
        "ltrimstr"(it, start) => Ok(text::trim(it, &start, |text, start| text.strip_prefix(start))),
        "rtrimstr"(it, end) => Ok(text::trim(it, &end, |text, end| text.strip_suffix(end))),
        "tojson"(it) => Ok(it.to_string().into()),
        "fromjson"(it) => text::from_json(&it),
        "tonumber"(it) => text::to_number(it),
        "implode"(it) => text::implode(&it),
        "join"(it, separator) => text::join(it, &separator),
        "@csv"(it) => text::csv(&it),
        "@tsv"(it) => text::tsv(&it),
        "@sh"(it) => text::shell(it),
        "decode_base64"(it) => text::from_base64(&it),
        "decode_uri"(it) => text::from_uri(&it),
        "test"(it, pattern, flags) => regex::test(&it, &pattern, &flags),
        "_matches"(it, pattern, flags) => regex::matches(&it, &pattern, &flags),
        "_gaps"(it, pattern, flags) => regex::gaps(&it, &pattern, &flags),
        "gmtime"(it) => time::broken_down(&it),
        "mktime"(it) => time::seconds(&it),
        "strftime"(it, format) => time::format(&it, format.text()?),
        "strptime"(it, format) => time::parse(it.text()?, format.text()?),
        "css"(it, selector) => html::css(&it, selector.text()?),
        "formdata"(it) => html::form_data(&it),
    };
    let of_filters: [(_, _, RunPtr<Data>); _] = [
        ("map", 1, |cv| box_once(streams::map(cv))),
        ("_keys", 1, |cv| box_once(order::keys(cv))),
        ("!last", 1, |cv| box_once(streams::last_or_null(cv))),
        ("!modify", 2, |cv| box_once(paths::modify(cv))),
    ];
    let of_filters = of_filters
        .map(|(name, arity, run)| native::run::<Data>((name, vec![Bind::Fun(()); arity].into(), run)));
    values.into_iter().chain(of_filters).chain([streams::empty()]).chain(project::functions())
}

/// All native functions. If two share a name the first wins, so ours override jaq's.
pub(super) fn functions() -> impl Iterator<Item = Fun<Data>> {
    own().chain(jaq_core::funs()).chain(jaq_std::funs()).filter(|(name, ..)| !WITHHELD.contains(name))
}
