//! Applies `keep`, `mask` and `only` to what a backend has relayed.

use outrigger_catalog::{
    access::{Screen, Writes},
    relay,
};
use rmcp::model::{CompleteResult, ServerResult};
use serde_json::{Map, Value};

use super::{Admitted, outcome::Ended};
use crate::backend::Output;

/// A suggestion is a bare value, of which no rule can tell whose it is or what field it is from.
pub fn no_completions() -> Output {
    Output::result(ServerResult::CompleteResult(CompleteResult::default()))
}

/// A REST backend has screened each answer already, before the tool's expressions saw it.
pub async fn screen(
    admitted: &Admitted,
    screen: Option<&Screen<'_>>,
    mut ended: Ended,
    call: (&Map<String, Value>, Writes),
) -> Ended {
    let Some(screen) = screen else { return ended };
    if let Ended::Relayed(answer, summary) = &mut ended {
        let screened = relay::screen_answer(answer, summary, screen, call, &*admitted.service.sandbox);
        ended = Box::pin(screened).await.map_or(ended, Ended::Own);
    }
    ended.summary_mut().into_iter().for_each(|summary| summary.drop_quoted_data());
    ended
}
