//! NVIDIA's `redistrib_<label>.json` files, and the index that lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::{FeedError, Listed, Offer, OfferedFile};
use crate::cuda::Platform;
use crate::fetch::Client;
use crate::gentoo::{DistEntry, HashKind, Name, Version};
use crate::lock::Role;
use crate::spec::{RedistFeed, Url};
use crate::text_type::{Invalid, join};

/// Platforms that no Gentoo package of ours is for, so that leaving them out is no news.
const IRRELEVANT: [&str; 4] = ["windows", "linux-ppc64le", "linux-all", "source"];

/// One redistrib file. Components are read only when asked for, so that an odd one harms no other.
pub struct Redistrib(Map<String, Value>);

/// An archive as the file describes it.
pub struct Entry<'a> {
    pub platform: &'a str,
    /// Such as `cuda12` or `cuda13.1`.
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

    pub fn components(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0
            .iter()
            .filter(|(_, value)| value.is_object())
            .map(|(name, value)| (name.as_str(), value))
    }
}

pub fn entries(component: &Value) -> impl Iterator<Item = Entry<'_>> {
    let objects = |value| {
        Value::as_object(value)
            .into_iter()
            .flatten()
            .filter(|(_, value)| value.is_object())
    };
    objects(component).flat_map(move |(platform, held)| match held.get("relative_path") {
        Some(_) => vec![Entry {
            platform,
            variant: None,
            fields: held,
        }],
        None => objects(held)
            .map(|(variant, fields)| Entry {
                platform,
                variant: Some(variant),
                fields,
            })
            .collect(),
    })
}

impl Entry<'_> {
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

    pub fn known_platform(&self) -> Option<Platform> {
        match self.platform {
            "linux-x86_64" => Some(Platform::Amd64),
            "linux-sbsa" => Some(Platform::Arm64),
            "linux-aarch64" => Some(Platform::Jetson),
            _ => None,
        }
    }

    fn cuda(&self) -> Option<Version> {
        self.variant?.strip_prefix("cuda")?.parse().ok()
    }
}

/// Takes the file names from any kind of listing: HTML, XML, JSON or plain text.
pub fn list(client: &Client, base: &Url) -> Result<Vec<Listed>, FeedError> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"redistrib_([0-9][0-9.]*)\.json").expect("a valid pattern"));
    let index = client
        .document(&format!("{}/", base.trim_end_matches('/')), None)?
        .text;
    let labels: BTreeSet<_> = NAME
        .captures_iter(&index)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let listed = |label: &str| {
        Some(Listed {
            version: label.parse().ok()?,
            label: label.parse().ok()?,
            prerelease: false,
            offer: None,
        })
    };
    Ok(labels.into_iter().filter_map(listed).collect())
}

fn read(client: &Client, base: &Url, label: &Version) -> Result<(String, Redistrib), FeedError> {
    let url = format!("{}/redistrib_{label}.json", base.trim_end_matches('/'));
    let file = Redistrib::parse(&client.document(&url, None)?.text)
        .map_err(|why| FeedError::unusable(&url, why))?;
    Ok((url, file))
}

/// `version` may be a label, or a library's version, whose first three numbers usually are one.
pub fn find(
    client: &Client,
    feed: &RedistFeed,
    version: &Version,
) -> Result<Option<Offer>, FeedError> {
    let mut labels = vec![version.cut(3), version.clone()];
    labels.dedup();
    let mut missing = None;
    for label in labels {
        match read(client, &feed.base(), &label) {
            Ok((url, file)) => {
                let offer =
                    offer(feed, &file, &label).map_err(|why| FeedError::unusable(&url, why))?;
                if offer.version == *version || label == *version {
                    return Ok(Some(offer));
                }
            }
            Err(FeedError::Fetch(error)) if error.is_not_found() => {
                missing = missing.or(Some(error));
            }
            Err(error) => return Err(error),
        }
    }
    missing.map_or(Ok(None), |error| Err(error.into()))
}

fn offer(feed: &RedistFeed, file: &Redistrib, label: &Version) -> Result<Offer, String> {
    let version = match &feed.component {
        Some(name) => {
            let others = || join(file.components().map(|(name, _)| name), ", ");
            let component = file
                .0
                .get(&**name)
                .ok_or_else(|| format!("it has no component {name}; it has: {}", others()))?;
            component["version"]
                .as_str()
                .unwrap_or_default()
                .parse()
                .map_err(|error: Invalid| error.to_string())?
        }
        None => label.clone(),
    };
    if Version::has_revision(&version) {
        return Err(format!("`{version}` would be read as an ebuild revision"));
    }

    let (mut files, mut left_out) = (BTreeMap::new(), BTreeSet::new());
    for (name, component) in file
        .components()
        .filter(|(name, _)| !feed.ignore.iter().any(|ignored| &**ignored == *name))
    {
        let wanted = feed.wanted().find(|wanted| &***wanted == name);
        let mut entries: Vec<_> = entries(component)
            .filter(|entry| !IRRELEVANT.iter().any(|p| entry.platform.starts_with(p)))
            .collect();
        // Of cuda11.7 and cuda11.8, the later is to stand for CUDA 11.
        entries.sort_by_key(Entry::cuda);
        for entry in entries {
            let cuda = entry.cuda().and_then(|version| version.major());
            match (
                wanted,
                entry.known_platform(),
                entry.variant.filter(|_| cuda.is_none()),
            ) {
                (None, ..) => left_out.insert(format!(
                    "the component {name:?}, which the spec neither lists nor ignores"
                )),
                (_, None, _) => {
                    left_out.insert(format!("the unknown platform {:?}", entry.platform))
                }
                (.., Some(variant)) => left_out.insert(format!("the unknown variant {variant:?}")),
                (Some(name), platform, None) => {
                    let role = Role {
                        platform,
                        component: Some(name.clone()),
                        cuda,
                        extra: None,
                    };
                    let file = entry.claim().and_then(|claim| {
                        OfferedFile::below(&feed.base(), entry.path(), role.clone(), Some(claim))
                    });
                    let earlier =
                        files.insert(role, file.map_err(|error| format!("{name}: {error}"))?);
                    earlier.is_some_and(|file| {
                        left_out.insert(format!(
                            "{}, for an older release of the same CUDA major",
                            file.name
                        ))
                    })
                }
            };
        }
    }
    let label = label
        .to_string()
        .parse()
        .map_err(|error: Invalid| error.to_string())?;
    Ok(Offer {
        left_out: left_out.into_iter().collect(),
        ..Offer::new(version, label, files.into_values().collect())
    })
}

/// What `new` needs to know of one component.
pub struct Component {
    pub name: Name,
    pub title: Option<String>,
    pub license: Option<Url>,
    pub has_cuda_variants: bool,
}

/// The Linux components of a product's newest release.
pub fn newest_release(client: &Client, base: &Url) -> Result<Vec<Component>, FeedError> {
    let newest = list(client, base)?
        .into_iter()
        .map(|listed| listed.version)
        .max();
    let (_, file) = read(
        client,
        base,
        &newest.ok_or_else(|| FeedError::unusable(base, "it lists no release"))?,
    )?;
    let component = |(name, fields): (&str, &Value)| {
        let first = entries(fields).find(|entry| entry.known_platform().is_some())?;
        Some(Component {
            name: name.parse().ok()?,
            title: fields["name"].as_str().map(str::to_owned),
            license: fields["license_path"]
                .as_str()
                .and_then(|path| base.join(path).ok()),
            has_cuda_variants: first.cuda().is_some(),
        })
    };
    Ok(file.components().filter_map(component).collect())
}
