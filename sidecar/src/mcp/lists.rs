//! The lists, each of only what the caller may use.

use rmcp::{ErrorData, model::ListToolsResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::admission::Admitted;

/// Most catalogs fit in one page, since some clients never ask for a second.
const PAGE_BYTES: usize = 1 << 20;

/// Kept as trees, definitions take over ten times the room of their text. A large API's are built anew
/// for each list instead.
const MAX_KEPT_BYTES: usize = 128 << 10;

pub fn tools(
    Admitted { offer, caller, .. }: &Admitted,
    cursor: Option<String>,
) -> Result<ListToolsResult, ErrorData> {
    // A cursor is the name of its page's first tool, so it survives a reload and suits any replica.
    let mut tools = offer.tools_for(caller).peekable();
    if let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) {
        while tools.next_if(|(_, tool)| tool.name != cursor).is_some() {}
        tools
            .peek()
            .ok_or_else(|| ErrorData::invalid_params("the cursor is not valid; list from the start", None))?;
    }
    let kept = offer.definitions.get_or_init(|| {
        let is_small = offer.catalog.listed().map(|tool| tool.weight()).sum::<usize>() <= MAX_KEPT_BYTES;
        offer
            .catalog
            .listed()
            .take_while(|_| is_small)
            .map_while(|tool| model(tool.definition()).ok())
            .collect()
    });
    let (mut page, mut size) = (ListToolsResult::default(), 0);
    while let Some((place, tool)) = tools.next_if(|_| size < PAGE_BYTES) {
        size += tool.weight();
        page.tools.push(kept.get(place).cloned().map_or_else(|| model(tool.definition()), Ok)?);
    }
    page.next_cursor = tools.next().map(|(_, tool)| tool.name.clone());
    Ok(page)
}

pub fn resources<T: DeserializeOwned>(admitted: &Admitted, templates: bool) -> Result<Vec<T>, ErrorData> {
    let listed =
        admitted.offer.resources_for(&admitted.caller).filter(|resource| resource.is_template() == templates);
    let definitions = listed.map(|resource| {
        json!({
            "name": resource.name,
            "title": resource.title,
            "description": resource.description,
            "mimeType": resource.mime_type,
            if templates { "uriTemplate" } else { "uri" }: resource.uri,
        })
    });
    definitions.map(model).collect()
}

fn model<T: DeserializeOwned>(definition: Value) -> Result<T, ErrorData> {
    serde_json::from_value(definition).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
