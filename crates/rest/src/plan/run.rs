//! Runs a plan's steps in order. No write is repeated.

use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, stream};
use outrigger_crds::Effect;
use outrigger_formats::{excerpt, json, json::read};
use outrigger_jq::{Bindings, Evaluate, Expression, Job, Output};
use outrigger_policy::{MASKED, RecordCounts, Screen, Withheld};

use super::{
    Host, Kind, Plan, Purpose,
    host::Evaluator,
    journal::{Items, Journal, prefixed},
    ownership,
    sender::Usage,
    step::Step,
    values::{StepValue, StepValues},
};
use crate::{
    input::{Arguments, Input},
    masking::Masking,
    response::{Cause, Content, Fetched, Outcome, Reply, Scope, Shaping, Summary},
};

const MAX_ITEMS: usize = 100;
const READS_AT_ONCE: usize = 8;

/// The state of a running plan.
struct Run<'a> {
    host: &'a dyn Host,
    args: &'a Arguments,
    usage: Usage,
    values: StepValues<'a>,
}

/// What the steps so far have done.
struct Progress<'a> {
    journal: Journal,
    reads: Vec<(&'a Step, RecordCounts)>,
    /// The last response without its body, and the reason if that body is withheld.
    last: (Reply, Option<Withheld>),
}

impl Plan {
    pub async fn run(&self, args: &Arguments, host: &dyn Host) -> Outcome {
        match &self.0 {
            Kind::Request(exchange) => {
                let fetched = exchange.fetch(args, evaluator(host), &Usage::default()).await;
                exchange.shaping.check_room_for_notices(fetched.outcome)
            }
            Kind::Steps { steps, input, shaping } => {
                shaping.check_room_for_notices(Box::pin(run_steps(steps, input, shaping, args, host)).await.0)
            }
        }
    }

    /// Each step's value as JSON, for a plan that takes no arguments.
    pub(crate) async fn values(&self, host: &dyn Host) -> Result<Vec<(String, String)>, Outcome> {
        let Kind::Steps { steps, input, shaping } = &self.0 else { return Ok(Vec::new()) };
        let (outcome, values) = run_steps(steps, input, shaping, &Arguments::default(), host).await;
        if outcome.is_error() { Err(outcome) } else { Ok(values) }
    }
}

fn evaluator(host: &dyn Host) -> Evaluator<'_> {
    Evaluator { host, purpose: Purpose::Answer, args: None, bindings: Bindings::default(), intact: None }
}

async fn run_steps(
    steps: &[Step],
    input: &Input,
    shaping: &Shaping,
    args: &Arguments,
    host: &dyn Host,
) -> (Outcome, Vec<(String, String)>) {
    let journal = Journal::new(steps);
    let args = match input.compute(args, &Evaluator { purpose: Purpose::Request, ..evaluator(host) }).await {
        Ok(args) => args,
        Err(error) => {
            return (journal.append_to(Outcome::error(Cause::BadRequest, error.to_string())), Vec::new());
        }
    };
    let mut run = Run { host, args: &args, usage: Usage::default(), values: StepValues::default() };
    let mut progress = Progress { journal, reads: Vec::new(), last: Default::default() };
    let outcome = run.all(steps, shaping, &mut progress).await;
    (progress.journal.append_to(outcome), run.values.into_shown())
}

impl<'a> Run<'a> {
    async fn all(&mut self, steps: &'a [Step], shaping: &Shaping, progress: &mut Progress<'a>) -> Outcome {
        for step in steps {
            self.host.begin_step(&step.name, &progress.journal.writes);
            progress.last = Default::default();
            match self.step(step, progress).await {
                Ok(value) => {
                    self.host.end_step(&step.name, Ok(&value.shown));
                    self.values.push(&step.name, value);
                }
                Err(outcome) => {
                    self.host.end_step(&step.name, Err(&outcome));
                    if !outcome.is_error() && !self.host.is_dry_run() {
                        return outcome;
                    }
                    return progress.journal.failure(&format!("Step {}", step.name), outcome);
                }
            }
        }
        let result = self.result(shaping, progress).await;
        let has_written_last = steps.last().is_some_and(|step| step.exchange.effect != Effect::Read);
        result.unwrap_or_else(|failure| {
            if has_written_last && failure.summary.cause == Some(Cause::UpstreamError) {
                // The write's response turned out to report an error.
                progress.journal.summary.mark_unconfirmed();
            }
            progress.journal.failure("Every step ran, but the result", failure)
        })
    }

    /// Turns the last step's value into the tool's result.
    async fn result(&self, shaping: &Shaping, progress: &Progress<'_>) -> Result<Outcome, Outcome> {
        let ((reply, withheld), [shown, real]) = (&progress.last, self.values.last());
        let evaluator = self.evaluator(None);
        let scope = Scope { reply, args: self.args, evaluator: &evaluator };
        let revealing = evaluator.revealing(false).unwrap_or(evaluator);
        let guard = shaping.error_when.as_ref();
        if let Err(failure) = scope.with(&revealing).run(guard, &[], real).await {
            // The error message may quote only the filtered value.
            scope.run(guard.filter(|_| withheld.is_none()), &[], shown).await?;
            return Err(Outcome::from(failure).without_details());
        }
        match withheld.as_ref().filter(|_| shaping.reads_input()) {
            Some(why) => {
                let summary = Summary { write: progress.journal.summary.write, ..Summary::default() };
                let mut outcome = shaping.withheld_write(summary, why);
                // The step's own notice already gives the reason.
                outcome.summary.notices.clear();
                Ok(outcome)
            }
            None => Ok(shaping.finish(&scope, shown.into()).await?),
        }
    }

    /// The step's value, or else the outcome that ends the call.
    async fn step(&self, step: &'a Step, progress: &mut Progress<'a>) -> Result<StepValue, Outcome> {
        if !self.holds(step.when.as_ref().filter(|when| !when.reads_item()), None).await? {
            progress.journal.skipped(step);
            return match step.exchange.shaping.is_step_value {
                true => Ok(StepValue::new("null".into(), None)),
                false => Err(Outcome::text("null".into(), "application/json")),
            };
        }
        if let Some(for_each) = &step.for_each {
            return self.each(step, for_each, progress).await;
        }
        self.check_ownership(step, progress)?;
        let (mut fetched, value) = self.fetch(step, None).await;
        progress.note(step, &mut fetched);
        let Some(value) = value else { return Err(fetched.outcome) };
        progress.journal.wrote(step, fetched.outcome.summary.write);
        progress.last = (fetched.head, fetched.withheld);
        Ok(value)
    }

    async fn each(
        &self,
        step: &'a Step,
        for_each: &Expression,
        progress: &mut Progress<'a>,
    ) -> Result<StepValue, Outcome> {
        let all = self.items(for_each).await?;
        let (mut chosen, mut account) = (Vec::new(), Items { total: all.len(), ..Items::default() });
        for (number, item) in (1..).zip(&all) {
            match self.holds(step.when.as_ref().filter(|when| when.reads_item()), Some(item)).await? {
                true => chosen.push((number, item)),
                false => account.skipped.push(number),
            }
        }
        if !chosen.is_empty() {
            self.check_ownership(step, progress)?;
        }
        let fetches = Vec::from_iter(chosen.iter().map(|(_, item)| self.fetch(step, Some(item))));
        let at_once = if step.exchange.effect == Effect::Read { READS_AT_ONCE } else { 1 };
        let (mut results, mut values, mut failure) =
            (stream::iter(fetches).buffered(at_once), Vec::new(), None);
        while let Some((mut fetched, value)) = results.next().await {
            let number = chosen[values.len()].0;
            progress.note(step, &mut fetched);
            let Some(value) = value else {
                failure = Some(prefixed(&format!("On item {number} of {}: ", all.len()), fetched.outcome));
                break;
            };
            account.writes.extend(fetched.outcome.summary.write.map(|write| (number, write)));
            values.push(value);
        }
        progress.journal.wrote_items(step, &account);
        failure.map_or_else(|| Ok(StepValue::array(&values)), Err)
    }

    fn check_ownership(&self, step: &Step, progress: &Progress<'_>) -> Result<(), Outcome> {
        match step.exchange.effect != Effect::Read && self.host.screen().is_some_and(Screen::drops_records) {
            true => ownership::check(step, &progress.reads),
            false => Ok(()),
        }
    }

    /// Evaluates `forEach` to the full list of items, before any request is sent for them.
    async fn items(&self, for_each: &Expression) -> Result<Vec<StepValue>, Outcome> {
        let (shown, real) = self.evaluate(for_each, None, None).await?;
        let split = |json| read::items(json).into_iter().flatten();
        let count = split(&real).count();
        if count > MAX_ITEMS {
            let message = format!("forEach gave {count} items, and may give {MAX_ITEMS}. Narrow the call.");
            return Err(Outcome::error(Cause::TooLarge, message));
        }
        // If the two lists differ in length, their items cannot be paired, so each is shown as masked.
        let mut shown = shown.as_deref().filter(|it| split(it).count() == count).into_iter().flat_map(split);
        let mut next_shown = || shown.next().map_or_else(|| json::string(MASKED), String::from);
        Ok(split(&real).map(|item| StepValue::new(next_shown(), Some(item.into()))).collect())
    }

    /// Runs the step for one item, polling until `until` holds. Without a value, the outcome ends the call.
    async fn fetch(&self, step: &Step, item: Option<&StepValue>) -> (Fetched, Option<StepValue>) {
        loop {
            let mut fetched = step.exchange.fetch(self.args, self.evaluator(item), &self.usage).await;
            if fetched.outcome.is_error() || self.host.is_dry_run() || !step.exchange.shaping.is_step_value {
                return (fetched, None);
            }
            match self.settle(step, item, &mut fetched).await {
                Ok(None) => {}
                Ok(value) => return (fetched, value),
                Err(Outcome { content, summary, .. }) => {
                    (fetched.outcome.content, fetched.outcome.summary.cause) = (content, summary.cause);
                    return (fetched, None);
                }
            }
        }
    }

    /// Takes the value out of `fetched`. If `until` is not met, waits and returns `None` to poll again.
    async fn settle(
        &self,
        step: &Step,
        item: Option<&StepValue>,
        fetched: &mut Fetched,
    ) -> Result<Option<StepValue>, Outcome> {
        let json = match &mut fetched.outcome.content {
            _ if fetched.withheld.is_some() => "null".into(),
            Content::Text { text, mime } if mime == "application/json" => std::mem::take(text),
            Content::Text { text, .. } => json::string(text),
            Content::Binary { mime, .. } => {
                let message = format!(
                    "The upstream accepted the request, but its answer is {mime}, which cannot be a step's value."
                );
                return Err(Outcome::error(Cause::BadAnswer, message));
            }
        };
        let value = match (self.host.redacted(&json), fetched.intact.take()) {
            (Some(clean), intact) => StepValue::new(clean, intact.or(Some(json))),
            (None, intact) => StepValue::new(json, intact),
        };
        if let Some((condition, every)) = &step.until
            && !is_true(&self.evaluate(condition, item, Some((&value, &fetched.head))).await?.1)
        {
            let waited = self.host.pause(&step.name, *every).await;
            waited.map_err(|late| {
                prefixed(&format!("Its value was still {}. ", excerpt(&value.shown, 500)), late)
            })?;
            return Ok(None);
        }
        self.check_room(self.usage.held.fetch_add(value.bytes(), Relaxed) + value.bytes())?;
        Ok(Some(value))
    }

    fn check_room(&self, held: usize) -> Result<(), Outcome> {
        let limit = self.host.max_bytes();
        if held > limit {
            let message = format!(
                "The upstream accepted the request, but the steps' values come to more than {limit} bytes. \
                 Narrow the call."
            );
            return Err(Outcome::error(Cause::TooLarge, message));
        }
        self.host.hold(held)
    }

    async fn holds(&self, condition: Option<&Expression>, item: Option<&StepValue>) -> Result<bool, Outcome> {
        let Some(condition) = condition else { return Ok(true) };
        Ok(is_true(&self.evaluate(condition, item, None).await?.1))
    }

    /// Evaluates `expression` on a response, or else on the arguments. Returns its value on the filtered
    /// data, if that evaluation succeeds, and its value on the unfiltered data.
    async fn evaluate(
        &self,
        expression: &Expression,
        item: Option<&StepValue>,
        answer: Option<(&StepValue, &Reply)>,
    ) -> Result<(Option<String>, String), Outcome> {
        let (args, (input, reply)) =
            (serde_json::to_string(&**self.args).unwrap_or_default(), answer.unzip());
        let run = async |evaluator: Evaluator<'_>, input: Option<&str>| {
            let job = Job {
                reply: reply.map(|reply| (reply.status, &reply.headers)),
                ..Job::new(std::slice::from_ref(&expression), input.unwrap_or(&args), self.args)
            };
            match evaluator.evaluate(job).await {
                Ok(Output::Values(values)) => Ok(values.concat()),
                Ok(Output::Caught(value)) => Ok(value),
                Err(error) => Err(Outcome::error(Cause::BadAnswer, error.to_string())),
            }
        };
        let evaluator = self.evaluator(item);
        let shown = run(evaluator, input.map(|it| &*it.shown)).await;
        let Some(revealing) = evaluator.revealing(input.is_some_and(|it| it.intact.is_some())) else {
            return shown.map(|value| (Some(value.clone()), value));
        };
        match (run(revealing, input.map(StepValue::real)).await, shown) {
            (Ok(real), shown) => Ok((shown.ok(), real)),
            (Err(_), Err(error)) => Err(error),
            (Err(error), Ok(_)) => Err(error.without_details()),
        }
    }

    fn evaluator<'e>(&'e self, item: Option<&'e StepValue>) -> Evaluator<'e> {
        let (bindings, intact) = self.values.bindings(item);
        Evaluator { args: Some(self.args), bindings, intact, ..evaluator(self.host) }
    }
}

impl<'a> Progress<'a> {
    fn note(&mut self, step: &'a Step, fetched: &mut Fetched) {
        self.journal.note(step, &mut fetched.outcome);
        self.reads.extend((step.exchange.effect == Effect::Read).then_some((step, fetched.records)));
    }
}

fn is_true(json: &str) -> bool {
    !matches!(json, "null" | "false")
}
