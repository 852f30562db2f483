//! Servers' rate limits: how long each lasts, and whether to wait for its end.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{HeaderName, RETRY_AFTER};

use super::headers::header;

/// GitHub asks for this pause when it names no time.
const UNNAMED_PAUSE: Duration = Duration::from_secs(60);
/// A later end than this is taken for a mistake of the server.
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
/// In bytes. The reason for a refusal is at the start of the reply.
const REASON_SIZE: u64 = 4096;

/// A server's refusal to take more requests for a while.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    status: StatusCode,
    until: SystemTime,
}

impl Limit {
    pub(super) fn of(response: Response) -> Option<Self> {
        let status = response.status();
        if ![StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS].contains(&status) {
            return None;
        }
        let now = SystemTime::now();
        let seconds = |name| Some(Duration::from_secs(header(&response, &name)?.parse().ok()?));
        let remaining = header(&response, &HeaderName::from_static("x-ratelimit-remaining"));
        let until_reset = (remaining == Some("0")).then(|| {
            let reset = seconds(HeaderName::from_static("x-ratelimit-reset"));
            let since_epoch = now.duration_since(UNIX_EPOCH).unwrap_or_default();
            // One second more allows for clocks that differ.
            reset.map_or(UNNAMED_PAUSE, |reset| {
                reset.saturating_sub(since_epoch).min(LONGEST) + Duration::from_secs(1)
            })
        });
        let named = seconds(RETRY_AFTER).max(until_reset);
        let pause = named.or_else(|| speaks_of_a_limit(response).then_some(UNNAMED_PAUSE))?;
        Some(Self {
            status,
            until: now + pause.min(LONGEST),
        })
    }

    fn left(&self) -> Duration {
        self.until
            .duration_since(SystemTime::now())
            .unwrap_or_default()
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let seconds = Duration::from_secs(self.left().as_secs_f64().round() as u64);
        write!(
            f,
            "the server's rate limit is reached ({}), and ends in {}, at {}",
            self.status,
            humantime::format_duration(seconds),
            humantime::format_rfc3339_seconds(self.until)
        )
    }
}

/// GitHub's secondary limits can come with no header.
fn speaks_of_a_limit(response: Response) -> bool {
    let mut reason = Vec::new();
    let _ = response.take(REASON_SIZE).read_to_end(&mut reason);
    String::from_utf8_lossy(&reason).contains("rate limit")
}

/// How long one command waits for rate limits, and how it tells the user.
pub struct Patience {
    /// All waits together take at most this long.
    pub total: Duration,
    pub announce: fn(&str),
}

/// The limits that one command has met. Its threads share them.
pub(super) struct Limits {
    patience: Patience,
    state: Mutex<State>,
}

struct State {
    by_host: BTreeMap<String, Limit>,
    waited: Duration,
    waiting_until: SystemTime,
}

impl Limits {
    pub fn new(patience: Patience) -> Self {
        Self {
            patience,
            state: Mutex::new(State {
                by_host: BTreeMap::new(),
                waited: Duration::ZERO,
                waiting_until: UNIX_EPOCH,
            }),
        }
    }

    /// GitHub may ban a client that goes on asking while a limit lasts.
    pub fn in_force(&self, url: &str) -> Option<Limit> {
        let limit = self.state().by_host.get(host(url)).copied();
        limit.filter(|limit| !limit.left().is_zero())
    }

    pub fn record(&self, url: &str, limit: Limit) {
        self.state().by_host.insert(host(url).to_owned(), limit);
    }

    /// Waits for the end of the limit if there is patience left for that, and returns whether it did.
    pub fn wait(&self, url: &str, limit: &Limit) -> bool {
        let mut state = self.state();
        // Time that another thread waits too counts once.
        let from = state.waiting_until.max(SystemTime::now());
        let more = limit.until.duration_since(from).unwrap_or_default();
        if state.waited + more > self.patience.total {
            return false;
        }
        state.waited += more;
        state.waiting_until = from + more;
        drop(state);
        if !more.is_zero() {
            (self.patience.announce)(&format!("waiting for {}: {limit}", host(url)));
        }
        std::thread::sleep(limit.left());
        true
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The result has the port, and no credentials.
fn host(url: &str) -> &str {
    let authority = url.split(['/', '?']).nth(2).unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}
