//! Makes arguments of the properties of an object body.

use indexmap::IndexMap;
use outrigger_crds::{Location, Style};
use serde_json::json;

use super::{
    arguments::{Content, Encoding, Input, MAX_ARGUMENTS},
    media::Media,
    parameters,
    schema::{Inliner, Schema},
    shape::Shape,
};
use crate::document::Node;

const MAX_BRANCHES: usize = 100;

pub(super) struct Fields<'a, 'd> {
    pub inliner: &'a mut Inliner<'d>,
    pub media: Media,
    /// OpenAPI's `encoding`, by property.
    pub encodings: &'d Node,
    /// What the document says of the body as a whole.
    pub required: Option<bool>,
    /// The inputs outside the body.
    pub others: &'a [Input<'d>],
}

impl<'d> Fields<'_, 'd> {
    /// An input for each property that can be written, or nothing if the body must be passed whole.
    pub fn of(mut self, body: &Shape<'d>) -> Option<Vec<Input<'d>>> {
        let branches = body.choices().flat_map(|(_, branches)| branches).take(MAX_BRANCHES);
        let branches: Vec<_> = branches.map(|branch| self.inliner.field(&[branch])).collect();
        let is_plain = is_plain_object(body, &branches);
        let properties = all_properties(body, &branches);
        if properties.is_empty() {
            // Stripe gives every GET a body that can hold nothing.
            let holds_nothing = is_plain && body.get("additionalProperties").flag() == Some(false);
            return (holds_nothing && self.required != Some(true)).then(Vec::new);
        }
        if (self.media == Media::Json && !is_plain) || properties.len() + self.others.len() > MAX_ARGUMENTS {
            return None;
        }

        // Many documents forget to say that a body is required, so only an explicit `false` counts.
        let required = if self.required == Some(false) { Default::default() } else { body.required() };
        let fields = properties.into_iter().filter_map(|(name, sources)| {
            let shape = Some(self.inliner.field(&sources)).filter(|shape| !shape.is_read_only())?;
            Some(self.field(name, shape, required.contains(name)))
        });
        let fields: Vec<_> = fields.collect();
        let collides = |field: &Input<'_>| self.others.iter().any(|other| other.wire_name == field.wire_name);
        // One argument could not keep the files and encodings of a form's fields, so these get aliases.
        let is_encoded =
            |field: &Input<'_>| field.encoding.style.is_some() || field.encoding.explode.is_some();
        let must_stay_apart = self.media == Media::Multipart || fields.iter().any(is_encoded);
        let apart = must_stay_apart || (is_plain && !fields.iter().any(collides));
        (apart && !fields.is_empty()).then_some(fields)
    }

    fn field(&mut self, name: &'d str, shape: Shape<'d>, required: bool) -> Input<'d> {
        let (description, declared) = (shape.get("description").text(), self.encodings.get(name));
        let part = declared.get("contentType").text().or(shape.get("contentMediaType").text());
        let part = part.map_or(Media::Text, Media::of);
        let files = if self.media == Media::Multipart { files(&shape, part, self.inliner) } else { None };
        let encoding = if self.media == Media::Json || files.is_some() {
            Encoding::default()
        } else if declared.has("style") || declared.has("explode") {
            parameters::styled(declared, Location::Body)
        } else {
            // With no style, OpenAPI writes a field by its content type, which is JSON for an object.
            let is_json = shape.is("object") || (shape.is("array") && part == Media::Json);
            Encoding { style: is_json.then_some(Style::Json), explode: None }
        };
        let content = files.unwrap_or(Content::Described(shape));
        Input { wire_name: Some(name), location: Location::Body, required, description, content, encoding }
    }
}

/// Whether `properties` tells all that an object may hold. Branches that only say which of them are
/// required do not count.
fn is_plain_object(body: &Shape<'_>, branches: &[Shape<'_>]) -> bool {
    let adds_nothing = |branch: &Shape<'_>| {
        !branch.has("properties")
            && branch.choices().next().is_none()
            && matches!(branch.types()[..], [] | ["object"])
    };
    let others = body.get("additionalProperties");
    let is_open =
        others.is_map() || others.is_true() || body.has("patternProperties") || body.has("discriminator");
    body.is("object") && !is_open && branches.iter().all(adds_nothing)
}

fn all_properties<'d>(body: &Shape<'d>, branches: &[Shape<'d>]) -> IndexMap<&'d str, Vec<&'d Node>> {
    let mut properties = body.properties();
    for (name, sources) in branches.iter().flat_map(Shape::properties) {
        // Where branches share a field, their enums are likely to differ.
        properties
            .entry(name)
            .and_modify(|known| known.retain(|it| !it.has("enum") && !it.has("const")))
            .or_insert(sources);
    }
    properties
}

/// The argument for a file or a list of files, if `shape` is one.
pub(super) fn files<'d>(shape: &Shape<'d>, media: Media, inliner: &mut Inliner<'d>) -> Option<Content<'d>> {
    let mut file = bytes("The file's content", media);
    file.insert("format".into(), json!("binary"));
    if shape.is("array") && inliner.field(&shape.schemas("items")).is_file() {
        let list = [("type".into(), json!("array")), ("items".into(), file.into())];
        return Some(Content::Fixed(Schema::from_iter(list)));
    }
    shape.is_file().then_some(Content::Fixed(file))
}

/// The schema of a string that stands for bytes.
pub(super) fn bytes(what: &str, media: Media) -> Schema {
    let is_binary = media == Media::Binary;
    let description = format!("{what}, {}.", if is_binary { "in base64" } else { "as text" });

    let mut schema =
        Schema::from_iter([("type".into(), json!("string")), ("description".into(), description.into())]);
    if is_binary {
        schema.extend([("format".into(), json!("binary")), ("contentEncoding".into(), json!("base64"))]);
    }
    schema
}
