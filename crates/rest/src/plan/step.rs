//! Validates and compiles one step of a plan.

use std::time::Duration;

use outrigger_crds::{self as crds, Effect};
use outrigger_jq::{Expression, InScope};
use outrigger_spec::Field;
use serde_json::Value;

use super::Exchange;
use crate::{
    input::{Source, is_name},
    response::Expected,
    settings::UpstreamSettings,
};

const DEFAULT_PAUSE: Duration = Duration::from_secs(1);
const MIN_PAUSE: Duration = Duration::from_millis(100);

pub struct Step {
    pub name: String,
    pub exchange: Exchange,
    pub when: Option<Expression>,
    /// The `forEach` expression, wrapped so that it returns all items as one array.
    pub for_each: Option<Expression>,
    pub until: Option<(Expression, Duration)>,
}

impl Step {
    pub fn compile(
        spec: &crds::Step,
        tool: &crds::Tool,
        earlier_steps: &[&str],
        expected: Expected,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        let is_jq_name = is_name(&spec.name, b"_") && !spec.name.starts_with(|c: char| c.is_ascii_digit());
        at.field("name")
            .require(is_jq_name, "must be 1 to 64 letters, digits or '_', and not start with a digit");
        let before = InScope { earlier_steps, ..InScope::default() };
        let in_scope = InScope { has_item: spec.for_each.is_some(), ..before };
        let expression = |field, source: Option<&str>, in_scope| {
            let expression = at.field(field).check(Expression::named(field, source?))?;
            expression.check(in_scope, at);
            Some(expression)
        };
        let when = expression("when", spec.when.as_deref(), in_scope);
        let for_each = expression("forEach", spec.for_each.as_deref(), before).map(|it| it.within("[", "]"));
        let until = spec.until.as_ref().and_then(|until| {
            let every = at.field("until.every").duration(until.every.as_deref()).unwrap_or(DEFAULT_PAUSE);
            at.field("until.every").require(every >= MIN_PAUSE, "must be at least 100ms");
            Some((expression("until.condition", Some(&until.condition), in_scope)?, every))
        });
        let arguments = at.items("arguments", &spec.arguments).map(|(at, it)| computed(it, tool, &at));
        let as_tool = crds::Tool {
            request: spec.request.clone(),
            arguments: arguments.collect(),
            response: spec.response.clone(),
            pagination: spec.pagination.clone(),
            effect: spec.effect.or(tool.effect.filter(|effect| *effect == Effect::Read)),
            ..Default::default()
        };
        let mut exchange = Exchange::compile(&as_tool, Source::Manifest, expected, in_scope, upstream, at)?;
        exchange.shaping.is_step_value = true;
        let repeats_a_write = spec.until.is_some() && exchange.effect != Effect::Read;
        at.field("until")
            .require(!repeats_a_write, "is only for reads; set effect: read if this changes nothing");
        Some(Self { name: spec.name.clone(), exchange, when, for_each, until })
    }

    pub fn repeats(&self) -> bool {
        self.for_each.is_some() || self.until.is_some()
    }
}

/// Makes a step's argument computed. Without a `value`, it takes the same-named tool argument or its default.
fn computed(argument: &crds::Argument, tool: &crds::Tool, at: &Field<'_>) -> crds::Argument {
    let is_the_tools = tool.arguments.iter().any(|own| own.name == argument.name);
    let source = match &argument.value {
        Some(_) => return argument.clone(),
        None if is_the_tools => format!("$args[{}]", Value::from(&*argument.name)),
        None => {
            let has_default = argument.default.is_some();
            at.require(has_default, "needs a value, since the tool has no argument of this name");
            "null".into()
        }
    };
    crds::Argument { value: Some(source.into()), ..argument.clone() }
}
