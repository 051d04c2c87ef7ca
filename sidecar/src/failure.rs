//! The error type of commands.

/// The reasons why a command failed, each printed on its own line.
pub struct Failure(pub Vec<String>);

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl Failure {
    pub fn new(reason: impl ToString) -> Self {
        Self(vec![reason.to_string()])
    }
}
