//! What a running query and the sidecar say to each other.

use outrigger_rest::{Notice, Part};
use serde::{Deserialize, Serialize};

/// `arguments` are a JSON object as text. The query numbers its streams of records.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Call {
        tool: String,
        arguments: String,
    },
    /// Starts a stream, and asks for its first part.
    Open {
        stream: u32,
        tool: String,
        arguments: String,
    },
    Next {
        stream: u32,
    },
    /// Ends a stream early.
    Close {
        stream: u32,
    },
    /// The last request, which gets no reply.
    Finish(Finished),
}

/// A call's value or a stream's next part, `None` at a stream's end, or why the call failed.
pub type Reply = Result<Option<Part>, String>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    /// The program's value as JSON, or the error for the model.
    pub value: Result<String, String>,
    /// Reasons to doubt the value. Those that say that a list is incomplete lead.
    pub notices: Vec<Notice>,
}
