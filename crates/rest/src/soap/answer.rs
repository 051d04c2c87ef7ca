//! Finds an operation's answer in a SOAP Body, and refuses a Body that does not hold it.

use std::{collections::HashSet, ptr, sync::Arc};

use outrigger_formats::{
    excerpt,
    xml::{references::References, tree::Element},
};

use super::{
    MAX_DEPTH,
    attachments::Attachments,
    reader::{RPC, Reader},
    types::{Complex, Message, Types},
};
use crate::notice::Notice;

#[derive(Debug)]
pub struct Answer {
    pub types: Arc<Types>,
    /// `None` for a one-way operation.
    pub output: Option<Output>,
}

/// What an operation answers with.
#[derive(Clone, Debug)]
pub struct Output {
    pub message: Message,
    /// The other names that the document allows for the answer's element.
    pub aliases: Vec<Arc<str>>,
    /// Whether the name of the wrapper is only a convention, as in the RPC style.
    pub is_name_free: bool,
    /// The parts of the message that the binding sends as attachments.
    pub attached: Vec<Arc<str>>,
}

impl Answer {
    /// The JSON object for the `body` of `envelope`. `bytes` is the size of the whole answer.
    pub(crate) fn read(
        &self,
        [envelope, body]: [&Element; 2],
        bytes: usize,
        attachments: &mut Attachments<'_>,
        notices: &mut Vec<Notice>,
    ) -> Result<String, String> {
        let references = References::new(envelope, bytes, MAX_DEPTH);
        let undeclared = Complex::default();
        let (element, content) = match &self.output {
            Some(output) => {
                let element = output.find(body, &references)?;
                notices.extend(output.missing_attachments(element, attachments)?);
                notices.extend(left_out(body, element, &references));
                (element, &*output.message.content)
            }
            None => (body, &undeclared),
        };
        Reader::new(&self.types, references, attachments).read(element, content, notices)
    }
}

/// A notice if `body` has more than the `answer` and the objects that it refers to.
fn left_out(body: &Element, answer: &Element, references: &References<'_>) -> Option<Notice> {
    let is_other = |it: &&Element| !ptr::eq(*it, answer) && !references.is_independent(it);
    let other = body.children.iter().find(is_other).filter(|_| !ptr::eq(body, answer))?;
    let name = excerpt(&other.name.local, 80);
    let text = |what: &str| format!("Beside the answer, the SOAP Body has {what}, which is not shown.");
    Some(Notice::quoting(text(&format!("<{name}>")), text("another element")))
}

impl Output {
    /// Services leave an attachment out when their fields say why. With no such field, there is no answer.
    fn missing_attachments(
        &self,
        answer: &Element,
        sent: &Attachments<'_>,
    ) -> Result<Option<Notice>, String> {
        // A part that has an element is judged by that element, which may be nil or hold the bytes.
        let in_body = HashSet::<&str>::from_iter(answer.children.iter().map(|it| &*it.name.local));
        let awaited = Vec::from_iter(self.attached.iter().map(|it| &**it).filter(|it| !in_body.contains(it)));
        if sent.count() >= awaited.len() {
            return Ok(None);
        }
        let names = awaited.join(", ");
        let what = format!("lacks an attachment that the WSDL document declares: {}", excerpt(&names, 200));
        match answer.is_empty() && sent.count() == 0 {
            true => Err(format!("it {what}")),
            false => Ok(Some(format!("The answer {what}.").into())),
        }
    }

    /// The element whose children are the answer's fields.
    fn find<'a>(&self, body: &'a Element, references: &References<'_>) -> Result<&'a Element, String> {
        let Message { wrapper, content } = &self.message;
        let first = body.children.iter().find(|it| !references.is_independent(it));
        let is_alias = |element: &Element| self.aliases.iter().any(|name| element.is(name));
        let is_field = |element: &Element| content.is_open || content.element(&element.name).is_some();
        let found = match wrapper {
            Some(name) => {
                // An element named `…Response` answers another operation, and `…` alone is the request.
                let is_renamed = |it: &&Element| {
                    let is_other = it.name.local.ends_with("Response")
                        || name.local.strip_suffix("Response") == Some(&it.name.local);
                    let mut parts = it.children.iter().filter(|it| &*it.name.namespace != RPC).peekable();
                    self.is_name_free && !is_other && parts.peek().is_some() && parts.all(is_field)
                };
                body.children
                    .iter()
                    .find(|it| it.is(&name.local) || is_alias(it))
                    .or(first.filter(is_renamed))
            }
            None => body.children.iter().any(|it| is_field(it) || is_alias(it)).then_some(body),
        };
        let expected = || match wrapper.as_ref().or(content.fields.first().map(|field| &field.name)) {
            Some(name) => format!("<{}>", excerpt(&name.local, 80)),
            None if content.is_open => "an answer".into(),
            None => "nothing".into(),
        };
        match (found, first) {
            (Some(element), _) => Ok(element),
            (None, None) if wrapper.is_none() && content.fields.is_empty() && !content.is_open => Ok(body),
            (None, None) => Err(format!("its SOAP Body is empty, where {} is expected", expected())),
            (None, Some(other)) => Err(format!(
                "its SOAP Body has <{}>, where {} is expected",
                excerpt(&other.name.local, 80),
                expected()
            )),
        }
    }
}
