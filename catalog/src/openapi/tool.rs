//! Puts one operation's path, parameters, body and prose together.

use outrigger_crds::{Request, Tool};

use super::{
    Skip, Taken,
    arguments::arguments,
    body::BodyReader,
    description::Description,
    media,
    operation::Operation,
    parameters::{self, Parameter},
    path::Template,
    schema::Inliner,
};
use crate::excerpt;

const MAX_DESCRIPTION_CHARS: usize = 4000;

pub(super) struct Converter<'d> {
    description: &'d Description,
    taken: &'d Taken,
    pub inliner: Inliner<'d>,
}

impl<'d> Converter<'d> {
    pub fn new(description: &'d Description, taken: &'d Taken) -> Self {
        Self { description, taken, inliner: Inliner::new(description) }
    }

    pub fn tool(&mut self, operation: &Operation<'d>) -> Result<Tool, Skip> {
        let description = self.description;
        let path_item = operation.path_item.clone()?;
        let method = operation.method().ok_or(Skip::Method)?;
        let node =
            Some(description.resolve(operation.node)?).filter(|it| it.is_map()).ok_or(Skip::NotAnObject)?;

        let base_path = description.base_path([node, path_item]).filter(|_| !self.taken.base_path);
        let template = Template::parse(&base_path.unwrap_or_default(), operation.path)?;
        let parameters = Parameter::all(description, [path_item, node])?;
        let mut inputs = parameters::inputs(description, &parameters, &template, self.taken)?;
        let inliner = &mut self.inliner;
        let body =
            BodyReader { description, inliner, operation: node, parameters: &parameters, others: &inputs };
        let body = body.read()?;
        let content_type = body.as_ref().map(|body| body.content_type.clone());
        inputs.extend(body.into_iter().flat_map(|body| body.inputs));

        let accept =
            media::accept(description, node).filter(|_| !self.taken.headers.iter().any(|it| it == "accept"));
        let headers = accept.map(|accept| ("Accept".into(), accept)).into_iter().collect();
        Ok(Tool {
            name: operation.name.clone(),
            description: Some(prose(operation)),
            request: Request { method, path: template.text, headers, content_type, body: None },
            arguments: arguments(&inputs, &mut self.inliner)?,
            ..Tool::default()
        })
    }
}

fn prose(operation: &Operation<'_>) -> String {
    let text =
        |key| excerpt(operation.node.get(key).text().unwrap_or_default().trim(), MAX_DESCRIPTION_CHARS);
    let (summary, details) = (text("summary"), text("description"));
    let text = match (&*summary, &*details) {
        ("", "") => operation.label(),
        (_, "") => summary.into(),
        _ if details.starts_with(summary.trim_end_matches('.')) => details.into(),
        _ => format!("{summary}\n\n{details}"),
    };
    if operation.node.get("deprecated").is_true() { format!("Deprecated. {text}") } else { text }
}
