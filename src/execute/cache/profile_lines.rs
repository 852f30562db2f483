//! Decides which files of a profile, and which of their lines, can affect a given set of packages.

use std::collections::BTreeSet;

use crate::gentoo::split_version;

/// A subfolder whose name starts with none of these prefixes is another profile.
const FOLDERS: [&str; 6] = ["bashrc", "make.", "package", "soname.", "updates", "use."];
/// Portage reads none of these files to choose a package, and most syncs change one of them.
const NOT_READ: [&str; 4] = [
    "info_pkgs",
    "info_vars",
    "package.deprecated",
    "thirdpartymirrors",
];

/// Checks whether a file of a profile can affect an answer. An unknown file counts, because a bashrc may source it.
pub(super) fn may_be_read(name: &str) -> bool {
    !name.ends_with(".desc") && !NOT_READ.contains(&name)
}

pub(super) fn is_another_profile(folder: &str) -> bool {
    !FOLDERS.iter().any(|start| folder.starts_with(start))
}

/// Checks whether only the file's lines about the given packages matter. In `package.provided` every line matters,
/// because Portage never looks for a package that is provided.
pub(super) fn is_by_package(name: &str) -> bool {
    name == "updates" || name.starts_with("package.") && name != "package.provided"
}

/// Returns the lines that may be about these packages. Comments are left out.
pub(super) fn lines_about<'a>(
    text: &'a str,
    packages: &'a BTreeSet<String>,
) -> impl Iterator<Item = &'a str> {
    text.lines().filter(|line| {
        let words = line.split_whitespace();
        let words = words.take_while(|word| !word.starts_with('#'));
        let mut atoms = words.filter(|word| word.contains('/')).peekable();
        match atoms.peek() {
            Some(_) => atoms.any(|atom| may_name(atom, packages)),
            None => !line.trim().is_empty() && !line.trim_start().starts_with('#'),
        }
    })
}

fn may_name(atom: &str, packages: &BTreeSet<String>) -> bool {
    let atom = atom.trim_start_matches(['-', '!', '<', '>', '=', '~']);
    let atom = atom.split([':', '[']).next().unwrap_or(atom);
    let name = split_version(atom.trim_end_matches('*')).map_or(atom, |(name, _)| name);
    // An atom may have a build id after its version, so each part of the name that ends before a version is tried too.
    let mut starts = name.match_indices('-').map(|(at, _)| name.split_at(at));
    let has_version = |rest: &str| rest[1..].starts_with(|it: char| it.is_ascii_digit());
    name.contains('*')
        || packages.contains(name)
        || starts.any(|(start, rest)| has_version(rest) && packages.contains(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_counts_unless_it_is_surely_about_another_package() {
        let packages = BTreeSet::from(["a/b".to_owned(), "a/font-100dpi".to_owned()]);
        for (line, counts) in [
            ("a/b", true),
            ("-<a/b-2_rc1-r3:4::gentoo flag", true),
            ("=a/b-2*", true),
            ("=a/b-2-7", true),
            ("a/font-100dpi", true),
            ("a/* flag", true),
            ("*/*::gentoo", true),
            ("-*", true),
            ("move c/d a/b", true),
            ("slotmove >=a/b-1 0 1", true),
            ("move c/d c/e", false),
            ("a/b-extra", false),
            ("=c/b-2* flag # as a/b", false),
            ("# a/b", false),
            ("", false),
        ] {
            assert_eq!(lines_about(line, &packages).count() == 1, counts, "{line}");
        }
    }
}
