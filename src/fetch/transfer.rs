//! One attempt to download a file, or the rest of a file, from a server.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use reqwest::blocking::Response;
use reqwest::{Method, StatusCode, Version, header};

use super::client::{ContentRange, connection, refuse_web_page};
use super::headers::header;
use super::{Client, DownloadMeter, FetchError, Wanted, archive};
use crate::gentoo::DistEntry;
use crate::sys::At;
use crate::sys::secrets::hide_credentials;

pub(super) struct Transfer<'a> {
    pub client: &'a Client,
    pub progress: &'a dyn DownloadMeter,
    pub wanted: &'a Wanted<'a>,
    /// The file with the bytes that have arrived so far.
    pub partial: PathBuf,
    /// The file with the ETag or date that the server gave for the partial download.
    pub validator: PathBuf,
    /// True if the last attempt continued after the bytes of an earlier attempt.
    pub has_resumed: bool,
}

impl Transfer<'_> {
    pub fn run(&mut self) -> Result<DistEntry, FetchError> {
        let url = self.wanted.url;
        let partial = &self.partial;
        let mut response = self.request()?;
        refuse_web_page(url, &response)?;
        let expected_size = self.wanted.expected.as_ref().map(|expected| expected.size);
        if !marks_its_end(&response)
            && expected_size.is_none()
            && !archive::shows_its_end(self.wanted.name)
        {
            let why = "the server gives no length, so nothing shows that the file is complete; name its digest with --digests";
            return Err(FetchError::bad_reply(url, why));
        }

        let range = ContentRange::of(&response);
        let mut file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(partial)
            .at(partial)?;
        let mut hashes = self.wanted.hashes();
        self.has_resumed = range.is_some_and(|range| range.start > 0);
        if self.has_resumed {
            hashes.pull_all(&mut file).at(partial)?;
        } else {
            file.set_len(0).at(partial)?;
            std::fs::write(&self.validator, validator(&response)).at(&self.validator)?;
        }

        let total = match range {
            Some(range) => Some(range.total),
            None if marks_its_end(&response) => response.content_length(),
            None => expected_size,
        };
        let mut report = self.progress.start(self.wanted.name, total);
        loop {
            let (chunk, result) = hashes.pull(&mut response);
            file.write_all(&chunk).at(partial)?;
            result.map_err(|error| connection(url, &error))?;
            report(hashes.size());
            if chunk.is_empty() {
                break;
            }
        }
        match total {
            Some(total) if total > hashes.size() => Err(FetchError::Connection {
                url: hide_credentials(url),
                cause: format!("the server sent {} of {total} bytes", hashes.size()),
            }),
            _ => Ok(hashes.finish()),
        }
    }

    /// Requests the file. Asks for only the rest of `partial` if that is safe, which means that a digest or the
    /// server's validator would reveal a changed file.
    fn request(&self) -> Result<Response, FetchError> {
        let client = self.client;
        let url = self.wanted.url;
        let have = self.partial.metadata().map_or(0, |metadata| metadata.len());
        let validator = std::fs::read_to_string(&self.validator).unwrap_or_default();
        if have > 0 && (self.wanted.has_digest() || !validator.is_empty()) {
            let response = client.send(Method::GET, url, |request| {
                let request = request.header(header::RANGE, format!("bytes={have}-"));
                if validator.is_empty() {
                    request
                } else {
                    request.header(header::IF_RANGE, &validator)
                }
            });
            match response {
                Ok(response) if !goes_on_from(have, &response) => {}
                Err(error) if error.has_status(&[StatusCode::RANGE_NOT_SATISFIABLE]) => {}
                response => return response,
            }
        }
        let response = client.send(Method::GET, url, |request| request)?;
        if !goes_on_from(0, &response) {
            return Err(FetchError::bad_reply(
                url,
                format!(
                    "the server answers {}, but does not send the whole file",
                    response.status()
                ),
            ));
        }
        Ok(response)
    }
}

/// Checks whether a truncated reply would be noticed. Before HTTP/2, a reply with neither a length nor chunks simply
/// ends when the connection closes.
fn marks_its_end(response: &Response) -> bool {
    response.content_length().is_some()
        || ContentRange::of(response).is_some()
        || header(response, &header::TRANSFER_ENCODING).is_some()
        || response.version() >= Version::HTTP_2
}

/// Checks whether the reply continues from `position`. A reply with the whole file is fine for any `position`.
fn goes_on_from(position: u64, response: &Response) -> bool {
    match ContentRange::of(response) {
        Some(range) => range.start == position,
        None => response.status() != StatusCode::PARTIAL_CONTENT,
    }
}

fn validator(response: &Response) -> &str {
    let strong_tag = header(response, &header::ETAG).filter(|tag| !tag.starts_with("W/"));
    strong_tag
        .or(header(response, &header::LAST_MODIFIED))
        .unwrap_or_default()
}
