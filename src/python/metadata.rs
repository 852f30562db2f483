//! The metadata of a Python release: a wheel's `METADATA`, and an sdist's `PKG-INFO` and `pyproject.toml`.

use serde::Deserialize;

use super::backend::DEFAULT_BACKEND;

/// The header of a `METADATA` or `PKG-INFO` file.
#[derive(Debug)]
pub struct Metadata(Vec<(String, String)>);

impl Metadata {
    pub fn parse(text: &str) -> Self {
        let mut fields: Vec<(String, String)> = Vec::new();
        for line in text.lines().take_while(|line| !line.is_empty()) {
            match (fields.last_mut(), line.split_once(':')) {
                (Some((_, value)), _) if line.starts_with([' ', '\t']) => value.push_str(line),
                (_, Some((key, value))) => fields.push((key.to_owned(), value.to_owned())),
                _ => {}
            }
        }
        Self(fields)
    }

    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let fields = self.0.iter();
        let named = fields.filter(move |(name, _)| name.eq_ignore_ascii_case(key));
        named.map(|(_, value)| value.trim())
    }

    pub fn first<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        // Old versions of setuptools wrote UNKNOWN for a field that was not given.
        self.all(key).find(|it| !matches!(*it, "" | "UNKNOWN"))
    }
}

/// The table `build-system` of a `pyproject.toml` file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct BuildSystem {
    pub requires: Vec<String>,
    pub build_backend: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Pyproject {
    build_system: BuildSystem,
}

impl BuildSystem {
    pub fn backend(&self) -> &str {
        self.build_backend.as_deref().unwrap_or(DEFAULT_BACKEND)
    }

    pub fn parse(pyproject: &str) -> Result<Self, toml::de::Error> {
        toml::from_str(pyproject).map(|it: Pyproject| it.build_system)
    }
}
