//! Words the notice that a list goes on, with what the model can do to see the rest.

use url::Url;

use super::query;
use crate::{
    input::Argument,
    more::{More, Next},
    notice::Notice,
};

pub(super) const MORE_REMAIN: &str = "More remain";
/// The most parameters that a notice tells the model to set.
const MAX_CHANGES: usize = 16;
const IF_TAKEN: &str = "if the tool takes that, or narrow the call.";

/// The request for a list, and how a model could change it.
pub(crate) struct Advice<'a> {
    pub first: Url,
    /// The tool's arguments. `None` for a step, whose own arguments the model does not set.
    pub arguments: Option<&'a [Argument]>,
    /// Whether the tool only reads. Otherwise a second call would repeat its write.
    pub may_repeat: bool,
    /// Whether this is one of the lists of a `forEach`. They share one notice, so it names no position.
    pub is_one_of_many: bool,
}

impl Advice<'_> {
    /// The notices for the answer to a request that follows no pages.
    pub fn on_single_page(&self, more: &More) -> impl Iterator<Item = Notice> {
        let next =
            self.on_unfollowed("This result covers one page of the upstream's answer.", &self.first, more);
        next.into_iter().chain(more.has_partial_record.then(partial_record))
    }

    /// The notice for the page at `url`, if it has a next page. `covers` says what the result holds.
    pub(super) fn on_unfollowed(&self, covers: &str, url: &Url, more: &More) -> Option<Notice> {
        let start = format!("{covers} {MORE_REMAIN}");
        let mut notice = match more.next.as_ref()? {
            Next::Link(link) => match url.join(link) {
                // Some services make the last page its own next page.
                Ok(next) if next.path() == url.path() && query::is_same(url, &next) => return None,
                Ok(next) => self.resuming(&start, &next),
                Err(_) => self.narrowing(&start).into(),
            },
            Next::Cursor(name, value) if self.can_resume() => {
                let text = format!("{start}, and its {name} is {value}: call again with that {IF_TAKEN}");
                Notice::quoting(text, self.narrowing(&start))
            }
            Next::Unnamed if self.can_resume() => {
                format!("{start}: call again for the next page {IF_TAKEN}").into()
            }
            Next::Cursor(..) | Next::Unnamed => self.narrowing(&start).into(),
        };
        if let Some(total) = more.total.filter(|_| !self.is_one_of_many) {
            // A total counts the records that a rule hides.
            notice.without_data.get_or_insert_with(|| notice.text.clone());
            notice.text += &format!(" The upstream counts {total} in all.");
        }
        Some(notice)
    }

    /// Ends the sentence `start` with how to ask for `next`. A cursor often contains fields of the last record,
    /// so the values count as quoted data.
    pub(super) fn resuming(&self, start: &str, next: &Url) -> Notice {
        let changes = query::changes(&self.first, next);
        if !(1..=MAX_CHANGES).contains(&changes.len()) || !self.can_resume() {
            return self.narrowing(start).into();
        }
        let taken = Vec::from_iter(changes.iter().filter_map(|(name, _)| self.argument_for(name)));
        let settings = changes
            .iter()
            .map(|(name, value)| format!("{}={value}", self.argument_for(name).unwrap_or(name)));
        let settings = Vec::from_iter(settings).join(" and ");
        let text = if taken.len() == changes.len() {
            format!("{start}: call again with {settings}, or narrow the call.")
        } else if taken.is_empty() && self.arguments.is_some() {
            format!("{start}, but this tool has no argument to call again with {settings}: narrow the call.")
        } else {
            format!("{start}: call again with {settings} {IF_TAKEN}")
        };
        let without_data = match taken.is_empty() {
            true => self.narrowing(start),
            false => format!(
                "{start}: call again with the next value of {}, or narrow the call.",
                taken.join(" and ")
            ),
        };
        Notice::quoting(text, without_data)
    }

    fn can_resume(&self) -> bool {
        self.may_repeat && !self.is_one_of_many
    }

    fn narrowing(&self, start: &str) -> String {
        match self.may_repeat {
            true => format!("{start}: narrow the call to see them."),
            false => {
                format!("{start}, but this tool may change data, so call it again only if that is safe.")
            }
        }
    }

    /// What the model calls `parameter`, if it can set it: by itself, or in an object, as with `page[after]`.
    fn argument_for<'p>(&'p self, parameter: &'p str) -> Option<&'p str> {
        let settable = || self.arguments.into_iter().flatten().filter(|argument| argument.value.is_none());
        let named = |name| settable().find(|argument| argument.wire_name() == name);
        let (outer, inner) = (parameter.split(['[', '.']).next()?, parameter.rsplit('.').next()?);
        let is_in_object = || {
            let has_it = |argument: &Argument| argument.schema.property_names().iter().any(|it| it == outer);
            named(outer).is_some() || settable().any(has_it)
        };
        let own = named(parameter).or_else(|| named(inner));
        own.map(|argument| &*argument.name).or_else(|| is_in_object().then_some(parameter))
    }
}

/// The notice that a header counts more records than the `count` that came.
pub(crate) fn shortfall(more: &More, count: usize) -> Option<Notice> {
    let total = more.total.filter(|total| *total > count as u64)?;
    let text = format!("The list is incomplete: the upstream counts {total} records, and gave {count}.");
    // Both numbers count the records that a rule hides.
    let notice =
        Notice::quoting(text, "The list is incomplete: the upstream counts more records than it gave.");
    Some(Notice { leads: true, ..notice })
}

pub(crate) fn partial_record() -> Notice {
    "A list within a record of the upstream's answer is incomplete: ask for that list by itself.".into()
}
