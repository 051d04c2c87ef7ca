//! Splits an object request body into one argument per property.

use indexmap::IndexMap;
use outrigger_crds::{Location, Style};
use outrigger_formats::{document::Node, excerpt};
use serde_json::json;

use super::{
    MAX_ARGUMENTS,
    arguments::{Content, Encoding, Input},
    keywords,
    media::Media,
    merged::MergedSchema,
    parameters,
    schema::{Inliner, Schema},
};

const MAX_BRANCHES: usize = 100;

pub(super) struct Fields<'a, 'd> {
    pub inliner: &'a mut Inliner<'d>,
    pub media: Media,
    /// Whether the same fields can be sent as multipart.
    pub takes_parts: bool,
    /// OpenAPI's `encoding`, by property.
    pub encodings: &'d Node,
    /// Whether the document marks the whole body as required, if it says.
    pub required: Option<bool>,
    /// The inputs outside the body.
    pub others: &'a [Input<'d>],
}

impl<'d> Fields<'_, 'd> {
    /// Returns an input for each property that is not read-only, or `None` if the body must be passed whole.
    pub fn of(mut self, body: &MergedSchema<'d>) -> Option<Vec<Input<'d>>> {
        let discriminator = self.inliner.discriminator(body);
        let subtypes = discriminator.iter().flat_map(|it| &it.subtypes).map(|subtype| subtype.schema);
        let branches = body.choices().flat_map(|(_, branches)| branches).chain(subtypes).take(MAX_BRANCHES);
        let branches: Vec<_> = branches.map(|branch| self.inliner.field(&[branch])).collect();
        let is_plain = is_plain_object(body, &branches);
        let mut properties = all_properties(body, &branches);
        if !properties.is_empty() {
            self.add_unlisted(body, &mut properties);
        }
        if properties.is_empty() {
            // Stripe declares an always-empty body on every GET, which needs no argument.
            let holds_nothing = is_plain && body.get("additionalProperties").flag() == Some(false);
            return (holds_nothing && self.required != Some(true)).then(Vec::new);
        }
        if (self.media == Media::Json && !is_plain) || properties.len() + self.others.len() > MAX_ARGUMENTS {
            return None;
        }

        // Many documents forget to say that a body is required, so only an explicit `false` counts.
        let mut required = if self.required == Some(false) { Default::default() } else { body.required() };
        // Ignore a name in `required` that is not a declared property, since it may be a leftover.
        required.retain(|name| {
            properties.get(name).is_some_and(|sources| !sources.is_empty())
                || branches.iter().any(|it| it.get("properties").has(name))
        });
        let fields = properties.into_iter().filter_map(|(name, sources)| {
            let merged = Some(self.inliner.field(&sources)).filter(|merged| !merged.is_read_only())?;
            let is_free = !merged.has("enum") && matches!(merged.types()[..], [] | ["string"]);
            let mut field = self.field(name, merged, required.contains(name));
            if let Some(discriminator) = discriminator.as_ref().filter(|it| it.property == name && is_free) {
                let mut schema = Schema::new();
                keywords::show_values(&mut schema, &discriminator.values(), false);
                field.content = Content::Fixed(schema);
            }
            Some(field)
        });
        let fields: Vec<_> = fields.collect();
        let collides = |field: &Input<'_>| self.others.iter().any(|other| other.wire_name == field.wire_name);
        // A whole-body argument would lose per-field files and encodings, so such fields stay separate.
        let is_encoded =
            |field: &Input<'_>| field.encoding.style.is_some() || field.encoding.explode.is_some();
        let must_stay_apart = self.media == Media::Multipart || fields.iter().any(is_encoded);
        let apart = must_stay_apart || (is_plain && !fields.iter().any(collides));
        (apart && !fields.is_empty()).then_some(fields)
    }

    /// Adds fields named only in a conditional schema or in `required`, which could not be passed otherwise.
    fn add_unlisted(&mut self, body: &MergedSchema<'d>, properties: &mut IndexMap<&'d str, Vec<&'d Node>>) {
        let mut unlisted = Vec::new();
        for conditional in body.conditionals().take(MAX_BRANCHES) {
            unlisted.extend(self.inliner.field(&[conditional]).properties().into_keys());
        }
        let required = body.parts().flat_map(|part| part.get("required").items()).filter_map(Node::text);
        unlisted.extend(required.filter(|_| body.get("additionalProperties").flag() != Some(false)));
        for name in unlisted.into_iter().take(MAX_ARGUMENTS) {
            if !name.is_empty() && !self.others.iter().any(|other| other.wire_name == Some(name)) {
                properties.entry(name).or_default();
            }
        }
    }

    /// Whether a string field may really be a file upload. Django REST framework describes a file field by
    /// the URL that it returns, and gives a `maxLength` only to real URL fields.
    fn may_be_file(&mut self, merged: &MergedSchema<'d>, part_type: Option<&str>) -> bool {
        let one = if merged.is("array") { &self.inliner.field(&merged.schemas("items")) } else { merged };
        let is_url = one.get("format").text() == Some("uri") && !one.has("maxLength");
        let part_type = part_type.or(one.get("contentMediaType").text());
        let is_typed =
            part_type.is_some_and(|it| Media::of(it) != Media::Json && !it.starts_with("text/plain"));
        let is_free =
            ["enum", "const", "pattern"].iter().all(|it| !one.has(it)) && one.choices().next().is_none();
        is_free && matches!(one.types()[..], [] | ["string"]) && (one.is_file() || is_url || is_typed)
    }

    fn field(&mut self, name: &'d str, merged: MergedSchema<'d>, required: bool) -> Input<'d> {
        let (description, declared) = (merged.get("description").text(), self.encodings.get(name));
        let part_type = declared.get("contentType").text().or(merged.get("contentMediaType").text());
        let part = part_type.map_or(Media::Text, Media::of);
        let files =
            if self.media == Media::Multipart { files(&merged, part_type, self.inliner) } else { None };
        let or_file = files.is_none() && self.takes_parts && self.may_be_file(&merged, part_type);
        // Send an untyped field as JSON. A list sent as repeated parts could lose all but its last item.
        let is_any = merged.types().is_empty() && merged.choices().next().is_none() && declared.is_null();
        let encoding = if self.takes_parts && is_any && files.is_none() {
            Encoding { style: Some(Style::Json), or_file, ..Encoding::default() }
        } else if self.media == Media::Json || files.is_some() || or_file {
            Encoding { or_file, ..Encoding::default() }
        } else if declared.has("style") || declared.has("explode") {
            parameters::styled(declared, Location::Body)
        } else {
            // With no style, OpenAPI serializes a field by its content type, which is JSON for an object.
            let is_json = merged.is("object") || (merged.is("array") && part == Media::Json);
            Encoding { style: is_json.then_some(Style::Json), ..Encoding::default() }
        };
        let content = files.unwrap_or(Content::Described(merged));
        Input { wire_name: Some(name), location: Location::Body, required, description, content, encoding }
    }
}

/// Whether `properties` lists every member that the object may have. Branches that only say which properties
/// are required are ignored.
fn is_plain_object(body: &MergedSchema<'_>, branches: &[MergedSchema<'_>]) -> bool {
    let adds_nothing = |branch: &MergedSchema<'_>| {
        !branch.has("properties")
            && branch.choices().next().is_none()
            && matches!(branch.types()[..], [] | ["object"])
    };
    let others = body.get("additionalProperties");
    let is_open =
        others.is_map() || others.is_true() || body.has("patternProperties") || body.has("discriminator");
    body.is("object") && !is_open && branches.iter().all(adds_nothing)
}

fn all_properties<'d>(
    body: &MergedSchema<'d>,
    branches: &[MergedSchema<'d>],
) -> IndexMap<&'d str, Vec<&'d Node>> {
    let mut properties = body.properties();
    for (name, sources) in branches.iter().flat_map(MergedSchema::properties) {
        // Drop the enum of a field that several branches share, since their enums are likely to differ.
        properties
            .entry(name)
            .and_modify(|known| known.retain(|it| !it.has("enum") && !it.has("const")))
            .or_insert(sources);
    }
    properties
}

/// The argument schema for a file or a list of files, or `None` if `merged` is neither.
pub(super) fn files<'d>(
    merged: &MergedSchema<'d>,
    part_type: Option<&str>,
    inliner: &mut Inliner<'d>,
) -> Option<Content<'d>> {
    let one = if merged.is("array") { &inliner.field(&merged.schemas("items")) } else { merged };
    let mut file = file("The file", part_type.map_or(Media::Text, Media::of));
    // If the media type is a list or a wildcard, the caller chooses the actual type.
    let part_type = part_type.or(one.get("contentMediaType").text()).filter(|it| !it.contains([',', '*']));
    file.extend(part_type.map(|it| ("contentMediaType".into(), excerpt(it, 200).into())));
    if merged.is("array") {
        file = Schema::from_iter([("type".into(), json!("array")), ("items".into(), file.into())]);
    }
    one.is_file().then_some(Content::Fixed(file))
}

/// The schema of a file's content. Compiling the tool adds the alternative with a file name and media type.
pub(super) fn file(what: &str, media: Media) -> Schema {
    let is_binary = media == Media::Binary;
    let how = if is_binary { "in base64" } else { "as text" };
    let mut schema = text(format!("{what}. A bare string is its content {how}."));
    schema.insert("format".into(), json!("binary"));
    schema.extend(is_binary.then(|| ("contentEncoding".into(), json!("base64"))));
    schema
}

pub(super) fn text(description: String) -> Schema {
    Schema::from_iter([("type".into(), json!("string")), ("description".into(), description.into())])
}
