//! Stores each step's value in two forms: filtered for the caller, and unfiltered for later requests.

use outrigger_jq::Bindings;

/// One step's value, as JSON text.
#[derive(Clone)]
pub(super) struct StepValue {
    pub shown: String,
    /// The value with nothing masked or redacted. `None` if it equals `shown`.
    pub intact: Option<String>,
}

#[derive(Default)]
pub(super) struct StepValues<'a> {
    shown: Vec<(&'a str, String)>,
    /// The unfiltered values. `None` as long as they equal `shown`.
    intact: Option<Vec<(&'a str, String)>>,
}

impl StepValue {
    pub fn new(shown: String, intact: Option<String>) -> Self {
        Self { intact: intact.filter(|intact| *intact != shown), shown }
    }

    pub fn array(items: &[Self]) -> Self {
        let join =
            |each: fn(&Self) -> &str| format!("[{}]", Vec::from_iter(items.iter().map(each)).join(","));
        let differs = items.iter().any(|item| item.intact.is_some());
        Self { shown: join(|item| &item.shown), intact: differs.then(|| join(Self::real)) }
    }

    pub fn real(&self) -> &str {
        self.intact.as_ref().unwrap_or(&self.shown)
    }

    pub fn bytes(&self) -> usize {
        self.shown.len() + self.intact.as_ref().map_or(0, String::len)
    }
}

impl<'a> StepValues<'a> {
    pub fn push(&mut self, name: &'a str, value: StepValue) {
        if value.intact.is_some() || self.intact.is_some() {
            self.intact.get_or_insert_with(|| self.shown.clone()).push((name, value.real().into()));
        }
        self.shown.push((name, value.shown));
    }

    /// The last step's value, first filtered and then unfiltered.
    pub fn last(&self) -> [&str; 2] {
        [&self.shown, self.intact.as_ref().unwrap_or(&self.shown)]
            .map(|all| all.last().map_or("null", |(_, json)| json))
    }

    /// The filtered bindings for expressions, and the unfiltered bindings if they differ.
    pub fn bindings<'b>(&'b self, item: Option<&'b StepValue>) -> (Bindings<'b>, Option<Bindings<'b>>) {
        let shown = Bindings { steps: &self.shown, item: item.map(|it| &*it.shown), ..Bindings::default() };
        let differs = self.intact.is_some() || item.is_some_and(|it| it.intact.is_some());
        let steps = self.intact.as_ref().unwrap_or(&self.shown);
        (shown, differs.then(|| Bindings { steps, item: item.map(StepValue::real), ..shown }))
    }

    pub fn into_shown(self) -> Vec<(String, String)> {
        self.shown.into_iter().map(|(name, json)| (name.into(), json)).collect()
    }
}
