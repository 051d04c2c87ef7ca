//! A tool's result as text, for a caller who collects it later.

use outrigger_catalog::mcp::{self, Era, McpRequest, era};
use outrigger_formats::json;
use outrigger_rest::{Cause, OUTCOME_KEY, Outcome, Summary};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::outcome::CallResult;
use crate::backend::blocks;

/// A little more than the usual limit on a result, to which JSON's escapes add.
const MAX_BYTES: usize = 2 << 20;

/// The JSON-RPC response without its summary, and that summary.
#[derive(Serialize, Deserialize)]
pub struct StoredResult {
    pub answer: Value,
    pub summary: Summary,
}

impl StoredResult {
    pub fn new(result: &CallResult, tool: &str) -> Self {
        match result {
            CallResult::Own(outcome) => Self::of_outcome(outcome.clone(), tool),
            CallResult::Relayed(answer, summary) => Self { answer: answer.clone(), summary: summary.clone() },
            CallResult::Other(_) => {
                Self::of_outcome(Outcome::error(Cause::BadAnswer, "The call has no result."), tool)
            }
        }
    }

    pub fn of_outcome(mut outcome: Outcome, tool: &str) -> Self {
        let bare = Summary { cause: outcome.summary.cause, ..Summary::default() };
        let summary = std::mem::replace(&mut outcome.summary, bare);
        let mut result = json!(blocks(outcome, tool));
        result.get_mut("_meta").map(|meta| mcp::remove(meta, OUTCOME_KEY));
        Self { answer: mcp::result(result), summary }
    }

    /// A result that is too large leaves only its summary.
    pub fn to_text(&self) -> String {
        let text = serde_json::to_string(self).unwrap_or_default();
        if text.len() <= MAX_BYTES { text } else { self.without_content().to_text() }
    }

    pub fn without_content(&self) -> Self {
        let summary = Summary { write: self.summary.write, ..Summary::default() };
        Self::of_outcome(
            Outcome::error_after(
                summary,
                Cause::TooLarge,
                "The call has ended, but its result was too large to keep.",
            ),
            "",
        )
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        json::parse(text).ok()
    }

    pub fn into_result(self, request: &McpRequest, era: Era) -> CallResult {
        let Self { mut answer, summary } = self;
        era::inbound(&mut answer, request, era);
        CallResult::Relayed(answer, summary)
    }
}
