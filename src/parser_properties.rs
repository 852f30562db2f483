//! The properties that nvoverlay's parsers must have for any input. The seeded tests below and the fuzzer check them.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use crate::gentoo::{Atom, DepTree, Manifest, RequiredUse, Version, VersionRange};
use crate::text_type::is_word;

/// Checks that any accepted value prints as text that parses back to the same value.
fn round_trips<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) -> Option<T> {
    let value = text.parse::<T>().ok()?;
    assert_eq!(
        value.to_string().parse::<T>().expect("printed text parses"),
        value
    );
    Some(value)
}

/// Returns how many parsers accepted the bytes.
pub fn check(bytes: &[u8]) -> usize {
    let text = &*String::from_utf8_lossy(bytes);
    let version = round_trips::<Version>(text).inspect(|version| {
        assert_eq!(version.to_string(), text);
        assert!(
            version.starts_with(version) && version.with_revision(0) < version.with_revision(1)
        );
    });
    // Atoms go into ebuilds between double quotes with no escaping, so they must have only safe characters.
    let atom = round_trips::<Atom>(text).inspect(|_| assert!(is_word(text, "!<>=~*:/+_.-@[](),?")));
    let tree = round_trips::<DepTree<Atom>>(text)
        .filter(|tree| !tree.0.is_empty())
        .inspect(|tree| {
            assert_eq!(tree.lines().join("\n").parse().as_ref(), Ok(tree));
        });
    let constraint = round_trips::<RequiredUse>(text)
        .filter(|tree| !tree.0.is_empty())
        .inspect(|constraint| {
            let free = constraint
                .leaves()
                .take(6)
                .map(|test| test.flag.clone())
                .collect();
            assert!(
                constraint
                    .nearest(&[].into(), &free)
                    .is_none_or(|flags| constraint.allows(&flags))
            );
        });
    let manifest = round_trips::<Manifest>(text).filter(|manifest| !manifest.0.is_empty());
    round_trips::<VersionRange>(text);
    [
        version.is_some(),
        atom.is_some(),
        tree.is_some(),
        constraint.is_some(),
        manifest.is_some(),
    ]
    .into_iter()
    .filter(|accepted| *accepted)
    .count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const VERSION: &str =
        r"[0-9]{1,3}(\.[0-9]{1,3}){0,3}[a-c]?(_(alpha|pre|p)[0-9]?){0,2}(-r[0-9])?";

    fn valid_text() -> impl Strategy<Value = String> {
        let pattern = |pattern: &str| proptest::string::string_regex(pattern).unwrap();
        let atom = pattern(&format!(
            r"!?(>=|~|=)a-b/c-{VERSION}(:[0-9]=?)?(\[!?x\?,-y\])?"
        ));
        let nested = |leaf: BoxedStrategy<String>| {
            leaf.prop_recursive(4, 24, 4, |inner| {
                (r"(\|\| |x\? |!y\? )?", prop::collection::vec(inner, 1..4))
                    .prop_map(|(kind, members)| format!("{kind}( {} )", members.join("\n")))
            })
        };
        prop_oneof![
            pattern(VERSION),
            nested(atom.boxed()),
            nested(pattern("!?[a-d]").boxed()),
            pattern(r"DIST [a-z][a-z.]{0,5} [0-9]{1,9} SHA256 [0-9a-fA-F]{64}\r?\n"),
        ]
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn valid_text_is_accepted_and_damaged_text_is_survived(text in valid_text(), at: prop::sample::Index, byte: u8) {
            let mut bytes = text.into_bytes();
            prop_assert!(check(&bytes) > 0);
            let at = at.index(bytes.len());
            check(&bytes[..at]);
            bytes[at] = byte;
            check(&bytes);
        }

        #[test]
        fn versions_are_totally_ordered(texts in [VERSION; 3]) {
            let mut versions = texts.map(|text| text.parse::<Version>().unwrap());
            versions.sort();
            let [a, b, c] = &versions;
            prop_assert!(a <= b && b <= c && a <= c && a.cmp(c) == c.cmp(a).reverse());
        }
    }
}
