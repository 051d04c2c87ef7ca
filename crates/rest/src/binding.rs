//! The XML type information of an imported tool, which a manifest cannot express.

use std::sync::Arc;

use outrigger_formats::xml::layout::Layout;
use serde_json::{Map, Value};

use crate::soap;

#[derive(Clone, Debug)]
pub struct Binding(pub Arc<Kind>);

#[derive(Debug)]
pub enum Kind {
    Soap(Box<soap::Request>, soap::Answer),
    /// One argument is the body: a value to serialize by `layout`, or a string to send unchanged.
    Xml {
        argument: String,
        layout: Layout,
    },
}

impl Binding {
    /// The body, unless there is none to send.
    pub(crate) fn body(&self, arguments: &Map<String, Value>) -> Result<Option<String>, String> {
        match &*self.0 {
            Kind::Soap(request, _) => request.write(arguments).map(Some),
            Kind::Xml { argument, layout } => match arguments.get(argument) {
                None | Some(Value::Null) => Ok(None),
                Some(Value::String(text)) => Ok(Some(text.clone())),
                Some(value) => layout.write(value).map(Some).map_err(|error| error.to_string()),
            },
        }
    }

    pub(crate) fn answer(&self) -> Option<&soap::Answer> {
        if let Kind::Soap(_, answer) = &*self.0 { Some(answer) } else { None }
    }
}
