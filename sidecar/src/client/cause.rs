//! Finds the most useful message in an error from the HTTP stack.

/// The message of the innermost error. The outer errors say only which layer failed.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
