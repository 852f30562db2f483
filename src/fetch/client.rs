//! HTTP requests, with mirrors and retries. The client uses the system's proxies and certificates.

use std::io::Read;
use std::str::FromStr;
use std::time::Duration;

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header;
use reqwest::{Method, StatusCode};

use super::FetchError;
use super::headers::header;
use super::limits::{Limit, Limits, Patience};
use crate::sys::secrets::hide_credentials;
use crate::text_type::Invalid;

/// The size limit of a feed's reply, in MiB. NVIDIA's largest redistrib file has 60 KiB.
const MAX_FEED: u64 = 16;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// If a failing server asks for a longer pause than this, the request fails at once.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// The statuses from servers that do not support HEAD, or whose signed links work only for GET.
const NO_HEAD: [StatusCode; 3] = [
    StatusCode::FORBIDDEN,
    StatusCode::METHOD_NOT_ALLOWED,
    StatusCode::NOT_IMPLEMENTED,
];

/// A `--mirror FROM=TO` rule. Requests for URLs that start with FROM go to TO.
#[derive(Debug, Clone)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.split_once("=http") {
            Some((from, to)) if from.starts_with("http") => Ok(Self {
                from: from.trim_end_matches('/').to_owned(),
                to: format!("http{}", to.trim_end_matches('/')),
            }),
            _ => Err(Invalid::new(
                text,
                "a mirror",
                "write FROM=TO, where each side is the start of an http or https URL",
            )),
        }
    }
}

pub struct Client {
    http: reqwest::blocking::Client,
    mirrors: Vec<Mirror>,
    retries: u32,
    limits: Limits,
}

pub struct Document {
    pub text: String,
    /// The final URL, after any redirects.
    pub url: reqwest::Url,
    /// True if a Link header names a next page.
    pub continues: bool,
}

impl Client {
    /// Creates a client. `stall` is how long a server may send nothing before the request fails.
    pub fn new(
        mirrors: Vec<Mirror>,
        stall: Duration,
        retries: u32,
        patience: Patience,
    ) -> Result<Self, FetchError> {
        // The result is ignored, because the call fails only if a provider is already set.
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds much sooner than aws-lc"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let agent = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
        let http = reqwest::blocking::Client::builder()
            .user_agent(agent)
            .timeout(stall)
            .build();
        Ok(Self {
            http: http.map_err(|error| connection("HTTP", &error))?,
            mirrors,
            retries,
            limits: Limits::new(patience),
        })
    }

    /// Returns the URL that a request for `url` really goes to. The mirror with the longest matching prefix is used.
    pub fn locate(&self, url: &str) -> String {
        let matching = self
            .mirrors
            .iter()
            .filter_map(|mirror| Some((mirror, url.strip_prefix(&mirror.from)?)));
        matching
            .min_by_key(|(_, rest)| rest.len())
            .map_or(url.to_owned(), |(mirror, rest)| {
                format!("{}{rest}", mirror.to)
            })
    }

    pub fn document(&self, url: &str, token: Option<&str>) -> Result<Document, FetchError> {
        self.exchange(Method::GET, url, |request| {
            token.into_iter().fold(request, RequestBuilder::bearer_auth)
        })
    }

    /// Sends a request, with retries. The request must change nothing on the server, because it may be repeated.
    pub fn exchange(
        &self,
        method: Method,
        url: &str,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Document, FetchError> {
        self.retrying(|| {
            let response = self.send(method.clone(), url, &prepare)?;
            let continues = header(&response, &header::LINK)
                .is_some_and(|links| links.contains("rel=\"next\""));
            let final_url = response.url().clone();
            let mut body = Vec::new();
            response
                .take((MAX_FEED << 20) + 1)
                .read_to_end(&mut body)
                .map_err(|error| connection(url, &error))?;
            if body.len() as u64 > MAX_FEED << 20 {
                return Err(FetchError::bad_reply(
                    url,
                    format!("the reply is larger than the limit of {MAX_FEED} MiB"),
                ));
            }
            Ok(Document {
                text: String::from_utf8_lossy(&body).into_owned(),
                url: final_url,
                continues,
            })
        })
    }

    /// Checks that the file exists on the server. Returns the file's size, if the server reports it.
    pub fn head(&self, url: &str) -> Result<Option<u64>, FetchError> {
        let response = self.retrying(|| match self.send(Method::HEAD, url, |request| request) {
            Err(error) if error.has_status(&NO_HEAD) => self.send(Method::GET, url, |request| {
                request.header(header::RANGE, "bytes=0-0")
            }),
            response => response,
        })?;
        refuse_web_page(url, &response)?;
        let size = match ContentRange::of(&response) {
            Some(range) => Some(range.total),
            None if response.status() == StatusCode::PARTIAL_CONTENT => None,
            None => header(&response, &header::CONTENT_LENGTH).and_then(|size| size.parse().ok()),
        };
        Ok(size.filter(|size| *size > 0))
    }

    pub(super) fn send(
        &self,
        method: Method,
        url: &str,
        prepare: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, FetchError> {
        let located = self.locate(url);
        let shown = if located == url {
            hide_credentials(url)
        } else {
            hide_credentials(&format!("{url} (through the mirror {located})"))
        };
        if let Some(limit) = self.limits.in_force(url) {
            return Err(FetchError::RateLimited { url: shown, limit });
        }
        let response = prepare(self.http.request(method, located))
            .send()
            .map_err(|error| connection(&shown, &error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = header(&response, &header::RETRY_AFTER)
            .and_then(|s| s.parse().ok())
            .map(Duration::from_secs);
        if let Some(limit) = Limit::of(response) {
            self.limits.record(url, limit);
            return Err(FetchError::RateLimited { url: shown, limit });
        }
        Err(FetchError::Status {
            url: shown,
            status,
            retry_after,
        })
    }

    /// Calls `attempt` again after each temporary failure, with growing pauses.
    pub(super) fn retrying<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, FetchError>,
    ) -> Result<T, FetchError> {
        let mut pause = FIRST_PAUSE;
        for _ in 0..self.retries {
            let result = attempt();
            let wait = match &result {
                Err(FetchError::RateLimited { url, limit }) if self.limits.wait(url, limit) => {
                    continue;
                }
                Err(FetchError::Connection { .. }) => pause,
                Err(FetchError::Status {
                    status,
                    retry_after,
                    ..
                }) if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                    retry_after.unwrap_or(pause)
                }
                _ => return result,
            };
            if wait > MAX_PAUSE {
                return result;
            }
            std::thread::sleep(wait);
            pause = MAX_PAUSE.min(pause * 2);
        }
        attempt()
    }
}

/// The position in the file where a partial reply begins, and the size of the whole file.
#[derive(Clone, Copy)]
pub(super) struct ContentRange {
    pub start: u64,
    pub total: u64,
}

impl ContentRange {
    pub fn of(response: &Response) -> Option<Self> {
        let text = header(response, &header::CONTENT_RANGE)?.strip_prefix("bytes ")?;
        let range = Self {
            start: text.split_once('-')?.0.parse().ok()?,
            total: text.split_once('/')?.1.parse().ok()?,
        };
        (response.status() == StatusCode::PARTIAL_CONTENT).then_some(range)
    }
}

/// Fails if the reply is HTML. A login page or an error page with status 200 must not be mistaken for the archive.
pub(super) fn refuse_web_page(url: &str, response: &Response) -> Result<(), FetchError> {
    match header(response, &header::CONTENT_TYPE) {
        Some(kind) if kind.starts_with("text/html") => Err(FetchError::bad_reply(
            url,
            "the server sent a web page, not an archive",
        )),
        _ => Ok(()),
    }
}

/// Makes a connection error from the innermost cause, because the outer causes say nothing useful.
pub(super) fn connection(url: &str, error: &(dyn std::error::Error + 'static)) -> FetchError {
    let cause = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    FetchError::Connection {
        url: hide_credentials(url),
        cause: hide_credentials(&cause.to_string()),
    }
}
