//! HTTP requests and downloads, and the digests of downloaded files.

mod archive;
mod client;
mod download;
mod hashes;
mod headers;
mod limits;
mod transfer;
mod wanted;

pub use archive::{TextMember, is_archive};
pub use client::{Client, Mirror};
pub use download::{Downloader, Fetched, in_parallel};
pub use limits::{Limit, Patience};
pub use wanted::{DownloadMeter, Purpose, Supply, Wanted};

use std::time::Duration;

use reqwest::StatusCode;

use crate::gentoo::DistName;
use crate::sys::FsError;
use crate::sys::secrets::hide_credentials;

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
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    #[error("{url}: {limit}")]
    RateLimited { url: String, limit: Limit },
    #[error("{url}: {why}")]
    BadReply { url: String, why: String },
    #[error(
        "{name} from {url} is incomplete, or is not the kind of file that its name says: {cause}"
    )]
    Broken {
        name: DistName,
        url: String,
        cause: String,
    },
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
    fn bad_reply(url: &str, why: impl Into<String>) -> Self {
        Self::BadReply {
            url: hide_credentials(url),
            why: why.into(),
        }
    }

    pub fn has_status(&self, statuses: &[StatusCode]) -> bool {
        matches!(self, Self::Status { status, .. } if statuses.contains(status))
    }

    pub fn is_not_found(&self) -> bool {
        self.has_status(&[StatusCode::NOT_FOUND, StatusCode::GONE])
    }
}
