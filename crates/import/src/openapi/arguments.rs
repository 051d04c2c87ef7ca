//! Turns an operation's inputs (parameters and body alike) into tool arguments with names and schemas.

use outrigger_crds::{Argument, ArgumentType, Location, Style};
use serde_json::json;

use super::{
    SkipReason, keywords,
    merged::MergedSchema,
    schema::{Inliner, Schema, short_prose},
};
use crate::{MAX_ARGUMENTS, names};

/// The approximate size of a compiled argument, not counting its strings.
const ARGUMENT_BYTES: usize = 160;

pub(super) struct Input<'d> {
    /// The name in the request. `None` if the input is the whole body.
    pub wire_name: Option<&'d str>,
    pub location: Location,
    pub required: bool,
    /// Takes precedence over the schema's own description.
    pub description: Option<&'d str>,
    pub content: Content<'d>,
    pub encoding: Encoding,
}

pub(super) enum Content<'d> {
    Described(MergedSchema<'d>),
    /// A ready-made schema, for when the document's schema does not describe the JSON that the model passes.
    Fixed(Schema),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Encoding {
    pub style: Option<Style>,
    pub explode: Option<bool>,
    pub allow_reserved: bool,
    pub or_file: bool,
}

impl<'d> Input<'d> {
    /// An input with no name, no description and the default encoding.
    pub fn new(location: Location, required: bool, content: Content<'d>) -> Self {
        let encoding = Encoding::default();
        Self { wire_name: None, location, required, description: None, content, encoding }
    }
}

impl Content<'_> {
    pub fn text() -> Self {
        Self::Fixed(Schema::from_iter([("type".into(), json!("string"))]))
    }
}

/// Parameters must come first in `inputs`, so that they keep their names. If the body `overwrites` a record,
/// its defaults are not filled in, since they would replace stored values that the model never mentioned.
pub(super) fn arguments<'d>(
    inputs: &[Input<'d>],
    overwrites: bool,
    inliner: &mut Inliner<'d>,
) -> Result<Vec<Argument>, SkipReason> {
    if inputs.len() > MAX_ARGUMENTS {
        return Err(SkipReason::TooManyArguments);
    }
    let whole =
        if inputs.iter().any(|input| input.wire_name == Some("body")) { "requestBody" } else { "body" };
    let wanted: Vec<_> =
        inputs.iter().map(|it| (it.wire_name.unwrap_or(whole), it.location.as_str())).collect();
    let merged = inputs.iter().filter_map(|input| match &input.content {
        Content::Described(merged) => Some(merged),
        Content::Fixed(_) => None,
    });
    let mut inlined = inliner.inline(&merged.collect::<Vec<_>>())?.into_iter();

    let argument = |(input, name): (&Input<'d>, String)| {
        let mut schema = match &input.content {
            Content::Described(_) => inlined.next().unwrap_or_default(),
            Content::Fixed(schema) => schema.clone(),
        };
        let described = schema.shift_remove("description").and_then(|text| text.as_str().map(String::from));
        let description = match (&input.content, described, input.description.and_then(short_prose)) {
            (Content::Fixed(_), Some(how), Some(what)) => Some(format!("{what}\n{how}")),
            (_, described, own) => own.or(described),
        };
        // Only required arguments get a default: the service applies the defaults of optional ones itself.
        let is_filled = input.required && !(overwrites && input.location == Location::Body);
        let default = if is_filled { keywords::usable_default(&schema) } else { None };
        Argument {
            description,
            kind: Some(ArgumentType::Any),
            required: input.required && default.is_none(),
            schema: Some(schema),
            default,
            location: Some(input.location),
            wire_name: input.wire_name.filter(|wire| *wire != name).map(String::from),
            style: input.encoding.style,
            explode: input.encoding.explode,
            whole_body: input.wire_name.is_none(),
            allow_reserved: input.encoding.allow_reserved,
            or_file: input.encoding.or_file,
            value: None,
            name,
        }
    };
    let arguments: Vec<_> = inputs.iter().zip(names::of_arguments(&wanted)).map(argument).collect();
    let texts = arguments.iter().flat_map(|it| it.description.iter().chain(&it.wire_name));
    inliner.keep(arguments.len() * ARGUMENT_BYTES + texts.map(String::len).sum::<usize>());
    Ok(arguments)
}
