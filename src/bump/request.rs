//! The user's options for `bump`.

use crate::fetch::Downloader;
use crate::gentoo::Version;
use crate::upstream::Digests;

pub struct Request<'a> {
    pub to: Option<&'a Version>,
    pub digests: Option<&'a Digests>,
    /// Names of distfiles, or tags, whose new contents are trusted.
    pub accept: &'a [String],
    /// If this is true, a new release whose archive is missing from the server is passed over, and causes no error.
    pub waits_for_archives: bool,
    pub downloader: &'a Downloader<'a>,
}

impl Request<'_> {
    pub(super) fn accepts(&self, name: &str) -> bool {
        self.accept.iter().any(|accepted| accepted == name)
    }
}
