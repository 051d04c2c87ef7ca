//! Compiles a tool's `once`: how long a write is not repeated, and how to find out whether it was made.

use std::time::Duration;

use outrigger_crds as crds;
use outrigger_jq::{Expression, InScope};
use outrigger_policy::Lookup;
use outrigger_spec::Field;

const MAX_WINDOW: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, PartialEq)]
pub struct Once {
    pub window: Duration,
    pub check: Option<Box<Check>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub lookup: Lookup,
    pub made: Expression,
}

impl Once {
    pub const USUAL_WINDOW: Duration = Duration::from_mins(2);

    /// `None` if the guard is turned off. `at` is the tool.
    pub fn compile(spec: &crds::Once, at: &Field<'_>) -> Option<Self> {
        let own = at.field("once");
        let window =
            own.field("window").duration_or_zero(spec.window.as_deref()).unwrap_or(Self::USUAL_WINDOW);
        own.field("window").require(window <= MAX_WINDOW, "must be at most 24h");
        let check = spec.check.as_ref().and_then(|check| {
            own.field("check").require(!window.is_zero(), "has no effect with a window of 0s");
            let in_scope = InScope { has_idempotency_key: true, ..InScope::default() };
            let lookup = Lookup::compile(&check.tool, check.arguments.as_deref(), "once.check", in_scope, at);
            let made = Expression::in_field(&own.field("check"), "once.check", "made", Some(&check.made))?;
            made.check(in_scope, at);
            Some(Check { lookup, made }.into())
        });
        (!window.is_zero()).then_some(Self { window, check })
    }
}
