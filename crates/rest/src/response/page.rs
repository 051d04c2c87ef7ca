//! Handles an HTML page in a response. When data was expected, the page is usually a login form.

use outrigger_crds::Format;
use outrigger_formats::html::Document;
use outrigger_jq::Expression;

use super::{Body, Cause, Failure, Notice, Redirect, Reply, Shaping};

/// The kind of response that a request expects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expected {
    #[default]
    Anything,
    /// An API request. An API may serve an HTML page, but does not redirect to one.
    Api,
    /// The request asks for JSON or another data format.
    Data,
}

impl Expected {
    pub(crate) fn of_media_types(list: &str) -> Self {
        let list = list.to_ascii_lowercase();
        let is_data = ["json", "xml", "csv"].iter().any(|kind| list.contains(kind));
        if is_data && !list.contains("html") { Self::Data } else { Self::Anything }
    }
}

impl Shaping {
    /// The page as text, or an error if the tool needs data. `first` is the first expression to read it.
    pub(super) fn read_page(
        &self,
        reply: &Reply,
        markup: &str,
        first: Option<&Expression>,
        notices: &mut Vec<Notice>,
    ) -> Result<Body, Failure> {
        if self.needs_data(reply, first) {
            return Err(self.refuse_page(reply, markup));
        }
        if reply.is_redirected() && !self.is_write {
            let text = |to: &str| {
                format!(
                    "The upstream redirected this read{to}, so this web page may not be the one that was asked for."
                )
            };
            notices.push(Notice::quoting(text(&format!(" {}", Redirect::route(&reply.redirects))), text("")));
        }
        if self.decoder.format != Some(Format::Html) || first.is_some_and(Expression::reads_markup) {
            return Ok(Body::Text { text: markup.into(), mime: "text/html".into() });
        }
        let page = Document::parse(markup);
        notices
            .extend((!page.is_whole).then(|| "The page is too complex, so only its start was read.".into()));
        Ok(Body::Text { text: page.text(), mime: "text/plain".into() })
    }

    fn needs_data(&self, reply: &Reply, first: Option<&Expression>) -> bool {
        let guard_needs_data = self.error_when.as_ref().is_some_and(Expression::expects_data);
        match first {
            _ if matches!(self.decoder.format, Some(Format::Text | Format::Html)) => false,
            Some(first) if self.is_write => first.expects_data(),
            None if self.is_write => self.schema.is_some(),
            // After a redirect, this is not the page that the expression was written for.
            Some(first) => {
                first.expects_data() || guard_needs_data || reply.is_redirected() || self.decoder.is_set()
            }
            None => {
                let is_api = self.expected == Expected::Api && reply.is_redirected();
                is_api
                    || self.expected == Expected::Data
                    || self.schema.is_some()
                    || self.decoder.is_set()
                    || guard_needs_data
            }
        }
    }

    /// The error for an unexpected page. It quotes only the title, since a transform may hide the rest.
    pub(super) fn refuse_page(&self, reply: &Reply, markup: &str) -> Failure {
        let title = Document::parse(markup).title().map(|title| format!(" titled \"{title}\""));
        let answered = if reply.is_redirected() && !self.is_write {
            format!("redirected this read {}, and answered", Redirect::route(&reply.redirects))
        } else {
            "answered".into()
        };
        let (status, title) = (reply.status_line(), title.unwrap_or_default());
        let message = format!(
            "The upstream {answered} {status} with a web page{title} in place of data. It may want a login. \
             If a page is what this request is for, set response.format to html or text."
        );
        Failure(Cause::BadAnswer, message)
    }
}
