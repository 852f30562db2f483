//! Thin Manifests: a DIST line for each distfile (GLEP 44, GLEP 74).

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::DistName;
use crate::text_type::{Invalid, text_type};

/// A hash function that a Manifest can use. The order is the one in which Portage writes the hashes.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum HashKind {
    Blake2b,
    Sha256,
    Sha512,
}

impl HashKind {
    pub const ALL: [Self; 3] = [Self::Blake2b, Self::Sha256, Self::Sha512];

    /// Reads a digest of this kind.
    pub fn digest(self, text: &str) -> Result<Digest, Invalid> {
        let length = if self == Self::Sha256 { 64 } else { 128 };
        if text.len() != length {
            return Err(Invalid::new(
                text,
                "a digest",
                format!("{self} has {length} hexadecimal digits"),
            ));
        }
        text.parse()
    }
}

impl fmt::Display for HashKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// A hash value, in lower-case hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest(String);

impl Digest {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(hex::encode(bytes))
    }

    pub fn sha256(data: impl AsRef<[u8]>) -> Self {
        Self::from_bytes(&<sha2::Sha256 as sha2::Digest>::digest(data))
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if matches!(text.len(), 64 | 128) && text.bytes().all(|b| b.is_ascii_hexdigit()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(Invalid::new(
                text,
                "a digest",
                "it must be 64 or 128 hexadecimal digits",
            ))
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

text_type!(Digest);

/// The size and the digests that identify a file's bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DistEntry {
    pub size: u64,
    pub digests: BTreeMap<HashKind, Digest>,
}

impl DistEntry {
    /// Describes how `found` contradicts this entry, with both values. Returns `None` if they agree.
    pub fn conflict(&self, found: &Self) -> Option<String> {
        let digest = self.digests.iter().find_map(|(kind, expected)| {
            let other = found.digests.get(kind).filter(|other| *other != expected)?;
            Some(format!(
                "{kind} {expected} was expected, and {other} was found"
            ))
        });
        let sizes = || {
            format!(
                "{} bytes were expected, and {} were found",
                self.size, found.size
            )
        };
        digest.or_else(|| (self.size != found.size).then(sizes))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest(pub BTreeMap<DistName, DistEntry>);

impl FromStr for Manifest {
    type Err = Invalid;

    /// Reads the DIST lines. Other kinds of line are ignored, and so are the hashes that Gentoo has retired.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut entries = BTreeMap::new();
        for line in text.trim_start_matches('\u{feff}').lines() {
            let invalid = |why: &str| Invalid::new(line, "a DIST line", why);
            let words: Vec<_> = line.split_whitespace().collect();
            let (name, size, hashes) = match words[..] {
                ["DIST", name, size, ref hashes @ ..] if hashes.len() % 2 == 0 => {
                    (name, size, hashes)
                }
                ["DIST", ..] => {
                    return Err(invalid(
                        "it needs a name, a size, and pairs of hash and digest",
                    ));
                }
                _ => continue,
            };
            let mut digests = BTreeMap::new();
            for pair in hashes.chunks(2) {
                if let Some(kind) = HashKind::ALL
                    .into_iter()
                    .find(|kind| kind.to_string().eq_ignore_ascii_case(pair[0]))
                {
                    digests.insert(kind, kind.digest(pair[1])?);
                }
            }
            let entry = DistEntry {
                size: size
                    .parse()
                    .map_err(|_| invalid("its size is not a number"))?,
                digests,
            };
            let known: &mut DistEntry = entries
                .entry(name.parse()?)
                .or_insert_with(|| entry.clone());
            if let Some(conflict) = known.conflict(&entry) {
                return Err(invalid(&format!("an earlier line disagrees: {conflict}")));
            }
            known.digests.extend(entry.digests);
        }
        Ok(Self(entries))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, entry) in &self.0 {
            write!(f, "DIST {name} {}", entry.size)?;
            entry
                .digests
                .iter()
                .try_for_each(|(kind, digest)| write!(f, " {kind} {digest}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_manifests_as_people_save_them() {
        let digest = Digest::sha256("x").to_string();
        let saved = format!(
            "\u{feff}DIST a.tar 1 sha256 {} MD5 00\r\n\r\nEBUILD a 1\r\n",
            digest.to_uppercase()
        );
        assert_eq!(
            saved.parse::<Manifest>().unwrap().to_string(),
            format!("DIST a.tar 1 SHA256 {digest}\n")
        );
    }

    #[test]
    fn refuses_lines_that_are_cut_or_disagree() {
        for text in [
            "DIST a",
            "DIST a 1 SHA256",
            "DIST a 1 SHA256 abc",
            "DIST ../a 1",
            "DIST a 1\nDIST a 2",
        ] {
            assert!(text.parse::<Manifest>().is_err(), "{text}");
        }
    }
}
