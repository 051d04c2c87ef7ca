//! Notices that accompany a result to tell the model, for example, that the result is incomplete.

use outrigger_policy::Withheld;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub text: String,
    /// If `text` quotes the upstream, the replacement text for a caller that an access rule applies to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_data: Option<String>,
    /// Whether the notice goes before the content, because the content would mislead without it.
    #[serde(default)]
    pub leads: bool,
    /// Whether the content may hold records in a form that access rules cannot judge, so that they withhold it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub defeats_rules: bool,
}

impl Notice {
    pub fn quoting(text: String, without_data: impl Into<String>) -> Self {
        Self { without_data: Some(without_data.into()), ..text.into() }
    }

    pub fn defeating_rules(text: String) -> Self {
        Self { defeats_rules: true, ..text.into() }
    }

    /// The leading notice for a write when `what_happened` leaves it unclear whether the write succeeded.
    pub fn unconfirmed(what_happened: &str) -> Self {
        let advice =
            "This does not confirm that the change was made: check before you rely on it or try again.";
        Self { leads: true, ..format!("{what_happened} {advice}").into() }
    }

    /// Refuses content of which one of `notices` says that rules cannot judge it.
    pub fn allow_rules(notices: &[Self]) -> Result<(), Withheld> {
        match notices.iter().any(|notice| notice.defeats_rules) {
            true => Err(Withheld::Unreadable("it may hold records in a value or an attachment")),
            false => Ok(()),
        }
    }

    pub fn drop_quoted_data(&mut self) {
        if let Some(plain) = self.without_data.take() {
            self.text = plain;
        }
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.text].into_iter().chain(&mut self.without_data)
    }
}

impl From<String> for Notice {
    fn from(text: String) -> Self {
        Self { text, without_data: None, leads: false, defeats_rules: false }
    }
}

impl From<&str> for Notice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
