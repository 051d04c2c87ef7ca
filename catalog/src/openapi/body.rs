//! An operation's request body: how it is encoded, and whether the model passes it whole.

use outrigger_crds::Location;

use super::{
    Skip,
    arguments::{Content, Encoding, Input},
    description::Description,
    fields::{self, Fields},
    markup,
    media::{self, MAX_MEDIA_TYPES, Media},
    parameters::{Parameter, Place},
    schema::Inliner,
    shape::Shape,
};
use crate::document::Node;

pub(super) struct Body<'d> {
    pub content_type: String,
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
    /// The inputs outside the body.
    pub others: &'a [Input<'d>],
}

impl<'d> BodyReader<'_, 'd> {
    pub fn read(mut self) -> Result<Option<Body<'d>>, Skip> {
        let body = match self.request_body().or_else(|| self.body_parameter()).transpose()? {
            Some(declared) => self.declared(declared),
            None => self.form_data()?,
        };
        Ok(Some(body).filter(|body| !body.inputs.is_empty()))
    }

    fn request_body(&mut self) -> Option<Result<Declared<'d>, Skip>> {
        let owner = match self.description.resolve(self.operation.get("requestBody")) {
            Ok(owner) => owner,
            Err(skip) => return Some(Err(skip)),
        };
        let offered = || owner.get("content").members().take(MAX_MEDIA_TYPES);
        // Django offers one schema both as JSON and as multipart, but takes files only in the latter.
        let for_files = offered().find(|(media_type, content)| {
            Media::of(media_type) == Media::Multipart && self.needs_file(content.get("schema"))
        });
        let (media_type, content) = for_files.or_else(|| offered().min_by_key(|(it, _)| media::rank(it)))?;
        let shape = Shape::of(self.description, &[content.get("schema")]);
        Some(shape.map(|shape| Declared { owner, media_type, shape, encodings: content.get("encoding") }))
    }

    fn needs_file(&mut self, schema: &'d Node) -> bool {
        let shape = self.inliner.field(&[schema]);
        let required = shape.required();
        let mut properties = shape.properties().into_iter();
        properties.any(|(name, sources)| required.contains(name) && self.inliner.field(&sources).is_file())
    }

    fn body_parameter(&self) -> Option<Result<Declared<'d>, Skip>> {
        let owner = self.parameters.iter().find(|parameter| parameter.place == Place::Body)?.node;
        let consumed = media::swagger_list(self.description, self.operation, "consumes");
        let media_type = consumed.into_iter().min_by_key(|it| media::rank(it)).unwrap_or("*/*");
        let shape =
            Shape::of(self.description, &[if owner.has("schema") { owner.get("schema") } else { owner }]);
        Some(shape.map(|shape| Declared { owner, media_type, shape, encodings: &Node::Null }))
    }

    fn form_data(&mut self) -> Result<Body<'d>, Skip> {
        let (mut inputs, mut has_files) = (Vec::new(), false);
        for parameter in self.parameters.iter().filter(|parameter| parameter.place == Place::Form) {
            let mut input = parameter.input(self.description, Location::Body)?;
            if let Content::Described(shape) = &input.content
                && let Some(files) = fields::files(shape, Media::Text, self.inliner)
            {
                (input.content, has_files) = (files, true);
            }
            inputs.push(input);
        }
        let consumed = media::swagger_list(self.description, self.operation, "consumes");
        let takes = |media| consumed.iter().any(|it| Media::of(it) == media);
        let multipart = has_files || (takes(Media::Multipart) && !takes(Media::Form));
        Ok(Body { content_type: if multipart { "multipart" } else { "form" }.into(), inputs })
    }

    fn declared(&mut self, Declared { owner, media_type, shape, encodings }: Declared<'d>) -> Body<'d> {
        let media_type = match Media::of(media_type) {
            Media::Any if shape.is_file() => "application/octet-stream",
            _ => media_type,
        };
        let content_type = media::concrete(media_type);
        let (media, required) = (Media::of(&content_type), owner.get("required").flag());
        let whole = |content, description| Input {
            wire_name: None,
            location: Location::Body,
            required: required == Some(true),
            description,
            content,
            encoding: Encoding::default(),
        };
        let description = owner.get("description").text();
        let inputs = match media {
            Media::Json if shape.is_file() => vec![whole(Content::Described(Shape::default()), None)],
            Media::Json | Media::Form | Media::Multipart => {
                let fields =
                    Fields { inliner: self.inliner, media, encodings, required, others: self.others };
                fields.of(&shape).unwrap_or_else(|| vec![whole(Content::Described(shape), description)])
            }
            _ => {
                let outline = if media == Media::Xml { markup::outline(&shape, self.inliner) } else { None };
                let form = outline.map(|outline| format!(" in the form {outline}")).unwrap_or_default();
                let schema = fields::bytes(&format!("The {content_type} body{form}"), media);
                vec![whole(Content::Fixed(schema), description.or(shape.get("description").text()))]
            }
        };
        Body { content_type, inputs }
    }
}
