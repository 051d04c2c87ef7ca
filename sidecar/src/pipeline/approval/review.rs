//! Shows a call to an approver: its arguments and its previews, under the approver's own rules.

use outrigger_account::digest;
use outrigger_formats::{excerpt, json};
use outrigger_jq::Bindings;
use outrigger_policy::{
    Caller, Lookup,
    approval::{Need, Preview, Review},
};
use outrigger_rest::Content;
use serde_json::Value;

use super::Call;
use crate::{backend::Context, pipeline::inner::look_up};

const MAX_PREVIEW_BYTES: usize = 256 << 10;
const MAX_TEXT_CHARS: usize = 500;

impl Call<'_> {
    pub(super) async fn review(self, need: &Need<'_>, approver: &Caller, context: Context<'_>) -> Review {
        let mut arguments = Value::from(self.arguments());
        approver.own_masks().mask_value(&mut arguments);
        let reading = need.previews.iter().map(|lookup| self.preview(lookup, approver, context));
        let previews = futures::future::try_join_all(reading).await;
        // Services do not all keep their fields in one order.
        let mut records = Value::from_iter(previews.iter().flatten().map(|it| it.record.clone()));
        records.sort_all_objects();
        let description = excerpt(self.target.description(), MAX_TEXT_CHARS).into();
        Review { description, arguments, previews, digest: digest(&[&records.to_string()]) }
    }

    /// The record is read as the asker, since that is the one which the write would change.
    async fn preview(
        self,
        lookup: &Lookup,
        approver: &Caller,
        context: Context<'_>,
    ) -> Result<Preview, String> {
        let (admitted, tool) = (self.admitted, lookup.tool.clone());
        let bindings = Bindings { caller: Some(admitted.caller.value()), ..Bindings::default() };
        let arguments = lookup.arguments(&self.arguments(), bindings, &*admitted.service.sandbox).await?;
        match look_up(admitted, context, (&tool, arguments.clone()), Some(approver)).await.into_value() {
            Ok(text) if text.len() > MAX_PREVIEW_BYTES => {
                Err(format!("{tool} gave more than {MAX_PREVIEW_BYTES} bytes."))
            }
            Ok(text) => Ok(Preview {
                record: json::parse(&text).map_err(|it| format!("{tool}: {it}"))?,
                tool,
                arguments,
            }),
            Err(failure) => {
                let why = if let Content::Text { text, .. } = &failure.content { text.as_str() } else { "" };
                Err(format!("{tool}: {}", excerpt(why, MAX_TEXT_CHARS)))
            }
        }
    }
}
