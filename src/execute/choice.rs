//! The container image and the ::gentoo repository that a run has chosen.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::error::HostError;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Choice {
    /// The container image, or `None` if the run uses a root folder.
    pub image: Option<Image>,
    /// The image that contains ::gentoo. The value is `None` if ::gentoo is a folder, or is part of `image`.
    pub tree: Option<Image>,
    /// True if Portage has found that the image's own packages are too old for ::gentoo.
    pub is_outdated: bool,
    /// The errors of the pulls that failed. After such an error, the run uses an older image.
    pub failures: Vec<HostError>,
}

/// One exact container image. The image's name may later point to a different image.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    pub id: String,
    /// The name `REPOSITORY@DIGEST`, by which any machine can pull the image. An image that comes from no registry has
    /// no such name.
    pub by_digest: Option<String>,
    pub created: Option<SystemTime>,
    #[serde(skip)]
    pub has_tag: bool,
}
