//! Applies the rules' `keep`, `mask` and `only` filters to a relayed answer.

use outrigger_catalog::relay;
use outrigger_policy::{Screen, Writes};
use rmcp::model::{CompleteResult, ServerResult};
use serde_json::{Map, Value};

use super::{Admitted, outcome::CallResult};
use crate::backend::Output;

/// An empty completion result. Suggestions are bare values, so no rule can tell their owner or field.
pub fn no_completions() -> Output {
    Output::result(ServerResult::CompleteResult(CompleteResult::default()))
}

/// Filters a relayed answer. The REST backend filters its own, before the tool's expressions see them.
pub async fn screen(
    admitted: &Admitted,
    screen: Option<&Screen<'_>>,
    mut result: CallResult,
    call: (&Map<String, Value>, Writes),
) -> CallResult {
    let Some(screen) = screen else { return result };
    if let CallResult::Relayed(answer, summary) = &mut result {
        let screened = relay::screen_answer(answer, summary, screen, call, &*admitted.service.sandbox);
        result = Box::pin(screened).await.map_or(result, CallResult::Own);
    }
    result.summary_mut().into_iter().for_each(|summary| summary.drop_quoted_data());
    result
}
