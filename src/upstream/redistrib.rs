//! The format of NVIDIA's `redistrib_<label>.json` files.

use serde_json::{Map, Value};

use crate::cuda::Platform;
use crate::gentoo::{DistEntry, HashKind, Version};
use crate::text_type::Invalid;

/// A parsed redistrib file. A component is read only when it is asked for, so that a malformed component does not
/// affect the others.
pub struct Redistrib(Map<String, Value>);

/// An archive as the file describes it.
pub struct ListedArchive<'a> {
    pub platform: &'a str,
    /// The variant of the archive, such as `cuda12` or `cuda13.1`.
    pub variant: Option<&'a str>,
    fields: &'a Value,
}

impl Redistrib {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let hint = if text.trim_start().starts_with('<') {
            "a web page came in place of JSON"
        } else {
            "it is not JSON"
        };
        serde_json::from_str(text)
            .map(Self)
            .map_err(|error| format!("{hint} ({error})"))
    }

    pub fn component(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn components(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0
            .iter()
            .filter(|(_, value)| value.is_object())
            .map(|(name, value)| (name.as_str(), value))
    }
}

pub fn entries(component: &Value) -> impl Iterator<Item = ListedArchive<'_>> {
    let objects = |value| {
        Value::as_object(value)
            .into_iter()
            .flatten()
            .filter(|(_, value)| value.is_object())
    };
    objects(component).flat_map(move |(platform, held)| match held.get("relative_path") {
        Some(_) => vec![ListedArchive {
            platform,
            variant: None,
            fields: held,
        }],
        None => objects(held)
            .map(|(variant, fields)| ListedArchive {
                platform,
                variant: Some(variant),
                fields,
            })
            .collect(),
    })
}

impl ListedArchive<'_> {
    pub fn path(&self) -> &str {
        self.fields["relative_path"].as_str().unwrap_or_default()
    }

    pub fn claim(&self) -> Result<DistEntry, Invalid> {
        let size = &self.fields["size"];
        let number = size
            .as_u64()
            .or_else(|| size.as_str()?.parse().ok())
            .filter(|size| *size > 0);
        let size = number.ok_or_else(|| {
            Invalid::new(&size.to_string(), "a size", "it must be a number of bytes")
        })?;
        let digest = HashKind::Sha256.digest(self.fields["sha256"].as_str().unwrap_or_default())?;
        Ok(DistEntry {
            size,
            digests: [(HashKind::Sha256, digest)].into(),
        })
    }

    /// Checks whether the archive is for every Linux platform, as an archive of headers or scripts is.
    pub fn is_for_any_platform(&self) -> bool {
        self.platform == "linux-all"
    }

    /// Checks whether the archive is for a platform that no package here supports. Such an archive is left out without
    /// a note.
    pub fn is_irrelevant(&self) -> bool {
        ["windows", "linux-ppc64le", "source"]
            .iter()
            .any(|name| self.platform.starts_with(name))
    }

    pub fn known_platform(&self) -> Option<Platform> {
        match self.platform {
            "linux-x86_64" => Some(Platform::Amd64),
            "linux-sbsa" => Some(Platform::Arm64),
            "linux-aarch64" => Some(Platform::Jetson),
            _ => None,
        }
    }

    pub fn cuda(&self) -> Option<Version> {
        self.variant?.strip_prefix("cuda")?.parse().ok()
    }
}
