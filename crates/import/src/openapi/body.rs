//! Reads an operation's request body: its encoding, and whether it is one argument or one per field.

use std::ptr;

use outrigger_crds::Location;
use outrigger_formats::{document::Node, excerpt, xml::layout::Layout};

use super::{
    SkipReason,
    arguments::{Content, Input},
    description::Description,
    fields::{self, Fields},
    layout,
    media::{self, MAX_MEDIA_TYPES, Media},
    merged::MergedSchema,
    parameters::{Parameter, ParameterIn},
    schema::Inliner,
};

pub(super) struct Body<'d> {
    pub content_type: String,
    pub inputs: Vec<Input<'d>>,
    /// For an XML body, how its single input is serialized.
    pub layout: Option<Layout>,
}

/// What OpenAPI's `requestBody` and Swagger's `in: body` have in common.
struct Declared<'d> {
    owner: &'d Node,
    media_type: &'d str,
    merged: MergedSchema<'d>,
    encodings: &'d Node,
    /// Whether the operation also accepts this schema as multipart.
    takes_parts: bool,
}

pub(super) struct BodyReader<'a, 'd> {
    pub description: &'d Description,
    pub inliner: &'a mut Inliner<'d>,
    pub operation: &'d Node,
    pub parameters: &'a [Parameter<'d>],
    /// The inputs outside the body.
    pub others: &'a [Input<'d>],
    /// The media type that an override chooses.
    pub wanted: Option<&'a str>,
}

impl<'d> BodyReader<'_, 'd> {
    pub fn read(mut self) -> Result<Option<Body<'d>>, SkipReason> {
        let mut declared = self.request_body()?;
        if declared.is_none() {
            declared = self.body_parameter()?;
        }
        let body = match declared {
            Some(declared) => {
                let body = self.declared(declared);
                self.with_form_data(body)?
            }
            None => self.form_data()?,
        };
        let body = Some(body).filter(|body| !body.inputs.is_empty());
        if let Some(wanted) = self.wanted
            && !body.as_ref().is_some_and(|it| self.is_wanted(&it.content_type))
        {
            return Err(SkipReason::ContentType(excerpt(wanted, 100).into()));
        }
        Ok(body)
    }

    /// The inputs of an `in: querystring` parameter, which describes the whole query string as a form.
    pub fn query_string(&mut self) -> Result<Vec<Input<'d>>, SkipReason> {
        let Some(parameter) = self.parameters.iter().find(|it| it.place == ParameterIn::QueryString) else {
            return Ok(Vec::new());
        };
        let form = parameter.node.get("content").members().find(|(it, _)| Media::of(it) == Media::Form);
        let content = self.description.resolve(form.ok_or(SkipReason::QueryString)?.1)?;
        let merged = MergedSchema::of(self.description, &[content.get("schema")])?;
        let (encodings, required) = (content.get("encoding"), parameter.node.get("required").flag());
        let (inliner, media) = (&mut *self.inliner, Media::Form);
        let fields = Fields { inliner, media, takes_parts: false, encodings, required, others: &[] };
        let inputs = match fields.of(&merged) {
            Some(inputs) => inputs,
            None if merged.is("object") => vec![Input {
                wire_name: Some(if parameter.name.is_empty() { "query" } else { parameter.name }),
                ..parameter.input(self.description, Location::Query)?
            }],
            None => return Err(SkipReason::QueryString),
        };
        Ok(inputs.into_iter().map(|input| Input { location: Location::Query, ..input }).collect())
    }

    fn is_wanted(&self, media_type: &str) -> bool {
        self.wanted.is_none_or(|wanted| media::matches_wanted(wanted, media_type))
    }

    fn request_body(&mut self) -> Result<Option<Declared<'d>>, SkipReason> {
        let owner = self.description.resolve(self.operation.get("requestBody"))?;
        let offered = owner.get("content").members().take(MAX_MEDIA_TYPES);
        let offered = offered.filter(|(media_type, _)| self.is_wanted(media_type));
        let offered = offered.map(|(it, content)| Ok((it, self.description.resolve(content)?)));
        let offered = offered.collect::<Result<Vec<(&str, &Node)>, SkipReason>>()?;
        // Django offers one schema as both JSON and multipart, but accepts files only as multipart.
        let for_files = offered.iter().find(|(media_type, content)| {
            Media::of(media_type) == Media::Multipart && self.needs_file(content.get("schema"))
        });
        let best = for_files.or_else(|| offered.iter().min_by_key(|(it, _)| media::rank(it)));
        let Some(&(media_type, content)) = best else { return Ok(None) };
        let merged = MergedSchema::of(self.description, &[content.get("schema")])?;
        let is_twin = |other: &Node| {
            let reference = other.get("schema").get("$ref").text();
            ptr::eq(other, content)
                || (reference.is_some() && reference == content.get("schema").get("$ref").text())
        };
        let takes_parts =
            offered.iter().any(|(it, other)| Media::of(it) == Media::Multipart && is_twin(other));
        Ok(Some(Declared { owner, media_type, merged, encodings: content.get("encoding"), takes_parts }))
    }

    fn needs_file(&mut self, schema: &'d Node) -> bool {
        let merged = self.inliner.field(&[schema]);
        let required = merged.required();
        let mut properties = merged.properties().into_iter();
        properties.any(|(name, sources)| required.contains(name) && self.inliner.field(&sources).is_file())
    }

    fn body_parameter(&self) -> Result<Option<Declared<'d>>, SkipReason> {
        let Some(body) = self.parameters.iter().find(|it| it.place == ParameterIn::Body) else {
            return Ok(None);
        };
        let consumed = media::swagger_list(self.description, self.operation, "consumes");
        let wanted = consumed.into_iter().filter(|it| self.is_wanted(it));
        let media_type = wanted.min_by_key(|it| media::rank(it)).unwrap_or("*/*");
        let (owner, merged) = (body.node, MergedSchema::of(self.description, &[body.schema()])?);
        Ok(Some(Declared { owner, media_type, merged, encodings: &Node::Null, takes_parts: false }))
    }

    /// Adds `formData` parameters to a form, since flask-smorest puts only the files in `requestBody`.
    fn with_form_data(&mut self, mut body: Body<'d>) -> Result<Body<'d>, SkipReason> {
        let is_form = matches!(Media::of(&body.content_type), Media::Form | Media::Multipart);
        if is_form && body.inputs.iter().all(|input| input.wire_name.is_some()) {
            let mut more = self.form_data()?.inputs;
            more.retain(|input| !body.inputs.iter().any(|known| known.wire_name == input.wire_name));
            body.inputs.extend(more);
        }
        Ok(body)
    }

    fn form_data(&mut self) -> Result<Body<'d>, SkipReason> {
        let (mut inputs, mut has_files) = (Vec::new(), false);
        for parameter in self.parameters.iter().filter(|parameter| parameter.place == ParameterIn::Form) {
            let mut input = parameter.input(self.description, Location::Body)?;
            if let Content::Described(merged) = &input.content
                && let Some(files) = fields::files(merged, None, self.inliner)
            {
                (input.content, has_files) = (files, true);
            }
            inputs.push(input);
        }
        let consumed = media::swagger_list(self.description, self.operation, "consumes");
        let takes = |media| consumed.iter().any(|it| Media::of(it) == media && self.is_wanted(it));
        let multipart = has_files || (takes(Media::Multipart) && !takes(Media::Form));
        Ok(Body { content_type: if multipart { "multipart" } else { "form" }.into(), inputs, layout: None })
    }

    fn declared(&mut self, declared: Declared<'d>) -> Body<'d> {
        let Declared { owner, media_type, merged, encodings, takes_parts } = declared;
        let media_type = match Media::of(media_type) {
            Media::Any if merged.is_file() => "application/octet-stream",
            _ => media_type,
        };
        let content_type = media::concrete(media_type);
        let (media, required) = (Media::of(&content_type), owner.get("required").flag());
        let whole = |content, description| Input {
            description,
            ..Input::new(Location::Body, required == Some(true), content)
        };
        let description = owner.get("description").text();
        let layout = if media == Media::Xml { layout::of(&merged, self.inliner) } else { None };
        let inputs = match media {
            Media::Xml if layout.is_some() => vec![whole(Content::Described(merged), description)],
            Media::Json if merged.is_file() => vec![whole(Content::Described(MergedSchema::default()), None)],
            Media::Json | Media::Form | Media::Multipart => {
                let takes_parts = takes_parts && media != Media::Form;
                let (inliner, others) = (&mut *self.inliner, self.others);
                let fields = Fields { inliner, media, takes_parts, encodings, required, others };
                fields.of(&merged).unwrap_or_else(|| vec![whole(Content::Described(merged), description)])
            }
            _ => {
                let what = format!("The {content_type} body");
                let is_file = media == Media::Binary
                    || (media == Media::Text && merged.is_file())
                    || (content_type.starts_with("application/octet-stream")
                        && merged.get("format").text() != Some("byte"));
                let schema = if is_file {
                    fields::file(&what, media)
                } else {
                    fields::text(format!("{what}, as text."))
                };
                vec![whole(Content::Fixed(schema), description.or(merged.get("description").text()))]
            }
        };
        Body { content_type, inputs, layout }
    }
}
