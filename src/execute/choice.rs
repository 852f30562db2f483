//! The image and the tree that a run has chosen.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::error::HostError;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Choice {
    /// A root folder is no image, and gives `None`.
    pub image: Option<Image>,
    /// The image of the tree, unless the tree is a folder or is in `image`.
    pub tree: Option<Image>,
    /// Portage has found the image's own packages to be too old for the tree.
    pub is_outdated: bool,
    /// The pulls that failed, so that an older image was chosen.
    pub failures: Vec<HostError>,
}

/// One image, wherever its name may move later.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    pub id: String,
    /// `REPOSITORY@DIGEST`, by which any machine can pull it. An image with no registry has none.
    pub by_digest: Option<String>,
    pub created: Option<SystemTime>,
    #[serde(skip)]
    pub has_tag: bool,
}
