//! Finds pins: lines of an ebuild that are tied to its own release, and that would be wrong in a copy for a new
//! release.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::sources::Distfile;
use crate::gentoo::{Atom, Version};
use crate::plan::masks;
use crate::spec::Followed;
use crate::sys::Files;

/// An ebuild and its copy, as Portage reads them.
pub struct Pair<'a> {
    pub package: &'a Followed,
    pub overlay: &'a Files,
    pub text: &'a str,
    pub old: &'a Version,
    pub new: &'a Version,
    pub old_files: &'a [Distfile],
    pub new_files: &'a [Distfile],
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl<'a> Pair<'a> {
    /// Describes the first line that ties the ebuild to its release. A line that the spec lists as `constant` is
    /// ignored.
    pub fn pin(&self) -> Option<String> {
        let of_files = self.new_files.iter().filter_map(|file| {
            let why = self.fault_of_file(file)?;
            Some((self.line_of(file), why.to_owned()))
        });
        let of_lines = self.lines().filter_map(|line| {
            let why = self.fault_of_assignment(line.text).map(str::to_owned);
            Some((line, why.or_else(|| self.missing_file(line.text))?))
        });
        let (line, why) = of_files
            .chain(of_lines)
            .find(|it| !self.is_constant(it.0))?;
        Some(self.tell(line, &why))
    }

    /// Finds a mask that covers the ebuild, and that would not cover its copy.
    pub fn outgrown_mask(&self) -> Option<Atom> {
        let masks = masks(self.overlay);
        let covering = |version| {
            let mut masks = masks.iter();
            masks.find(|it| it.matches_version(&self.package.file.name, version))
        };
        covering(self.old)
            .filter(|_| covering(self.new).is_none())
            .cloned()
    }

    /// Describes the line that lists the crates. That line is a pin, unless both releases have the same `Cargo.lock`.
    pub fn crates(&self) -> Option<String> {
        let is_old = |file: &&Distfile| self.old_files.iter().any(|it| it.name == file.name);
        let file = self
            .new_files
            .iter()
            .filter(is_old)
            .find(|it| it.is_crate())?;
        let line = Some(self.line_of(file)).filter(|it| !self.is_constant(*it))?;
        Some(self.tell(line, "pins the crates of the old release"))
    }

    fn is_constant(&self, line: Line<'_>) -> bool {
        let mut texts = self.package.file.base.releases.constant.iter();
        texts.any(|it| line.text.contains(&it.to_string()))
    }

    /// Names the line that a distfile comes from, and says `why` that line needs a person.
    pub fn blame(&self, file: &Distfile, why: &str) -> String {
        self.tell(self.line_of(file), why)
    }

    fn tell(&self, Line { number, text }: Line<'_>, why: &str) -> String {
        format!("{}:{number} {why}: {text}", self.package.path(self.old))
    }

    fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let numbered = (1..).zip(self.text.lines().map(str::trim));
        let code = numbered.filter(|(_, text)| !text.starts_with('#'));
        code.map(|(number, text)| Line { number, text })
    }

    fn fault_of_file(&self, file: &Distfile) -> Option<&'static str> {
        let has_old_url = |it: &Distfile| self.old_files.iter().any(|old| old.url() == it.url());
        if !has_old_url(file) {
            if self.old_files.iter().any(|old| old.name == file.name) {
                return Some(
                    "gives the new release's file the same name as the old release's file",
                );
            }
            let old = BTreeSet::from_iter(self.old_files.iter().flat_map(|it| hashes(it.url())));
            let has_old_hash = hashes(file.url()).any(|it| old.contains(it));
            return has_old_hash.then_some("pins a commit or a hash of the old release");
        }
        // A patch, a model or test data can stay the same for many releases. But each release may need another version
        // of a bundled project's source.
        let is_of_the_release = self.has_old_version(&file.name) && !is_patch(&file.name);
        let is_source =
            (file.is_archive() || is_of_the_release) && !file.is_for_tests && !file.is_crate();
        (is_source || self.new_files.iter().all(has_old_url))
            .then_some("pins a download that does not change with the version")
    }

    /// Says why an assignment is a pin. A commit that is part of a URL is left to `fault_of_file`.
    fn fault_of_assignment(&self, line: &str) -> Option<&'static str> {
        static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(\w*)\]?:?=["']?([\w.-]+)(?:["'\s;)}]|$)"#).expect("a valid pattern")
        });
        let code = line.split(" #").next().unwrap_or_default();
        LITERAL.captures_iter(code).find_map(|found| {
            let (_, [name, value]) = found.extract();
            if !name.is_empty() && self.has_old_version(value) && !is_patch(value) {
                return Some("has the old version in it");
            }
            let is_hash = hashes(value).next() == Some(value);
            let is_commit = name.contains("COMMIT") && value.contains(|c: char| c.is_ascii_digit())
                || is_hash && value.contains(char::is_alphabetic)
                || is_hash && ["REV", "SHA", "HASH"].iter().any(|it| name.contains(it));
            let is_in_a_url = self.new_files.iter().any(|it| it.url().contains(value));
            (is_commit && !is_in_a_url).then_some("pins a commit of the old release")
        })
    }

    /// Checks whether the text contains the old version. A version that is a single number is not looked for, because
    /// any number could match it by chance.
    fn has_old_version(&self, text: &str) -> bool {
        let old = regex::escape(&self.old.with_revision(0).to_string());
        let pattern = format!(
            r"(^|[^0-9.]){}($|[^0-9.]|\.[^0-9])",
            old.replace(r"\.", "[._]")
        );
        old.contains('.') && Regex::new(&pattern).is_ok_and(|it| it.is_match(text))
    }

    fn missing_file(&self, line: &str) -> Option<String> {
        static FILE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"\$\{?FILESDIR\}?"?/((?:"?\$\{P[NVF]?\}"?|[\w.+/-])+)(?:["\s)]|$)"#)
                .expect("a valid pattern")
        });
        static BARE_VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(P[NVF]?)\b").expect("a valid pattern"));
        let name = &self.package.file.name;
        let is_there = |file: &str| {
            let start = format!("{name}/files/{file}");
            let mut from_there = self.overlay.range(start.clone()..);
            from_there.next().is_some_and(|it| it.0.starts_with(&start))
        };
        let line = BARE_VARIABLE.replace_all(line, "$${$1}");
        FILE.captures_iter(&line).find_map(|found| {
            let written = found[1].replace('"', "").replace("${PN}", name.name());
            let whole = format!("{}-{}", name.name(), self.new);
            let file = written.replace("${P}", &whole).replace("${PF}", &whole);
            let file = file.replace("${PV}", &self.new.to_string());
            (file != written && !is_there(&file))
                .then(|| format!("needs files/{file}, which is not there"))
        })
    }

    /// Guesses the line that a distfile comes from. Bash has expanded the URL, so the guess is the line that shares the
    /// most distinctive words with the URL.
    fn line_of(&self, file: &Distfile) -> Line<'a> {
        let has_digit = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
        let likeness = |line: &Line<'_>| {
            let words = line.text.split(|c: char| !c.is_alphanumeric() && c != '.');
            let shared = BTreeSet::from_iter(words.filter(|it| file.url().contains(it)));
            let numbers = shared.iter().copied().filter(has_digit);
            (
                file.is_crate() && line.text.contains("CRATES="),
                numbers.map(str::len).filter(|it| *it > 2).max(),
                shared.iter().map(|it| it.len()).sum::<usize>(),
                std::cmp::Reverse(line.number),
            )
        };
        let lines = self.lines().filter(|it| !it.text.starts_with("HOMEPAGE="));
        let found = lines.max_by_key(likeness);
        found.expect("an ebuild with a distfile has a line")
    }
}

/// Checks whether a file is a patch. An old version in a patch's name is not a pin: a patch is named after the first
/// version that needed it, and `patches.rs` tries it on the new source.
fn is_patch(name: &str) -> bool {
    name.contains(".patch") || name.contains(".diff")
}

/// Finds the words that look like full or abbreviated commit ids or digests.
fn hashes(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| {
        word.len() >= 7
            && word.bytes().all(|it| it.is_ascii_hexdigit())
            && word.contains(|c: char| c.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_pin(text: &str) -> bool {
        let package = Followed::without_a_spec("app-misc/tool".parse().unwrap());
        let pair = Pair {
            package: &package,
            overlay: &Files::from([("app-misc/tool/files/tool-1.0-a.patch".into(), Vec::new())]),
            text,
            old: &"1.0".parse().unwrap(),
            new: &"1.1".parse().unwrap(),
            old_files: &[],
            new_files: &[],
        };
        pair.pin().is_some()
    }

    #[test]
    fn a_pin_is_found_however_bash_spells_it() {
        let commit = "3f85508cddcba4e4a8a22414af379816f7945222";
        for line in [
            "GIT_REV=\"3f85508\"",
            "GIT_SHA=5114672",
            "readonly B=\"ID\"",
            ": \"${B_COMMIT:=ID}\"",
            "-DBUILD=ID",
            "[ggml]=ID",
            "MY_P=\"tool-1.0\"",
            "MY_PV=1_0",
            "doins \"${FILESDIR}/$P.conf\"",
        ] {
            assert!(is_pin(&line.replace("ID", commit)), "{line}");
        }
    }

    #[test]
    fn other_numbers_are_no_pins() {
        for line in [
            "EAPI=8",
            "RUST_MIN_VER=\"1.0.1\"",
            "OTHER=11.0",
            "DATE=20250308",
            "EGIT_COMMIT=\"v${PV}\"",
            "RDEPEND=\">=app-misc/other-1.0\"",
            "PATCHES=( \"${FILESDIR}\"/${PN}-1.0-a.patch )",
            "true # since GIT_REV=3f85508",
        ] {
            assert!(!is_pin(line), "{line}");
        }
    }
}
