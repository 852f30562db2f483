//! Maintainers (GLEP 67), and the project's `metadata.xml`, which names the default maintainers.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Line, Problem, Source};

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Maintainer {
    pub email: Line,
    pub name: Option<Line>,
    #[serde(default, rename(deserialize = "type"))]
    pub kind: MaintainerKind,
    /// The role in proxy maintenance. Write `yes` for the person who does the work, and `proxy` for the
    /// one who commits it.
    pub proxied: Option<Proxied>,
    /// The part of the package that this maintainer is responsible for.
    pub description: Option<Line>,
}

#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Proxied {
    Yes,
    No,
    Proxy,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MaintainerKind {
    #[default]
    Person,
    Project,
}

pub fn read(source: Source) -> Result<Vec<Maintainer>, Problem> {
    #[derive(Deserialize)]
    struct PkgMetadata {
        #[serde(default)]
        maintainer: Vec<Element>,
    }

    #[derive(Deserialize)]
    struct Element {
        email: Line,
        name: Option<Line>,
        #[serde(default, rename = "@type")]
        kind: MaintainerKind,
        #[serde(rename = "@proxied")]
        proxied: Option<Proxied>,
        /// The file may have a description for each language.
        #[serde(default)]
        description: Vec<Line>,
    }

    let source = Arc::new(source);
    let mut reader = quick_xml::de::Deserializer::from_str(&source.text);
    let metadata = PkgMetadata::deserialize(&mut reader).map_err(|error| {
        let at = reader.get_ref().get_ref().buffer_position() as usize;
        Problem::at(&source, at.saturating_sub(1)..at, error)
    })?;
    let maintainer = |element: Element| Maintainer {
        email: element.email,
        name: element.name,
        kind: element.kind,
        proxied: element.proxied,
        description: element.description.into_iter().next(),
    };
    Ok(metadata.maintainer.into_iter().map(maintainer).collect())
}
