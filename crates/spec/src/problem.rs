//! Collects every validation error in a spec, each with the path of its field.

use std::{cell::RefCell, fmt::Display, ops::RangeInclusive, time::Duration};

/// A longer duration is surely a typo, and could overflow a deadline.
const MAX_DURATION: Duration = Duration::from_secs(366 * 24 * 60 * 60);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {message}")]
pub struct Problem {
    pub path: String,
    pub message: String,
}

impl Problem {
    /// Whether the problem is in the field at this path, or in one of its descendants.
    pub fn is_within(&self, field: &str) -> bool {
        self.path.strip_prefix(field).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

/// A field being validated. Checks report to it and continue, so that one run finds every problem.
pub struct Field<'a> {
    path: String,
    problems: &'a RefCell<Vec<Problem>>,
}

/// Runs `check` on the field at `path`, and returns its value with the problems that it reported.
pub fn examine<T>(path: &str, check: impl FnOnce(&Field<'_>) -> T) -> (T, Vec<Problem>) {
    let problems = RefCell::default();
    let value = check(&Field { path: path.into(), problems: &problems });
    (value, problems.into_inner())
}

/// Like [`examine`], but gives the value only if nothing was reported.
pub fn checked<T>(path: &str, check: impl FnOnce(&Field<'_>) -> Option<T>) -> Result<T, Vec<Problem>> {
    match examine(path, check) {
        (Some(value), problems) if problems.is_empty() => Ok(value),
        (_, problems) => Err(problems),
    }
}

impl<'a> Field<'a> {
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn field(&self, name: &str) -> Field<'a> {
        let dot = if self.path.is_empty() { "" } else { "." };
        Field { path: format!("{}{dot}{}", self.path, name.escape_debug()), problems: self.problems }
    }

    pub fn index(&self, index: usize) -> Field<'a> {
        Field { path: format!("{}[{index}]", self.path), problems: self.problems }
    }

    /// Pairs each item of the list `name` with its field.
    pub fn items<'t, T>(
        &self,
        name: &str,
        items: &'t [T],
    ) -> impl Iterator<Item = (Field<'a>, &'t T)> + use<'a, 't, T> {
        let list = self.field(name);
        items.iter().enumerate().map(move |(index, item)| (list.index(index), item))
    }

    pub fn report(&self, message: impl Display) {
        self.problems.borrow_mut().push(Problem { path: self.path.clone(), message: message.to_string() });
    }

    /// Reports `message` unless `holds` is true.
    pub fn require(&self, holds: bool, message: impl Display) {
        if !holds {
            self.report(message);
        }
    }

    /// Returns the value of `result`, or reports its error and returns `None`.
    pub fn check<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// Returns `value`, and reports a problem if it is outside `range`.
    pub fn within<T: PartialOrd + Display>(&self, value: Option<T>, range: RangeInclusive<T>) -> Option<T> {
        let (start, end) = (range.start(), range.end());
        value.inspect(|it| self.require(range.contains(it), format_args!("must be from {start} to {end}")))
    }

    /// Parses the field's duration, if set. It must be more than zero and at most a year.
    pub fn duration(&self, text: Option<&str>) -> Option<Duration> {
        let (duration, text) = self.duration_or_zero(text).zip(text)?;
        let is_in_range = !duration.is_zero() && duration <= MAX_DURATION;
        self.require(is_in_range, format_args!("{text:?} must be more than zero and at most a year"));
        is_in_range.then_some(duration)
    }

    /// Parses the field's duration, if set, whatever its length.
    pub fn duration_or_zero(&self, text: Option<&str>) -> Option<Duration> {
        let text = text?;
        let invalid = |_| format!("{text:?} is not a duration such as 500ms, 30s or 5m");
        self.check(humantime::parse_duration(text).map_err(invalid))
    }
}
