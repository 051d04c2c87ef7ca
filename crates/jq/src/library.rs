//! The jq standard library: jaq's functions, with replacements for those that behave differently from jq's.

mod containers;
mod delete;
mod html;
mod paths;
mod regex;
mod text;
mod time;

use jaq_core::{
    Bind, Cv, ValXs,
    box_iter::box_once,
    data::JustLut,
    load::{self, parse::Def},
    native::{self, Fun, bome, v},
};

use super::{
    lower,
    value::{Result, Value},
};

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
        "nan"(_) => Ok(f64::NAN.into()),
        "infinite"(_) => Ok(f64::INFINITY.into()),
        "type"(it) => Ok(containers::kind(&it.0).into()),
        "length"(it) => containers::length(it),
        "has"(it, key) => containers::has(it, key),
        "contains"(it, part) => containers::contains(it, part),
        "bsearch"(it, wanted) => containers::search(&it, &wanted),
        "indices"(it, part) => containers::indices(it, part),
        "setpath"(it, path, new) => paths::set(it, path.items()?, new),
        "delpaths"(it, all) => paths::delete(it, all.items()?),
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
        "tobytes"(it) => Ok(Value(jaq_json::Val::byte_str(it.text()?.to_owned()))),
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
    let modify = native::run::<Data>(("!modify", [Bind::Fun(()), Bind::Fun(())].into(), |cv| {
        box_once(paths::modify(cv))
    }));
    values.into_iter().chain([modify, native::run::<Data>(("!last", [Bind::Fun(())].into(), last_or_null))])
}

/// All native functions. If two share a name the first wins, so ours override jaq's.
pub(super) fn functions() -> impl Iterator<Item = Fun<Data>> {
    own().chain(jaq_core::funs()).chain(jaq_std::funs()).filter(|(name, ..)| !WITHHELD.contains(name))
}

/// The functions written in jq. These shadow earlier and native ones, so jaq's are dropped if `own` has them.
pub(super) fn definitions<'s>() -> impl Iterator<Item = Def<&'s str>> {
    let replaced: Vec<_> = own().map(|(name, arguments, _)| (name, arguments.len())).collect();
    let jaq = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let jaq =
        jaq.filter(move |it| !WITHHELD.contains(&it.name) && !replaced.contains(&(it.name, it.args.len())));
    let prelude =
        load::parse(include_str!("prelude.jq"), |parser| parser.defs()).expect("the prelude parses");
    jaq.chain(prelude).map(|mut definition| {
        lower::term(&mut definition.body);
        definition
    })
}

fn last_or_null<'a>((mut context, input): Cv<'a, Data>) -> ValXs<'a, Value> {
    let (filter, context) = context.pop_fun();
    box_once(filter.run((context, input)).try_fold(Value::NULL, |_, output| output))
}
