//! Sends requests to the connection's upstream, with its credentials and to no other origin.

mod accounts;
mod breaker;
mod callers;
mod concurrency;
mod health;
mod interceptor;
mod link;
mod permit;
mod redirect;
mod retry;
mod shown;
pub mod trace;
mod warnings;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue};
use outrigger_catalog::{Catalog, manifest::Connection};
use outrigger_crds::{self as crds, KeyRef};
use outrigger_rest::{LoginPlan, Outgoing, Redactor, Redirect, Reply, UpstreamSettings};
use outrigger_spec::{Mounts, Secret};
use serde_json::{Map, Value};

pub use self::{
    accounts::{Accounts, Verdict},
    callers::{Upstreams, fingerprint},
    interceptor::{Interceptor, MockUpstream, Observer},
    retry::{Attempt, retry_after},
    shown::RedactedRequest,
    trace::{OpenHop, Trace},
};
use self::{
    breaker::Breaker, concurrency::Concurrency, health::Health, link::Link, redirect::RedirectChain,
    retry::Budget,
};
pub use crate::outbound::{CallOptions, Error};
use crate::{
    client::{self, SetUpError, body, proxy::Proxies},
    credential::OwnAccount,
    login::{Login, Session, Transport},
    outbound::{Repeat, Sent},
    sandbox::Sandbox,
    telemetry::AttemptStats,
};

#[derive(Clone)]
pub struct Upstream {
    pub settings: Arc<UpstreamSettings>,
    /// Zero for the connection's shared upstream. Each per-client or per-caller copy has a random ID.
    pub variant: u64,
    /// The spec and Secrets it was built from. Until they change, its pool, token and breaker are reused.
    made_from: Arc<(crds::Upstream, Vec<Option<Secret>>)>,
    link: Result<Arc<Link>, SetUpError>,
    pub caller_headers: HeaderMap,
    pub interceptor: Option<Arc<Interceptor>>,
    login: Option<Arc<Login<Self>>>,
    /// A login that reads `$account`, which runs only in the upstream of a person who has one.
    personal_login: Option<Arc<LoginPlan>>,
    pub account: Option<Arc<OwnAccount>>,
    concurrency: Arc<Concurrency>,
    retries: Arc<Budget>,
    breaker: Option<Arc<Breaker>>,
    health: Arc<Health>,
}

impl Upstream {
    pub fn reuse_or_new(
        before: Option<&Arc<Self>>,
        connection: &Connection,
        catalog: &Catalog,
        mounts: &Mounts,
        sandbox: &Arc<Sandbox>,
        interceptor: Option<&Arc<Interceptor>>,
    ) -> Arc<Self> {
        let fields = ["spec.upstream", "spec.wsdl.usernameToken", "spec.memberCaRef"];
        let is_own = |path: &str| fields.iter().any(|field| path.starts_with(field));
        let own = connection.references().into_iter().filter(|it| is_own(&it.path));
        let secrets = own.map(|it| mounts.secret(&KeyRef { name: it.name, key: it.key }).ok().cloned());
        let made_from = (connection.spec.upstream.clone(), secrets.collect());
        before.filter(|before| *before.made_from == made_from).cloned().unwrap_or_else(|| {
            let (mut settings, mut login) = (catalog.upstream.clone(), catalog.login.clone());
            if interceptor.is_some_and(|it| it.is_offline()) {
                (settings.auth, settings.proxy, settings.tls, login) = Default::default();
            }
            let same_service = before.filter(|before| before.settings.url.origin() == settings.url.origin());
            let concurrency = same_service.map(|before| before.concurrency.clone()).unwrap_or_default();
            concurrency.set_limit(settings.max_concurrent);
            Arc::new_cyclic(|this| Self {
                link: Proxies::new(settings.proxy.as_ref(), mounts)
                    .and_then(|it| Link::new(&settings, it, mounts))
                    .map(Arc::new),
                caller_headers: HeaderMap::new(),
                interceptor: interceptor.cloned(),
                personal_login: login.take_if(|plan| plan.reads_account()),
                login: login.map(|plan| Login::new(plan, sandbox.clone(), this.clone())),
                account: None,
                concurrency,
                retries: Arc::default(),
                breaker: settings.circuit_breaker.map(|settings| Breaker::new(settings).into()),
                health: Arc::default(),
                settings: settings.into(),
                variant: 0,
                made_from: made_from.into(),
            })
        })
    }

    /// A copy that points at a gateway's member. Members are in the cluster, so no egress proxy is used.
    pub fn at(&self, url: &str, mounts: &Mounts) -> Self {
        let mut settings = UpstreamSettings::clone(&self.settings);
        let parsed = url.parse().map(|url| settings.url = url).map_err(|_| SetUpError::Url);
        let link = parsed.and_then(|()| Link::new(&settings, Proxies::default(), mounts)).map(Arc::new);
        Self { link, settings: settings.into(), concurrency: Arc::default(), ..self.sibling() }
    }

    /// Why the upstream could not be set up, unless the reason is a missing Secret.
    pub fn problem(&self) -> Option<String> {
        let error = self.link.as_ref().err().filter(|error| !error.is_missing())?;
        Some(format!("spec.upstream: {error}"))
    }

    /// A redactor for every credential that was recently sent to this upstream.
    pub fn redactor(&self) -> Arc<Redactor> {
        self.link.as_ref().map(|link| link.credentials.redactor()).unwrap_or_default()
    }

    /// The value of `$secrets` in expressions.
    pub fn secrets(&self) -> Result<Map<String, Value>, Error> {
        let text = |secret: &Secret| String::from_utf8_lossy(secret.expose()).into();
        let named = self.link.as_ref().map_err(Clone::clone)?.named.iter();
        Ok(named.map(|(name, secret)| (name.clone(), text(secret))).collect())
    }

    /// The value of `$account` in expressions.
    pub fn account_values(&self) -> Map<String, Value> {
        self.account.as_ref().map(|account| account.values.clone()).unwrap_or_default()
    }

    /// The value of `$cookies` in expressions. Logs in first if there is no session yet.
    pub async fn cookies(&self) -> Result<Map<String, Value>, Error> {
        match &self.login {
            Some(login) => login.cookies().await,
            None if self.is_offline() => Ok(Map::new()),
            None => {
                let no_login =
                    || SetUpError::Caller("$cookies needs a login, and this caller has none".into());
                Err(self.link.clone().err().unwrap_or_else(no_login).into())
            }
        }
    }

    /// The caller's headers that are on the allowlist for forwarding to the upstream.
    pub fn forwarded<'a>(
        &'a self,
        sent: &'a HeaderMap,
    ) -> impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)> {
        let names = self.settings.forward_headers.iter();
        names.flat_map(|name| sent.get_all(name).iter().map(move |value| (name, value)))
    }

    /// Sends `request`, and retries until the outcome is final or no more attempts are allowed.
    /// `on_attempt` is called when an attempt has its permit.
    pub async fn exchange(
        self: &Arc<Self>,
        request: &Outgoing,
        options: CallOptions,
        tally: Option<&AttemptStats>,
        on_attempt: impl Fn(),
    ) -> Result<Reply, Error> {
        let attempt = || async {
            on_attempt();
            let mut counted = AttemptStats::attempt(tally);
            let ended = self.fetch_with_permit(request, options).await;
            counted.status = ended.as_ref().map_or_else(Error::answered, |reply| Some(reply.status));
            ended
        };
        let reply = self.retrying(options, attempt).await?;
        if let Some(login) = self.login.as_ref().filter(|_| reply.status.as_u16() < 400) {
            login.served(options.is_read.then_some(request));
        }
        Ok(reply)
    }

    /// Sends `request` and reads the whole answer.
    pub async fn fetch(&self, request: &Outgoing, options: CallOptions) -> Result<Reply, Error> {
        let Some(login) = &self.login else { return self.fetch_in(None, request, options).await };
        let has_sent = AtomicBool::new(false);
        let attempt = |session: Arc<Session>| {
            has_sent.store(true, Relaxed);
            async move { self.fetch_in(Some(&session), request, options).await }
        };
        let mut fetching = Box::pin(login.with_session(request, options.repeat(), attempt));
        let fetched = match options.bound(&mut fetching).await {
            Err(late) if !has_sent.load(Relaxed) => return Err(Error::Login(late.to_string())),
            Err(_) => options.once_sent().bound(fetching).await,
            in_time => in_time,
        };
        match fetched {
            // The upstream's own words say best why it refuses this request.
            Ok(Err(Error::Refused(reply))) if reply.status.is_client_error() => Ok(*reply),
            answer => answer?,
        }
    }

    /// Sends `request`, and follows redirects within the origin.
    pub async fn send(&self, request: &Outgoing, is_read: bool) -> Sent {
        let Some(login) = &self.login else {
            return self.follow(None, request, is_read, &mut RedirectChain::new(true)).await;
        };
        let attempt = |session: Arc<Session>| async move {
            let response =
                self.follow(Some(&session), request, is_read, &mut RedirectChain::new(true)).await?;
            session.check(response.status(), response.headers(), Default::default()).await.map(|()| response)
        };
        let repeat = Repeat { is_read, ..Repeat::default() };
        let response = Box::pin(login.with_session(request, repeat, attempt)).await?;
        // A read may be a health check, which usually needs no session and so proves nothing.
        if !is_read && response.status().is_success() {
            login.served(None);
        }
        Ok(response)
    }

    async fn send_on_link(&self, request: &Outgoing, is_read: bool) -> Sent {
        self.link.as_ref().map_err(Clone::clone)?.send(request, &self.caller_headers, is_read).await
    }
}

impl Transport for Upstream {
    fn without_caller(&self) -> Self {
        Self { caller_headers: HeaderMap::new(), ..self.clone() }
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    fn secrets(&self) -> Result<Map<String, Value>, Error> {
        Upstream::secrets(self)
    }

    fn account(&self) -> Map<String, Value> {
        self.account_values()
    }

    fn redactor(&self) -> Arc<Redactor> {
        Upstream::redactor(self)
    }

    fn redact_too(&self, secrets: impl IntoIterator<Item = Secret>) {
        if let Ok(link) = &self.link {
            link.credentials.remember(secrets);
        }
    }

    async fn fetch_in(
        &self,
        session: Option<&Session>,
        request: &Outgoing,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        let mut chain = RedirectChain::new(options.follows_redirects);
        let exchange = async {
            let (head, incoming) =
                self.follow(session, request, options.is_read, &mut chain).await?.into_parts();
            let body =
                body::read(incoming, &head.headers, options.body).await.map_err(client::Error::Body)?;
            OpenHop::add_body(&head.extensions, &body);
            if let Some(session) = session.filter(|_| !Redirect::is_status(head.status)) {
                Box::pin(session.check(head.status, &head.headers, body.clone())).await?;
            }
            Ok((head, body))
        };
        let answer = options.once_sent().bound(exchange).await.flatten();
        chain.end(answer, options.is_read)
    }

    async fn send_hop(&self, request: &Outgoing, is_read: bool) -> Sent {
        match &self.interceptor {
            Some(interceptor) => Box::pin(self.send_on(interceptor, request, is_read)).await,
            None => self.send_on_link(request, is_read).await,
        }
    }
}
