//! Compiles the plan that a call executes: one request, or several steps in order.

mod build;
mod exchange;
mod fetch;
mod host;
mod journal;
mod ownership;
mod records;
mod run;
mod sender;
mod step;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

use outrigger_crds::{self as crds, Effect, Method};
use outrigger_jq::{Expression, InScope};
use outrigger_policy::Writes;
use outrigger_spec::Field;

pub(crate) use self::exchange::READS_ONLY;
use self::step::Step;
pub use self::{
    exchange::{Exchange, effect_of},
    host::{Host, Purpose, SendError, SendOptions},
    journal::step_failure,
};
use crate::{
    binding::Binding,
    input::{Input, Source},
    response::{Expected, Shaping},
    settings::UpstreamSettings,
};

const MAX_STEPS: usize = 20;

pub struct Plan(Kind);

enum Kind {
    Request(Box<Exchange>),
    Steps {
        steps: Vec<Step>,
        /// The tool's own arguments, of which some may be computed.
        input: Arc<Input>,
        /// How the last step's value becomes the tool's result.
        shaping: Box<Shaping>,
    },
}

impl Plan {
    /// The plan of a tool or resource, and the arguments that it takes.
    pub(crate) fn compile(
        spec: &crds::Tool,
        source: Source,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<(Self, Arc<Input>)> {
        if spec.steps.is_empty() {
            let expected = if source == Source::Imported { Expected::Api } else { Expected::Anything };
            let exchange = Exchange::compile(spec, source, expected, InScope::default(), upstream, at)?;
            let input = exchange.input.clone();
            return Some((Self(Kind::Request(exchange.into())), input));
        }
        check_belongs_on_a_step(spec, at);
        // Compile the arguments as a multipart form, which accepts any argument, including a file.
        let form = crds::Request {
            method: Method::Post,
            content_type: Some("multipart".into()),
            ..Default::default()
        };
        let as_form = crds::Tool { request: form, arguments: spec.arguments.clone(), ..Default::default() };
        let input = Arc::new(Input::compile(&as_form, &[], source, upstream.unknown_arguments, at));
        input.computations().for_each(|(_, it)| it.check(InScope::default(), at));

        let shaping = Shaping::compile(&spec.response, spec.output_schema.as_ref(), at);
        let names = Vec::from_iter(spec.steps.iter().map(|step| step.name.as_str()));
        shaping
            .expressions()
            .for_each(|it| it.check(InScope { earlier_steps: &names, ..InScope::default() }, at));
        // A step calls an API, so a redirect to an HTML page is an error.
        let mut steps = compile_steps(spec, Expected::Api, upstream, at)?;
        if let Some(last) = steps.last_mut().filter(|last| shaping.is_identity() && !last.repeats()) {
            last.exchange.shaping.is_step_value = false;
        }
        let plan = Self(Kind::Steps { steps, input: input.clone(), shaping: shaping.into() });
        Some((plan, input))
    }

    /// The plan of a login. Its steps take no arguments, and only their values are used.
    pub(crate) fn of_login(
        steps: &[crds::Step],
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        let spec = crds::Tool { steps: steps.into(), ..Default::default() };
        at.field("steps").require(!steps.is_empty(), "must not be empty");
        let input = Input::compile(&spec, &[], Source::Manifest, Default::default(), at).into();
        let steps = compile_steps(&spec, Expected::Anything, upstream, at)?;
        Some(Self(Kind::Steps { steps, input, shaping: Box::default() }))
    }

    pub fn exchanges(&self) -> impl DoubleEndedIterator<Item = &Exchange> {
        let (only, steps) = match &self.0 {
            Kind::Request(exchange) => (Some(&**exchange), &[][..]),
            Kind::Steps { steps, .. } => (None, &steps[..]),
        };
        only.into_iter().chain(steps.iter().map(|step| &step.exchange))
    }

    pub fn writes(&self) -> Writes {
        match self.exchanges().position(|exchange| exchange.effect != Effect::Read) {
            None => Writes::No,
            Some(0) => Writes::Directly,
            Some(_) => Writes::AfterRead,
        }
    }

    pub fn write_exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges().filter(|it| it.effect != Effect::Read)
    }

    /// Whether a repeat may make a second change. A write that sends `$idempotencyKey` says so of itself.
    pub(crate) fn is_unsafe_to_repeat(&self) -> bool {
        let is_unsafe = |it: &Exchange| matches!(it.request.method(), Method::Post | Method::Patch);
        self.write_exchanges().any(|it| is_unsafe(it) || it.sends_idempotency_key())
    }

    pub fn has_one_write(&self) -> bool {
        let Kind::Steps { steps, .. } = &self.0 else { return true };
        let writes = Vec::from_iter(steps.iter().filter(|step| step.exchange.effect != Effect::Read));
        matches!(writes[..], [only] if only.for_each.is_none())
    }

    /// Whether the service can tell a repeat of each write by its `$idempotencyKey`.
    pub fn is_deduplicated(&self) -> bool {
        self.write_exchanges().all(Exchange::sends_idempotency_key)
    }

    /// Whether its requests or its result may differ from one caller to the next.
    pub fn reads_caller(&self) -> bool {
        self.has_expression(Expression::reads_caller)
    }

    pub fn reads_account(&self) -> bool {
        self.has_expression(Expression::reads_account)
    }

    fn has_expression(&self, test: fn(&Expression) -> bool) -> bool {
        let Kind::Steps { steps, input, shaping } = &self.0 else {
            return self.main().expressions().any(test);
        };
        let of_steps = steps.iter().flat_map(|step| {
            let until = step.until.iter().map(|(condition, _)| condition);
            step.when.iter().chain(&step.for_each).chain(until).chain(step.exchange.expressions())
        });
        let own = input.computations().map(|(_, it)| it).chain(shaping.expressions());
        own.chain(of_steps).any(test)
    }

    /// The expressions of the main exchange that mention `field`.
    pub fn naming(&self, field: &str) -> impl Iterator<Item = &Expression> {
        self.main().expressions().filter(move |expression| expression.reads().literals.contains(field))
    }

    /// The plan's main exchange, which is its last.
    pub fn main(&self) -> &Exchange {
        self.exchanges().next_back().expect("a plan has a request")
    }

    /// Adds the types that write an imported tool's body and read its answer.
    pub fn bind(&mut self, binding: Binding) {
        if let Kind::Request(exchange) = &mut self.0 {
            exchange.request.bind(binding.clone());
            exchange.shaping.bind(binding);
        }
    }

    /// Raises the expected kind of response to match a resource's media type.
    pub(crate) fn expecting(&mut self, expected: Expected) {
        if let Kind::Request(exchange) = &mut self.0 {
            exchange.shaping.expecting(expected);
        }
    }
}

fn compile_steps(
    spec: &crds::Tool,
    expected: Expected,
    upstream: &UpstreamSettings,
    at: &Field<'_>,
) -> Option<Vec<Step>> {
    at.field("steps")
        .require(spec.steps.len() <= MAX_STEPS, format_args!("must have at most {MAX_STEPS} items"));
    let (mut names, mut steps) = (Vec::new(), Vec::new());
    for (at, step) in at.items("steps", &spec.steps).take(MAX_STEPS) {
        let is_new = !names.contains(&step.name.as_str());
        at.field("name").require(is_new, format_args!("another step is named {:?}", step.name));
        steps.push(Step::compile(step, spec, &names, expected, upstream, &at));
        names.push(&step.name);
    }
    let mut steps: Vec<Step> = steps.into_iter().collect::<Option<_>>()?;
    let only_reads = steps.iter().all(|step| step.exchange.effect == Effect::Read);
    steps.iter_mut().for_each(|step| step.exchange.may_repeat = only_reads);
    match (spec.effect, only_reads) {
        (Some(Effect::Read), false) => at.field("effect").report("cannot be read, since a step writes"),
        (Some(Effect::Write | Effect::Destructive), true) => {
            at.field("effect").report("belongs on the step that writes, so that it is never sent twice")
        }
        _ => {}
    }
    Some(steps)
}

/// Reports the fields that a tool with steps would ignore, because they belong on a step.
fn check_belongs_on_a_step(spec: &crds::Tool, at: &Field<'_>) {
    const MISPLACED: &str = "belongs on a step, since this tool has steps";
    let crds::Response { transform, error_when, pretty, .. } = spec.response.clone();
    let only_shapes = spec.response == crds::Response { transform, error_when, pretty, ..Default::default() };
    at.field("response")
        .require(only_shapes, format_args!("all but transform, errorWhen and pretty {MISPLACED}"));
    at.field("request").require(spec.request == crds::Request::default(), MISPLACED);
    at.field("pagination").require(spec.pagination.is_none(), MISPLACED);
    for (at, argument) in at.items("arguments", &spec.arguments) {
        let crds::Argument { location, wire_name, style, explode, whole_body, allow_reserved, .. } = argument;
        let is_placed = location.is_some_and(|it| it != crds::Location::None) || wire_name.is_some();
        let is_styled = style.is_some() || explode.is_some() || *whole_body || *allow_reserved;
        at.require(!is_placed && !is_styled, format_args!("how an argument is sent {MISPLACED}"));
    }
}
