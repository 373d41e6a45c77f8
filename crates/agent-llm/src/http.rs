//! One POST and its streamed answer, within deadlines.

mod body;

use std::collections::HashMap;
use std::error::Error;
use std::iter;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::RwLock;
use reqwest::header::{HeaderMap, SERVER};
use reqwest::{Response, redirect, retry};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};

pub(crate) use self::body::Body;
use crate::fault::{Fault, Rejection};
use crate::reply::Reader;
use crate::route::Route;

/// How much of an error's body is read.
const ERROR_BYTES: usize = 64 * 1024;
/// How long the end of a body may trail its last event before the connection is given up.
const LINGER: Duration = Duration::from_millis(200);
/// More calls than this at once take memory and gain nothing against a provider's rate limits.
const OPEN_CALLS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) connect: Duration,
    pub(crate) idle: Duration,
    pub(crate) call: Duration,
    pub(crate) open_calls: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connect: Duration::from_secs(15),
            idle: Duration::from_secs(300),
            call: Duration::from_secs(3600),
            // A third for calls, a third for idle connections, and a third for everything else.
            open_calls: open_file_limit().map_or(OPEN_CALLS, |files| OPEN_CALLS.min(files / 3)),
        }
    }
}

#[cfg(unix)]
fn open_file_limit() -> Option<usize> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current?.try_into().ok()
}

#[cfg(not(unix))]
fn open_file_limit() -> Option<usize> {
    None
}

pub(crate) struct Http {
    limits: Limits,
    turns: Semaphore,
    /// Each is made on first use.
    pools: RwLock<HashMap<PoolKind, reqwest::Client>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PoolKind {
    loopback: bool,
    tls: bool,
    reuse: bool,
}

impl Http {
    pub(crate) fn new(limits: Limits) -> Self {
        let turns = Semaphore::new(limits.open_calls.clamp(1, Semaphore::MAX_PERMITS));
        Self { limits, turns, pools: RwLock::default() }
    }

    /// Waits until another call may be opened. Hold the result for as long as it is.
    pub(crate) async fn wait_turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    /// Sends `body`, and feeds the answer to `reader` until either has had enough.
    pub(crate) async fn post(
        &self,
        route: &Route,
        headers: HeaderMap,
        body: Body,
        reader: &mut Reader<'_>,
    ) -> Result<(), Fault> {
        let request = self.pool(route)?.post(route.url.clone()).headers(headers);
        let started = Instant::now();
        let mut response =
            self.step(started, request.body(reqwest::Body::wrap(body)).send()).await?;
        // llama.cpp hangs up after a stream, though it promised keep-alive. A request that raced
        // with that would be lost, and resending it here would be a second attempt.
        if response.headers().get(SERVER).is_some_and(|server| server == "llama.cpp") {
            route.hangs_up.store(true, Relaxed);
        }
        if !response.status().is_success() {
            return Err(self.rejection(started, response).await);
        }
        while let Some(bytes) = self.step(started, response.chunk()).await? {
            reader.feed(&bytes)?;
            if reader.has_ended() {
                // A connection is used again only if its body was read to the end.
                let rest = async { while let Ok(Some(_)) = response.chunk().await {} };
                timeout(LINGER, rest).await.ok();
                break;
            }
        }
        Ok(())
    }

    /// Waits for the server, within the deadlines of a call that began at `started`.
    async fn step<T>(
        &self,
        started: Instant,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Fault> {
        let Limits { idle, call, .. } = self.limits;
        let left = call.checked_sub(started.elapsed()).ok_or(Fault::Overtime(call))?;
        match timeout(idle.min(left), step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_connect() => Err(Fault::Unreachable(causes(error))),
            Ok(Err(error)) => Err(Fault::Broken(causes(error))),
            Err(_) if idle <= left => Err(Fault::Stalled(idle)),
            Err(_) => Err(Fault::Overtime(call)),
        }
    }

    async fn rejection(&self, started: Instant, mut response: Response) -> Fault {
        let mut body = Vec::new();
        // The status is news enough if the body breaks off.
        while body.len() < ERROR_BYTES
            && let Ok(Some(bytes)) = self.step(started, response.chunk()).await
        {
            body.extend_from_slice(&bytes);
        }
        let body = String::from_utf8_lossy(&body);
        Rejection::of_response(response.status().as_u16(), response.headers(), &body).into()
    }

    fn pool(&self, route: &Route) -> Result<reqwest::Client, Fault> {
        let kind = PoolKind {
            loopback: route.endpoint.loopback,
            tls: route.url.scheme() == "https",
            reuse: !route.hangs_up.load(Relaxed),
        };
        if let Some(pool) = self.pools.read().get(&kind) {
            return Ok(pool.clone());
        }
        let pool = self.new_pool(kind).map_err(|error| Fault::Unreachable(causes(error)))?;
        Ok(self.pools.write().entry(kind).or_insert(pool).clone())
    }

    fn new_pool(&self, kind: PoolKind) -> reqwest::Result<reqwest::Client> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("belay/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key and the conversation to wherever it points.
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(self.limits.connect)
            .pool_max_idle_per_host(if kind.reuse { self.limits.open_calls } else { 0 });
        if kind.loopback {
            // A proxy's loopback is not this machine's.
            builder = builder.no_proxy();
        }
        if !kind.tls && (kind.loopback || !proxy_uses_tls()) {
            // Reading the system's certificates takes longer than a whole local call.
            builder = builder.tls_certs_only([]);
        }
        builder.build()
    }
}

fn proxy_uses_tls() -> bool {
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    variables.iter().any(|name| std::env::var(name).is_ok_and(|url| url.starts_with("https:")))
}

/// The two innermost causes: the outer ones say only that a request failed.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let chain: Vec<_> = chain.map(ToString::to_string).collect();
    chain[chain.len().saturating_sub(2)..].join(": ")
}
