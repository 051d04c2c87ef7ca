//! Reads the answer of an operation that was imported from WSDL.

use http::StatusCode;

use super::{Body, Failure, Notice, Reply, Shaping, decode::media_type};
use crate::{binding::Binding, soap::parts};

impl Shaping {
    pub(crate) fn bind(&mut self, binding: Binding) {
        self.binding = Some(binding);
    }

    /// Decodes the body, using the operation's WSDL types if it has any. A success must then be an envelope.
    pub(super) fn decode(&self, reply: &Reply, notices: &mut Vec<Notice>) -> Result<Body, Failure> {
        let is_accepted = self.statuses.accepts(reply.status);
        let decoder = if is_accepted { self.decoder } else { self.decoder.for_errors() };
        let answer = self.binding.as_ref().and_then(Binding::answer);
        let Some(answer) = answer.filter(|_| !decoder.is_set() && reply.screened.is_none()) else {
            return Ok(decoder.decode(reply, notices));
        };
        let media = media_type(reply);
        let (mut envelope, mut attachments) = (reply.clone(), parts::Attachments::new());
        if let Some(media) = media.as_ref().filter(|it| it.essence_str() == "multipart/related") {
            let root;
            (root, attachments) = parts::split(media, &reply.body).map_err(|why| reply.unusable(why))?;
            let content_type = root.content_type.as_ref().map_or("text/xml", AsRef::as_ref);
            envelope.headers =
                content_type.parse().into_iter().map(|it| (http::header::CONTENT_TYPE, it)).collect();
            envelope.body = reply.body.slice_ref(root.body);
        }
        let is_awaited = answer.message.is_some() && reply.status != StatusCode::ACCEPTED;
        match decoder.decode(&envelope, notices) {
            body if !reply.status.is_success() => Ok(body),
            Body::Empty if is_awaited => {
                Err(reply.unusable("it has no body, where a SOAP envelope is expected"))
            }
            body @ (Body::Empty | Body::Fault { .. }) => Ok(body),
            Body::Page(markup) => Err(self.refuse_page(reply, &markup)),
            body @ Body::Binary { .. } => Err(self.unreadable(reply, body)),
            untyped @ (Body::Json(_) | Body::Text { .. } | Body::Malformed { .. }) => {
                drop(untyped);
                let json = answer.read(&decoder.text_of(&envelope), &attachments);
                json.map(Body::Json).map_err(|why| reply.unusable(why))
            }
        }
    }
}
