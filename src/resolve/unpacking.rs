//! The tools and the eclass that an ebuild needs to unpack its archives, beyond the default phase and
//! the tools that every system has.

use std::collections::BTreeSet;

use super::archives::{Archive, atom};
use crate::gentoo::{Dep, DepTree, FlagTest};
use crate::spec::Dependency;

/// The eclass that unpacks the kinds of archive that Portage skips.
pub(super) const ECLASS: &str = "more-archives";

struct Kind {
    suffix: &'static str,
    tool: Option<&'static str>,
    /// True if Portage's `unpack` skips such a file without an error.
    is_skipped: bool,
}

const UNZIP: &str = "app-arch/unzip";
const ZSTD: &str = "app-arch/zstd";

/// The kinds of archive that need a tool or the eclass. The other kinds that `fetch/archive.rs` reads need neither.
#[rustfmt::skip]
const KINDS: [Kind; 5] = [
    Kind { suffix: ".crate", tool: None, is_skipped: true },
    Kind { suffix: ".jar", tool: Some(UNZIP), is_skipped: false },
    Kind { suffix: ".whl", tool: Some(UNZIP), is_skipped: true },
    Kind { suffix: ".zip", tool: Some(UNZIP), is_skipped: false },
    Kind { suffix: ".zst", tool: Some(ZSTD), is_skipped: true },
];

fn kind_of(archive: &Archive<'_>) -> Option<&'static Kind> {
    let name = archive.file.name.to_ascii_lowercase();
    let kind = KINDS.iter().find(|kind| name.ends_with(kind.suffix));
    // The build `wheel` installs its wheels without unpacking them first.
    kind.filter(|_| archive.file.role.python.is_none())
}

pub(super) fn is_skipped_by_portage(archive: &Archive<'_>) -> bool {
    kind_of(archive).is_some_and(|kind| kind.is_skipped)
}

/// Lists the tools that unpack upstream's `archives` and the spec's `distfiles`, except the tools that `bdepend`
/// already has. The tool for a distfile is needed only with that distfile's USE flag.
pub(super) fn tools(
    archives: &[Archive<'_>],
    distfiles: &[Archive<'_>],
    bdepend: &DepTree<Dependency>,
) -> Vec<Dep<Dependency>> {
    let upstreams = archives.iter().map(|archive| (archive, None));
    let own = distfiles.iter().map(|it| (it, it.flag.as_ref()));
    let sources = Vec::from_iter(upstreams.chain(own));

    let mut needed = Vec::new();
    for tool in [ZSTD, UNZIP] {
        let needs_it = |archive| kind_of(archive).is_some_and(|kind| kind.tool == Some(tool));
        let users = sources.iter().filter(|(archive, _)| needs_it(archive));
        let flags = BTreeSet::from_iter(users.map(|(_, flag)| *flag));
        if flags.contains(&None) {
            needed.push(atom(tool));
        } else {
            let flags = flags.into_iter().flatten().cloned();
            needed.extend(flags.map(|flag| Dep::when(FlagTest::on(flag), vec![atom(tool)])));
        }
    }
    needed.retain(|it| !bdepend.0.contains(it));
    needed
}
