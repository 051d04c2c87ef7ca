//! Builds the tool for one OpenAPI operation from its path, parameters, body and description.

use outrigger_crds::{Method, Request, Tool};
use outrigger_formats::{document::Node, excerpt};

use super::{
    Reserved, SkipReason, answer,
    arguments::arguments,
    body::BodyReader,
    description::Description,
    layout, media,
    omissions::Declaration,
    operation::{Operation, PathItem},
    parameters::{self, Parameter, ParameterIn},
    path::Template,
    schema::Inliner,
    warnings::BoundedWarnings,
};
use crate::{
    candidate::Candidate,
    collect::{Converted, Extras},
};

const MAX_DESCRIPTION_CHARS: usize = 4000;

pub(super) struct Converter<'d> {
    description: &'d Description,
    reserved: &'d Reserved,
    pub inliner: Inliner<'d>,
    omissions: BoundedWarnings,
}

impl<'d> Converter<'d> {
    pub fn new(description: &'d Description, reserved: &'d Reserved) -> Self {
        Self { description, reserved, inliner: Inliner::new(description), omissions: Default::default() }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.inliner.unresolved.list().chain(self.omissions.list())
    }

    /// `wanted` is the media type that an override chooses for the body.
    pub fn tool(
        &mut self,
        candidate: &Candidate<'d>,
        found: &Operation<'d>,
        wanted: Option<&str>,
    ) -> Result<Converted, SkipReason> {
        let (description, reserved) = (self.description, self.reserved);
        let PathItem { own, referred } = found.path_item.clone()?;
        let method = candidate.method().ok_or(SkipReason::Method)?;
        let operation = description.resolve(found.node)?;
        if !operation.is_map() {
            return Err(SkipReason::NotAnObject);
        }

        let base_path = if reserved.base_path {
            Ok(String::new())
        } else {
            description.base_path([operation, own, referred])
        };
        let template = Template::parse(base_path.as_deref().unwrap_or_default(), candidate.path)?;
        let parameters = &Parameter::all(description, [referred, own, operation])?;
        let inliner = &mut self.inliner;
        let mut inputs = parameters::inputs(description, parameters, &template, reserved)?;
        let mut reader = BodyReader { description, inliner, operation, parameters, others: &inputs, wanted };
        let (mut query, mut body) = (reader.query_string()?, reader.read()?);
        query.retain(|input| !reserved.query.iter().any(|it| Some(&**it) == input.wire_name));
        inputs.extend(query);
        let content_type = body.as_ref().map(|body| body.content_type.clone());
        let layout = body.as_mut().and_then(|body| body.layout.take());
        inputs.extend(body.into_iter().flat_map(|body| body.inputs));

        let declared = Declaration {
            description,
            operation,
            parameters,
            template: &template,
            reserved,
            inputs: &inputs,
        };
        for omission in declared.omissions(content_type.as_deref()) {
            self.omissions.add(format!("{}: {omission}", candidate.label()));
        }
        if let Err(warning) = base_path {
            self.omissions.add(warning);
        }

        let accept = media::accept(description, operation)
            .filter(|_| !reserved.headers.iter().any(|it| it == "accept"));
        let headers = accept.map(|accept| ("Accept".into(), accept)).into_iter().collect();
        let overwrites = matches!(method, Method::Put | Method::Patch)
            && !parameters.iter().any(|parameter| parameter.place == ParameterIn::Form);
        let mut arguments = arguments(&inputs, overwrites, &mut self.inliner)?;
        let whole = arguments.iter_mut().find(|argument| argument.whole_body);
        let binding = whole.zip(layout).map(|(body, layout)| layout::bind(body, layout));
        let tool = Tool {
            name: candidate.name.clone(),
            description: Some(prose(candidate, operation)),
            request: Request { method, path: template.text, headers, content_type, body: None },
            arguments,
            ..Tool::default()
        };
        let schema = answer::schema(description, operation);
        let answer_fields = answer::fields(description, schema);
        Ok((tool, Extras { binding, answer_fields, answer: answer::shape(description, schema) }))
    }
}

fn prose(candidate: &Candidate<'_>, operation: &Node) -> String {
    let text = |key| excerpt(operation.get(key).text().unwrap_or_default().trim(), MAX_DESCRIPTION_CHARS);
    let (summary, details) = (text("summary"), text("description"));
    let text = match (&*summary, &*details) {
        ("", "") => candidate.label(),
        (_, "") => summary.into(),
        _ if details.starts_with(summary.trim_end_matches('.')) => details.into(),
        _ => format!("{summary}\n\n{details}"),
    };
    if operation.get("deprecated").is_true() { format!("Deprecated. {text}") } else { text }
}
