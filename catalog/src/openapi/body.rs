//! An operation's request body, as its fields or as one argument.

use outrigger_crds::{Location, Style};
use serde_json::json;

use super::{
    Skip,
    arguments::{Content, Encoding, Input, MAX_ARGUMENTS},
    description::Description,
    media::{self, MAX_MEDIA_TYPES, Media},
    parameters::{self, Parameter, Place},
    schema::{Inliner, Schema},
    shape::Shape,
};
use crate::document::Node;

pub(super) struct Body<'d> {
    pub content_type: &'d str,
    pub inputs: Vec<Input<'d>>,
}

/// What OpenAPI's `requestBody` and Swagger's `in: body` have in common.
struct Declared<'d> {
    owner: &'d Node,
    media_type: &'d str,
    shape: Shape<'d>,
    encodings: &'d Node,
}

pub(super) struct BodyReader<'a, 'd> {
    pub description: &'d Description,
    pub inliner: &'a mut Inliner<'d>,
    pub operation: &'d Node,
    pub parameters: &'a [Parameter<'d>],
    /// The inputs outside the body, whose names its fields must not take.
    pub others: &'a [Input<'d>],
}

impl<'d> BodyReader<'_, 'd> {
    pub fn read(mut self) -> Result<Option<Body<'d>>, Skip> {
        let declared = match self.request_body()? {
            Some(declared) => Some(declared),
            None => self.body_parameter()?,
        };
        let body = match declared {
            Some(declared) => self.declared(declared)?,
            None => self.form_data()?,
        };
        Ok(Some(body).filter(|body| !body.inputs.is_empty()))
    }

    fn request_body(&mut self) -> Result<Option<Declared<'d>>, Skip> {
        let owner = self.description.resolve(self.operation.get("requestBody"))?;
        let offered = owner.get("content").members().take(MAX_MEDIA_TYPES);
        let Some(mut best) = offered.clone().min_by_key(|(media_type, _)| media::rank(media_type)) else {
            return Ok(None);
        };
        // Django offers one schema as JSON and as multipart, but takes its files only in the latter.
        if let Some(multipart) = offered.into_iter().find(|(it, _)| Media::of(it) == Media::Multipart) {
            let (shape, files) =
                (self.inliner.field(&[multipart.1.get("schema")]), |it: &Shape<'_>| it.is_file());
            let (required, properties) = (shape.required(), shape.properties());
            let mut demanded = properties.iter().filter(|(name, _)| required.contains(*name));
            if demanded.any(|(_, sources)| files(&self.inliner.field(sources))) {
                best = multipart;
            }
        }
        let (media_type, content) = best;
        let shape = Shape::of(self.description, &[content.get("schema")])?;
        Ok(Some(Declared { owner, media_type, shape, encodings: content.get("encoding") }))
    }

    fn body_parameter(&self) -> Result<Option<Declared<'d>>, Skip> {
        let Some(body) = self.parameters.iter().find(|it| it.place == Place::Body) else { return Ok(None) };
        let owner = body.node;
        let shape =
            Shape::of(self.description, &[if owner.has("schema") { owner.get("schema") } else { owner }])?;
        let consumed = media::swagger_list(self.description, self.operation, "consumes");
        let media_type = consumed.into_iter().min_by_key(|it| media::rank(it)).unwrap_or("*/*");
        Ok(Some(Declared { owner, media_type, shape, encodings: &Node::Null }))
    }

    fn form_data(&self) -> Result<Body<'d>, Skip> {
        let fields = self.parameters.iter().filter(|parameter| parameter.place == Place::Form);
        let mut inputs =
            fields.map(|it| it.input(self.description, Location::Body)).collect::<Result<Vec<_>, _>>()?;
        let mut has_files = false;
        for input in &mut inputs {
            let Content::Described(shape) = &input.content else { continue };
            if let Some(files) = self.files(shape, Media::Text) {
                (input.content, input.encoding, has_files) = (files, Encoding::default(), true);
            }
        }
        let consumed = media::swagger_list(self.description, self.operation, "consumes");
        let takes = |media| consumed.iter().any(|it| Media::of(it) == media);
        let multipart = has_files || (takes(Media::Multipart) && !takes(Media::Form));
        Ok(Body { content_type: if multipart { "multipart" } else { "form" }, inputs })
    }

    fn declared(&mut self, body: Declared<'d>) -> Result<Body<'d>, Skip> {
        let media = Media::of(body.media_type);
        let content_type = match media {
            Media::Any if body.shape.is_file() => "application/octet-stream",
            Media::Multipart => "multipart",
            _ => Media::concrete(body.media_type),
        };
        let structured = match media {
            Media::Json | Media::Any => !body.shape.is_file(),
            Media::Form => !body.shape.is("string"),
            Media::Multipart => true,
            Media::Xml | Media::Text | Media::Binary => false,
        };
        let required = body.owner.get("required").is_true();
        let content = if !structured {
            Content::Fixed(verbatim(&format!("The body, of type {content_type}"), media))
        } else if let Some(fields) = self.fields(&body, media)? {
            return Ok(Body { content_type, inputs: fields });
        } else {
            Content::Described(body.shape)
        };
        let description = body.owner.get("description").text().filter(|_| structured);
        let (location, encoding) = (Location::Body, Encoding::default());
        let whole = Input { wire_name: None, location, required, description, content, encoding };
        Ok(Body { content_type, inputs: vec![whole] })
    }

    /// An input for each property, unless the body must be passed whole.
    fn fields(&mut self, body: &Declared<'d>, media: Media) -> Result<Option<Vec<Input<'d>>>, Skip> {
        let mut properties = body.shape.properties();
        // A form is flat, and each field has an encoding of its own, which one argument could not keep.
        let is_form = matches!(media, Media::Form | Media::Multipart);
        let branches: Vec<_> = body.shape.choices().flat_map(|(_, branches)| branches).take(100).collect();
        let mut varies = false;
        for branch in branches {
            let branch = self.inliner.field(&[branch]);
            varies |= branch.has("properties") || branch.choices().next().is_some();
            varies |= !branch.types().is_empty() && !branch.is("object");
            for (name, sources) in branch.properties().into_iter().filter(|_| is_form) {
                // Branches may disagree on a field that they share.
                properties.entry(name).and_modify(Vec::clear).or_insert(sources);
            }
        }
        let others = body.shape.get("additionalProperties");
        let open = others.is_map() || others.is_true() || body.shape.has("patternProperties");
        let plain = body.shape.is("object") && !varies && !open && !body.shape.has("discriminator");
        if properties.is_empty() {
            // Stripe gives every GET a body that can hold nothing.
            return Ok((plain && others.flag() == Some(false)).then(Vec::new));
        }
        if !(plain || is_form) || properties.len() + self.others.len() > MAX_ARGUMENTS {
            return Ok(None);
        }

        // Many documents forget to say that a body is required, so only an explicit `false` counts.
        let optional = body.owner.get("required").flag() == Some(false);
        let required = if optional { Default::default() } else { body.shape.required() };
        let mut inputs = Vec::new();
        for (name, sources) in properties {
            let shape = self.inliner.field(&sources);
            if !shape.is_read_only() {
                inputs.push(self.field(
                    name,
                    shape,
                    required.contains(name),
                    body.encodings.get(name),
                    media,
                ));
            }
        }
        let collides = |input: &Input<'_>| self.others.iter().any(|other| other.wire_name == input.wire_name);
        let has_encodings = media == Media::Multipart
            || inputs.iter().any(|input| input.encoding.style.is_some() || input.encoding.explode.is_some());
        let whole = inputs.is_empty() || (!has_encodings && (!plain || inputs.iter().any(collides)));
        Ok((!whole).then_some(inputs))
    }

    fn field(
        &self,
        name: &'d str,
        shape: Shape<'d>,
        required: bool,
        encoding: &Node,
        media: Media,
    ) -> Input<'d> {
        let part_type =
            encoding.get("contentType").text().or(shape.get("contentMediaType").text()).map(Media::of);
        let files =
            self.files(&shape, part_type.unwrap_or(Media::Text)).filter(|_| media == Media::Multipart);
        let holds_objects = shape.is("object") || self.item(&shape).is_some_and(|item| item.is("object"));
        let encoding = match media {
            Media::Form | Media::Multipart if encoding.has("style") || encoding.has("explode") => {
                parameters::styled(encoding, Location::Body)
            }
            // With no style, OpenAPI sends a field by its content type, which is JSON for an object.
            Media::Form | Media::Multipart
                if holds_objects || (part_type == Some(Media::Json) && shape.is("array")) =>
            {
                Encoding { style: Some(Style::Json), explode: None }
            }
            _ => Encoding::default(),
        };
        let description = shape.get("description").text();
        let content = files.unwrap_or(Content::Described(shape));
        Input { wire_name: Some(name), location: Location::Body, required, description, content, encoding }
    }

    fn item(&self, shape: &Shape<'d>) -> Option<Shape<'d>> {
        Shape::of(self.description, &shape.schemas("items")).ok().filter(|_| shape.is("array"))
    }

    /// The argument for a file or a list of files, if `shape` is one.
    fn files(&self, shape: &Shape<'d>, media: Media) -> Option<Content<'d>> {
        let mut file = verbatim("The file's content", media);
        file.insert("format".into(), json!("binary"));
        if self.item(shape).is_some_and(|item| item.is_file()) {
            return Some(Content::Fixed(Schema::from_iter([
                ("type".into(), json!("array")),
                ("items".into(), file.into()),
            ])));
        }
        shape.is_file().then_some(Content::Fixed(file))
    }
}

/// A string that stands for bytes which are sent as they are.
fn verbatim(what: &str, media: Media) -> Schema {
    let binary = media == Media::Binary;
    let description = format!("{what}, {}.", if binary { "in base64" } else { "as text" });
    let mut schema =
        Schema::from_iter([("type".into(), json!("string")), ("description".into(), json!(description))]);
    schema.extend(binary.then(|| ("contentEncoding".into(), json!("base64"))));
    schema
}
