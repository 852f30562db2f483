//! Tracks how long each server's rate limit lasts, and decides whether to wait for its end.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{HeaderName, RETRY_AFTER};

use super::headers::header;

/// The pause that GitHub's rules ask for when a reply names no time.
const UNNAMED_PAUSE: Duration = Duration::from_secs(60);
/// The longest pause that is believed. A longer pause is treated as the server's mistake, and is cut to this length.
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
/// The number of bytes that are read from a refusal. The reason is at the start of the reply.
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
            // The extra second allows for a difference between the server's clock and this machine's clock.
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

/// Looks for a rate limit in the reply's body, because GitHub's secondary limits can come with no header.
fn speaks_of_a_limit(response: Response) -> bool {
    let mut reason = Vec::new();
    let _ = response.take(REASON_SIZE).read_to_end(&mut reason);
    String::from_utf8_lossy(&reason).contains("rate limit")
}

/// The time that one command may wait for rate limits, and the function that reports a wait to the user.
pub struct Patience {
    /// All waits together take at most this long.
    pub total: Duration,
    pub announce: fn(&str),
}

/// The rate limits that one command has met. All threads of the command share them.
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

    /// Returns the active limit of the URL's host, if any. GitHub may ban a client that keeps asking during a limit.
    pub fn in_force(&self, url: &str) -> Option<Limit> {
        let limit = self.state().by_host.get(host(url)).copied();
        limit.filter(|limit| !limit.left().is_zero())
    }

    pub fn record(&self, url: &str, limit: Limit) {
        self.state().by_host.insert(host(url).to_owned(), limit);
    }

    /// Waits for the end of the limit, unless that would exceed the total waiting time. Returns whether it waited.
    pub fn wait(&self, url: &str, limit: &Limit) -> bool {
        let mut state = self.state();
        // When several threads wait at the same time, that time counts only once.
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

/// Returns the URL's host with its port, and without credentials.
fn host(url: &str) -> &str {
    let authority = url.split(['/', '?']).nth(2).unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}
