//! Builds an exchange's request. The upstream gets real values, never the placeholders that a caller sees.

use std::borrow::Cow;

use outrigger_jq::{Bindings, Expression};
use serde_json::{Map, Value};

use super::{Exchange, Purpose, host::Evaluator};
use crate::{
    input::Arguments,
    pagination::Position,
    request::{MASK, Outgoing, Secrecy},
    response::{Cause, Outcome},
};

pub(super) struct Built<'a> {
    pub request: Outgoing,
    /// The arguments that the response's expressions may see.
    pub args: Cow<'a, Arguments>,
    /// Whether the request contains a value that is hidden from the caller.
    pub has_hidden_values: bool,
    /// The position in a list that the body asks for.
    pub start: Option<Value>,
}

impl Exchange {
    /// `position` is that of a page, if it goes in an argument.
    pub(super) async fn build<'a>(
        &self,
        args: &'a Arguments,
        position: Option<&Position<'_>>,
        evaluator: Evaluator<'_>,
    ) -> Result<Built<'a>, Outcome> {
        let start = |request: &Outgoing, all: &Arguments| self.pagination.as_ref()?.given(request, all);
        let shown = self.build_with_credentials(args, position, evaluator).await;
        let Some(bindings) = evaluator.intact.filter(|_| self.builders().any(Expression::reads_steps)) else {
            let (request, args) = shown?;
            return Ok(Built { start: start(&request, &args), request, args, has_hidden_values: false });
        };
        let real = self.build_with_credentials(args, position, Evaluator { bindings, ..evaluator });
        match (Box::pin(real).await, shown) {
            (Ok((request, all)), shown) => {
                let has_hidden_values = !shown.is_ok_and(|(shown, _)| shown == request);
                Ok(Built {
                    start: start(&request, &all),
                    request,
                    args: Cow::Borrowed(args),
                    has_hidden_values,
                })
            }
            // Only the error from the filtered values is certain not to quote a hidden value.
            (Err(_), Err(error)) => Err(error),
            (Err(_), Ok(_)) => Err(Outcome::error(
                Cause::BadRequest,
                "The request could not be built from a value that this caller is not shown, so nothing was sent.",
            )),
        }
    }

    async fn build_with_credentials<'a>(
        &self,
        args: &'a Arguments,
        position: Option<&Position<'_>>,
        evaluator: Evaluator<'_>,
    ) -> Result<(Outgoing, Cow<'a, Arguments>), Outcome> {
        let reads_cookies = self.builders().any(Expression::reads_cookies);
        let reads_credentials = self.builders().any(Expression::reads_credentials);
        let secrets = reads_credentials.then(|| evaluator.host.secrets()).transpose()?;
        let account = reads_credentials.then(|| evaluator.host.account());
        let cookies = if reads_cookies { Some(evaluator.host.cookies().await?) } else { None };
        let (mut request, all) = self
            .build_from(args, position, evaluator, [&secrets, &account, &cookies].map(Option::as_ref))
            .await?;
        if !reads_credentials {
            return Ok((request, all));
        }
        request.secrecy = Secrecy::Withheld;
        if evaluator.host.displays_requests() {
            let masks = [secrets, account, cookies].map(|real| real.map(masked));
            if let Ok((shown, _)) =
                Box::pin(self.build_from(args, position, evaluator, masks.each_ref().map(Option::as_ref)))
                    .await
            {
                request.secrecy = Secrecy::Masked([request.clone(), shown].into());
            }
        }
        Ok((request, Cow::Owned(self.input.without_credentials(&all))))
    }

    async fn build_from<'a>(
        &self,
        args: &'a Arguments,
        position: Option<&Position<'_>>,
        evaluator: Evaluator<'_>,
        [secrets, account, cookies]: [Option<&Map<String, Value>>; 3],
    ) -> Result<(Outgoing, Cow<'a, Arguments>), Outcome> {
        let failed = |error: &dyn ToString| Outcome::error(Cause::BadRequest, error.to_string());
        let idempotency_key =
            self.sends_idempotency_key().then(|| evaluator.host.idempotency_key()).flatten();
        let bindings = Bindings { secrets, account, cookies, idempotency_key, ..evaluator.bindings };
        let evaluator = Evaluator { purpose: Purpose::Request, bindings, ..evaluator };
        let mut all = self.input.compute(args, &evaluator).await.map_err(|error| failed(&error))?;
        if let Some(position) = position {
            all = Cow::Owned(position.set_in(&all).map_err(|error| failed(&error))?);
        }
        let request =
            self.request.build(&self.input, &all, &evaluator).await.map_err(|error| failed(&error))?;
        Ok((request, all))
    }
}

fn masked(credentials: Map<String, Value>) -> Map<String, Value> {
    credentials.into_iter().map(|(name, _)| (name, MASK.into())).collect()
}
