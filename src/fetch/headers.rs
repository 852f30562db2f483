//! Reads the headers of an HTTP reply.

use reqwest::blocking::Response;
use reqwest::header::HeaderName;

pub(super) fn header<'a>(response: &'a Response, name: &HeaderName) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
