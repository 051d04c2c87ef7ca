//! Compiles and runs `upstream.auth.login`, which opens a session with the upstream.

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use outrigger_crds as crds;
use outrigger_formats::json;
use outrigger_jq::{Bindings, Evaluate, Expression, InScope, Job, Output};
use outrigger_spec::{Field, header::configurable};
use serde_json::{Map, Value};

use crate::{
    plan::{Host, Plan},
    response::{Content, Reply, Shaping},
    settings::{Auth, UpstreamSettings},
};

pub struct LoginPlan {
    plan: Plan,
    headers: Vec<(HeaderName, Expression)>,
    expired_when: Option<Expression>,
}

/// The values that the steps of one login gave.
#[derive(Default)]
pub struct LoginValues(Vec<(String, String)>);

impl LoginPlan {
    pub fn compile(spec: &crds::LoginAuth, upstream: &UpstreamSettings, at: &Field<'_>) -> Option<Self> {
        let steps = Vec::from_iter(spec.steps.iter().map(|step| step.name.as_str()));
        let secrets = Vec::from_iter(upstream.secrets.keys().cloned());
        let (secrets, account) = (Some(&secrets[..]), Some(&upstream.account_names[..]));
        let in_scope =
            InScope { earlier_steps: &steps, secrets, account, has_cookies: true, ..InScope::default() };
        let expression = |field: &str, source: &str, in_scope| {
            at.field(field).check(Expression::named(field, source)).inspect(|it| it.check(in_scope, at))
        };
        let headers = spec.headers.iter().filter_map(|(name, source)| {
            let field = format!("headers.{name}");
            at.field(&field).check(configurable(name)).zip(expression(&field, source, in_scope))
        });
        let headers: Vec<_> = headers.collect();
        let expired_when =
            spec.expired_when.as_ref().and_then(|it| expression("expiredWhen", it, InScope::default()));
        // The login's own steps may set the headers that the login adds to later calls.
        let upstream = UpstreamSettings { auth: Some(Auth::Login(Vec::new())), ..upstream.clone() };
        let plan = Plan::of_login(&spec.steps, &upstream, at)?;
        let mut own = headers.iter().map(|(_, it)| it).chain(&expired_when);
        let is_personal = plan.reads_caller() || own.any(Expression::reads_caller);
        at.require(!is_personal, "cannot use $caller, since its session serves many; use upstream.headers");
        Some(Self { plan, headers, expired_when })
    }

    /// Whether this is each person's own login.
    pub fn reads_account(&self) -> bool {
        self.plan.reads_account() || self.headers.iter().any(|(_, expression)| expression.reads_account())
    }

    pub async fn run(&self, host: &dyn Host) -> Result<LoginValues, String> {
        self.plan.values(host).await.map(LoginValues).map_err(|outcome| match outcome.content {
            Content::Text { text, .. } => text.replacen(" No step had written before it.", "", 1),
            Content::Binary { mime, .. } => mime,
        })
    }

    /// The headers for a later call. Null values are omitted, and non-constant values are marked sensitive.
    pub async fn headers(
        &self,
        values: &LoginValues,
        [secrets, account, cookies]: [&Map<String, Value>; 3],
        evaluator: &impl Evaluate,
    ) -> Result<HeaderMap, String> {
        let steps = Vec::from_iter(values.0.iter().map(|(name, json)| (name.as_str(), json.clone())));
        let [secrets, account, cookies] = [secrets, account, cookies].map(Some);
        let bindings = Bindings { steps: &steps, secrets, account, cookies, ..Bindings::default() };
        let (mut headers, no_args) = (HeaderMap::new(), Map::new());
        for (name, expression) in &self.headers {
            // The expression's error may quote a token, so it is not reported.
            let failed = || format!("login.headers.{name} gave no text that a header can hold");
            let job = Job { bindings, ..Job::new(std::slice::from_ref(&expression), "null", &no_args) };
            let Ok(Output::Values(json)) = evaluator.evaluate(job).await else { return Err(failed()) };
            let mut value = match json::parse(&json.concat()) {
                Ok(Value::Null) => continue,
                Ok(Value::String(text)) => HeaderValue::try_from(text).map_err(|_| failed())?,
                Ok(Value::Number(number)) => HeaderValue::try_from(number.as_str()).map_err(|_| failed())?,
                _ => return Err(failed()),
            };
            value.set_sensitive(!expression.is_constant());
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Whether `reply` shows that the session has expired. If `expiredWhen` fails, the result is false.
    pub async fn has_expired(&self, reply: &Reply, evaluator: &impl Evaluate) -> bool {
        let Some(expired_when) = &self.expired_when else { return reply.status == StatusCode::UNAUTHORIZED };
        let body = Shaping::small_body_as_json(reply).unwrap_or_else(|| "null".into());
        let no_args = Map::new();
        let job = Job {
            guard: Some(expired_when),
            reply: Some((reply.status, &reply.headers)),
            ..Job::new(&[], &body, &no_args)
        };
        matches!(evaluator.evaluate(job).await, Ok(Output::Caught(_)))
    }
}
