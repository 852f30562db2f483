//! What Portage would merge for a build in some image. `execute/container/resolution.py` asks it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::gentoo::Digest;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Resolution {
    /// In Portage's order.
    pub merges: Vec<Merge>,
    /// The image's packages that a merge blocks, each as `category/name-version`.
    pub uninstalls: Vec<String>,
    /// CFLAGS and their like.
    pub settings: BTreeMap<String, String>,
    pub has_binary_host: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub cpv: String,
    pub repository: String,
    /// Of its ebuild, in the container.
    pub path: String,
    /// As package.use takes them.
    pub flags: Vec<String>,
    /// Of its ebuild, eclasses, files and distfiles.
    pub digest: Digest,
    /// The places of the earlier merges that it depends on.
    pub needs: Vec<usize>,
    pub distfiles: Vec<Download>,
    /// It fetches its sources while it unpacks.
    pub is_live: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Download {
    pub name: String,
    pub size: u64,
}

impl Merge {
    pub fn atom(&self) -> String {
        format!("={}::{}", self.cpv, self.repository)
    }

    pub fn download_size(&self) -> u64 {
        self.distfiles.iter().map(|file| file.size).sum()
    }
}

impl Resolution {
    /// The inputs of the overlay's ebuilds do not follow dependencies through another repository.
    pub fn reenters(&self, overlay: &str) -> bool {
        let is_ours = |merge: &Merge| merge.repository == overlay;
        let needs_ours = |merge: &Merge| merge.needs.iter().any(|at| is_ours(&self.merges[*at]));
        self.merges
            .iter()
            .any(|merge| !is_ours(merge) && needs_ours(merge))
    }
}
