//! Maintainers (GLEP 67), and the project's `metadata.xml`, which names the default ones.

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
    struct Metadata {
        #[serde(default)]
        maintainer: Vec<Element>,
    }

    #[derive(Deserialize)]
    struct Element {
        email: Line,
        name: Option<Line>,
        #[serde(default, rename = "@type")]
        kind: MaintainerKind,
    }

    let source = Arc::new(source);
    let mut reader = quick_xml::de::Deserializer::from_str(&source.text);
    let metadata = Metadata::deserialize(&mut reader).map_err(|error| {
        let at = reader.get_ref().get_ref().buffer_position() as usize;
        Problem::at(&source, at.saturating_sub(1)..at, error)
    })?;
    Ok(metadata
        .maintainer
        .into_iter()
        .map(|Element { email, name, kind }| Maintainer { email, name, kind })
        .collect())
}
