//! HTTP, and the digests of what it brings.

mod client;
mod download;
mod hashes;

pub use client::{Client, Mirror};
pub use download::{Downloader, Progress, Wanted};

use std::time::Duration;

use crate::gentoo::DistName;
use crate::sys::FsError;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("a distfile is fetch-restricted: download it from {url}, and save it as {}", path.display())]
    Restricted {
        url: String,
        path: std::path::PathBuf,
    },
    #[error("{url}: {cause}")]
    Connection { url: String, cause: String },
    #[error("{url} answers {status}")]
    Status {
        url: String,
        status: reqwest::StatusCode,
        retry_after: Option<Duration>,
    },
    #[error("{url}: the rate limit is used up; wait, or set GITHUB_TOKEN")]
    RateLimited { url: String },
    #[error("{url}: {why}")]
    BadReply { url: String, why: String },
    #[error("{name} from {url} is not the expected file: {conflict}")]
    Mismatch {
        name: DistName,
        url: String,
        conflict: String,
    },
    #[error(transparent)]
    Disk(#[from] FsError),
}

impl FetchError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Status { status, .. } if status.as_u16() == 404)
    }
}
