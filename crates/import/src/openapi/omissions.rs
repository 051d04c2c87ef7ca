//! Produces warnings for the parts of an operation's declared request that its tool does not send.

use outrigger_crds::Location;
use outrigger_formats::{document::Node, excerpt};

use super::{
    arguments::Input,
    description::Description,
    parameters::{Parameter, ParameterIn},
    path::Template,
};
use crate::collect::Reserved;

pub(super) struct Declaration<'a, 'd> {
    pub description: &'d Description,
    pub operation: &'d Node,
    pub parameters: &'a [Parameter<'d>],
    pub template: &'a Template<'d>,
    pub reserved: &'a Reserved,
    /// What the tool sends.
    pub inputs: &'a [Input<'d>],
}

impl Declaration<'_, '_> {
    /// Returns a warning for each omission. `content_type` is the media type of the body that the tool sends.
    pub fn omissions(&self, content_type: Option<&str>) -> Vec<String> {
        let of_parameter = |parameter: &Parameter<'_>| {
            Some(format!("its parameter {:?} {}", excerpt(parameter.name, 100), self.fault(parameter)?))
        };
        let mut omissions: Vec<String> = self.parameters.iter().filter_map(of_parameter).collect();
        if self.operation.get("parameters").members().len() > 0 {
            omissions.push("its parameters are left out, since they are not a list".into());
        }
        let body = self.description.resolve(self.operation.get("requestBody")).unwrap_or(&Node::Null);
        if body.is_map() && content_type.is_none() && body.get("content").members().len() == 0 {
            omissions.push("its body is left out, since it has no content".into());
        }
        let essence = content_type.unwrap_or_default().to_ascii_lowercase();
        if essence.starts_with("multipart/") && !essence.starts_with("multipart/form-data") {
            omissions.push(format!("its {essence} body is not built from parts, but sent as one text"));
        }
        let encodings = body.get("content").get(content_type.unwrap_or_default()).get("encoding");
        if encodings.members().any(|(_, part)| part.get("headers").members().len() > 0) {
            omissions.push("the headers of its body's parts are left out".into());
        }
        omissions
    }

    fn fault(&self, parameter: &Parameter<'_>) -> Option<&'static str> {
        const STYLES: &str = "form simple label matrix spaceDelimited pipeDelimited tabDelimited deepObject";
        let is_known = |style: &str| STYLES.split(' ').any(|known| known.eq_ignore_ascii_case(style));
        let has_body = || {
            let body = self.description.resolve(self.operation.get("requestBody"));
            body.is_ok_and(|body| body.get("content").members().len() > 0)
        };
        let is_field = |it: &Input<'_>| it.location == Location::Body && it.wire_name == Some(parameter.name);
        match parameter.place {
            ParameterIn::Path if !self.template.has_place_for(parameter.name) => {
                Some("is left out, since the path has no place for it")
            }
            ParameterIn::Header if http::HeaderName::try_from(parameter.name).is_err() => {
                Some("is left out, since no header can have that name")
            }
            ParameterIn::Header
                if ["cookie", "host", "proxy-authorization", "mcp-session-id"].iter().any(|name| {
                    name.eq_ignore_ascii_case(parameter.name)
                        && !self.reserved.headers.iter().any(|it| it == name)
                }) =>
            {
                Some("is left out, since a caller may not set that header; use upstream.headers")
            }
            ParameterIn::Body | ParameterIn::Form if has_body() && !self.inputs.iter().any(is_field) => {
                Some("is left out, since requestBody is the body")
            }
            _ if parameter.node.get("style").text().is_some_and(|style| !is_known(style)) => {
                Some("is written in the default style, since its own is not supported")
            }
            _ => None,
        }
    }
}
