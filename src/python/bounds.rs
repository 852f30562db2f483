//! Python's versions and version specifiers, as Gentoo writes them.

use itertools::join;
use pep508_rs::pep440_rs::{Operator, PrereleaseKind, Version as Pep440, VersionSpecifier};

use crate::gentoo::Version;

/// A revision that no ebuild reaches. An upper bound gets this revision, because Gentoo's `<=1.0` leaves out `1.0-r1`.
const LAST_REVISION: u32 = 9999;
/// The count of numbers up to which Python projects usually pad a version with zeros.
const USUAL_LENGTH: usize = 3;

/// Converts a version to Gentoo's spelling, which is the reverse of `pypi_translate_version` in pypi.eclass. Returns
/// `None` for a version with an epoch or a local part, because Gentoo has neither.
pub fn gentoo_version(version: &Pep440) -> Option<Version> {
    if version.epoch() != 0 || version.is_local() {
        return None;
    }
    let mut text = join(version.release(), ".");
    text.extend(version.pre().map(|pre| match pre.kind {
        PrereleaseKind::Alpha => format!("_alpha{}", pre.number),
        PrereleaseKind::Beta => format!("_beta{}", pre.number),
        PrereleaseKind::Rc => format!("_rc{}", pre.number),
    }));
    text.extend(version.post().map(|number| format!("_p{number}")));
    text.extend(version.dev().map(|number| format!("_pre{number}")));
    text.parse().ok()
}

/// The versions that a requirement allows. Each limit comes with the operator that its atom needs.
#[derive(Debug, Default)]
pub struct Bounds {
    lower: Option<(Version, &'static str)>,
    upper: Option<(Version, &'static str)>,
    others: Vec<(String, &'static str)>,
}

impl Bounds {
    /// Converts the specifiers. Returns `None` if Gentoo's atoms cannot express one of them.
    pub fn new(specifiers: &[VersionSpecifier]) -> Option<Self> {
        let mut bounds = Self::default();
        for specifier in specifiers {
            bounds.add(*specifier.operator(), specifier.version())?;
        }
        Some(bounds)
    }

    /// Converts the specifiers of a requirement on a library. A wheel pins the exact version that it was built with,
    /// but any later version with the same major version works too.
    pub fn for_library(specifiers: &[VersionSpecifier]) -> Option<Self> {
        let mut bounds = Self::default();
        for specifier in specifiers {
            // A post-release is only a new wheel of the same library.
            let version = &specifier.version().clone().with_post(None);
            if *specifier.operator() == Operator::Equal {
                bounds.add(Operator::GreaterThanEqual, version)?;
                bounds.add(Operator::LessThan, &next_after(&version.release()[..1])?)?;
            } else {
                bounds.add(*specifier.operator(), version)?;
            }
        }
        Some(bounds)
    }

    fn add(&mut self, operator: Operator, version: &Pep440) -> Option<()> {
        let spelt = gentoo_version(version)?;
        let numbers = version.release();
        match operator {
            Operator::GreaterThanEqual => self.raise((shortest(version)?, ">=")),
            Operator::GreaterThan => self.raise((longest(version)?, ">")),
            Operator::LessThan => self.reduce((shortest(version)?, "<")),
            Operator::LessThanEqual => self.reduce((longest(version)?, "<=")),
            Operator::TildeEqual | Operator::EqualStar => {
                let fixed = numbers.len() - usize::from(operator == Operator::TildeEqual);
                self.add(Operator::GreaterThanEqual, version)?;
                self.add(Operator::LessThan, &next_after(&numbers[..fixed])?)?;
            }
            // Atoms in `|| ( )` would be exact, but pkgcheck reports each spelling that no ebuild has.
            Operator::Equal if spellings(version)?.len() > 1 => {
                self.add(Operator::GreaterThanEqual, version)?;
                self.add(Operator::LessThanEqual, version)?;
            }
            Operator::Equal | Operator::ExactEqual => self.others.push((spelt.to_string(), "~")),
            Operator::NotEqual => self.exclude(spellings(version)?),
            Operator::NotEqualStar => {
                // Gentoo's 2.0* covers 2.0 and 2.0.0, but not 2.
                let spellings = spellings(version)?.into_iter();
                self.exclude(spellings.filter(|it| *it < spelt));
                self.others.push((format!("{spelt}*"), "!="));
            }
        }
        Some(())
    }

    fn exclude(&mut self, versions: impl IntoIterator<Item = Version>) {
        let blockers = versions.into_iter().map(|it| (it.to_string(), "!~"));
        self.others.extend(blockers);
    }

    fn raise(&mut self, limit: (Version, &'static str)) {
        self.lower = self.lower.take().max(Some(limit));
    }

    fn reduce(&mut self, limit: (Version, &'static str)) {
        self.upper = self.upper.take().into_iter().chain([limit]).min();
    }

    /// Writes the atoms. `tail` is the slot and the USE dependencies, which a blocker does not get.
    pub fn atoms(&self, package: &str, tail: &str) -> Vec<String> {
        let limits = self.lower.iter().chain(&self.upper);
        let limits = limits.map(|(version, operator)| (version.to_string(), *operator));
        let mut atoms = Vec::new();
        for (version, operator) in limits.chain(self.others.iter().cloned()) {
            let tail = if operator.starts_with('!') { "" } else { tail };
            atoms.push(format!("{operator}{package}-{version}{tail}"));
        }
        if atoms.iter().all(|atom| atom.starts_with('!')) {
            atoms.insert(0, format!("{package}{tail}"));
        }
        atoms
    }
}

/// Lists the usual spellings of a version, from the lowest to the highest. For Python, 2, 2.0 and 2.0.0 are the same
/// version, but for Gentoo they are three different versions.
fn spellings(version: &Pep440) -> Option<Vec<Version>> {
    // Gentoo sorts 2.0.0_rc1 above 2.0, so added zeros would move a version with a suffix past other releases.
    if version.any_prerelease() || version.is_post() {
        return Some(vec![gentoo_version(version)?]);
    }
    let mut numbers = version.release().to_vec();
    numbers.resize(numbers.len().max(USUAL_LENGTH), 0);
    let last = numbers.iter().rposition(|number| *number != 0);
    let spell = |end| gentoo_version(&version.clone().with_release(&numbers[..=end]));
    (last.unwrap_or(0)..numbers.len()).map(spell).collect()
}

fn shortest(version: &Pep440) -> Option<Version> {
    spellings(version)?.into_iter().next()
}

fn longest(version: &Pep440) -> Option<Version> {
    Some(spellings(version)?.pop()?.with_revision(LAST_REVISION))
}

fn next_after(numbers: &[u64]) -> Option<Pep440> {
    let (last, first) = numbers.split_last()?;
    Some(Pep440::new([first, &[last.checked_add(1)?]].concat()))
}

#[cfg(test)]
mod tests {
    use pep508_rs::pep440_rs::VersionSpecifiers;

    use super::*;
    use crate::gentoo::Atom;

    fn atoms(new: fn(&[VersionSpecifier]) -> Option<Bounds>, text: &str) -> Option<String> {
        let specifiers: VersionSpecifiers = text.parse().unwrap();
        new(&specifiers).map(|bounds| bounds.atoms("a/b", "[x]").join(" "))
    }

    #[test]
    fn specifiers_become_the_atoms_that_a_maintainer_writes() {
        for (text, expected) in [
            ("", Some("a/b[x]")),
            (">=4.10.0", Some(">=a/b-4.10[x]")),
            ("<2.7,>=2.0", Some(">=a/b-2[x] <a/b-2.7[x]")),
            ("==1.*,>=1.3.4", Some(">=a/b-1.3.4[x] <a/b-2[x]")),
            ("~=3.8.0", Some(">=a/b-3.8[x] <a/b-3.9[x]")),
            ("==3.6.1", Some("~a/b-3.6.1[x]")),
            ("==3.6.0", Some(">=a/b-3.6[x] <=a/b-3.6.0-r9999[x]")),
            ("!=1.5.1,!=2.*", Some("a/b[x] !~a/b-1.5.1 !=a/b-2*")),
            (">2.0rc1", Some(">a/b-2.0_rc1-r9999[x]")),
            (">1,<=2.1", Some(">a/b-1.0.0-r9999[x] <=a/b-2.1.0-r9999[x]")),
            (">=1.0rc2", Some(">=a/b-1.0_rc2[x]")),
            ("==2.1.post1", Some("~a/b-2.1_p1[x]")),
            ("==2.11.0+cu130", None),
            (">=1!2", None),
        ] {
            assert_eq!(atoms(Bounds::new, text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn the_pin_of_a_library_becomes_a_lower_bound_within_its_major_version() {
        for (text, expected) in [
            ("==9.19.0.56", ">=a/b-9.19.0.56[x] <a/b-10[x]"),
            ("==0.8.1.post1", ">=a/b-0.8.1[x] <a/b-1[x]"),
            (">=9.12,<9.20", ">=a/b-9.12[x] <a/b-9.20[x]"),
        ] {
            assert_eq!(atoms(Bounds::for_library, text).unwrap(), expected);
        }
    }

    #[test]
    fn the_atoms_allow_exactly_the_releases_that_python_allows() {
        let releases = [
            "1", "1.0", "1.0.0", "1.0.1", "1.9", "1.10.0", "2", "2.0.0", "2.0.1",
        ];
        let package = "a/b".parse().unwrap();
        let forms = [
            ">={}", ">{}", "<{}", "<={}", "~={}.0", "=={}.*", "=={}", "!={}", "!={}.*",
        ];
        for (form, bound, release) in itertools::iproduct!(forms, releases, releases) {
            let specifiers: VersionSpecifiers = form.replace("{}", bound).parse().unwrap();
            let atoms = Bounds::new(&specifiers).unwrap().atoms("a/b", "");
            for revision in ["", "-r100"] {
                let version = format!("{release}{revision}").parse().unwrap();
                let allows = |it: &String| {
                    let atom: Atom = it.trim_start_matches('!').parse().unwrap();
                    atom.matches_version(&package, &version) != it.starts_with('!')
                };
                // PEP 440 pads a release with zeros before it compares a prefix. The crate does not, so
                // the test pads it.
                let expected = specifiers.contains(&format!("{release}.0.0").parse().unwrap());
                assert_eq!(atoms.iter().all(allows), expected, "{version} {specifiers}");
            }
        }
    }
}
